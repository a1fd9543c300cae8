//! The facts that the engine establishes, for the record.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, UnixTime};

use crate::Tally;
use crate::lifecycle::{Actor, RunId, Transition};

#[derive(Clone, Debug)]
pub struct Event {
    pub run: RunId,
    pub vehicle_id: Arc<str>,
    pub trip: DatedTrip,
    pub kind: EventKind,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    /// A run's first event. A run that the system made has no driver.
    Made {
        operator_id: Option<Arc<str>>,
    },
    Transition(Transition, Actor),
    /// `ordinal` counts the run's visits from 0.
    Visit {
        ordinal: usize,
        visit: StopVisit,
    },
    /// The vehicle had not got as far as it seemed: only this many of its visits stand.
    Rewound {
        kept: usize,
    },
    /// The vehicle has reached a call, which shows how good the predictions for it were.
    Scored {
        call: usize,
        tally: Box<Tally>,
    },
}

/// The observed arrival and departure at a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StopVisit {
    pub call: usize,
    pub arrival: UnixTime,
    pub departure: UnixTime,
    /// The vehicle went another way; the times are only when it was abreast of the stop.
    pub skipped: bool,
}
