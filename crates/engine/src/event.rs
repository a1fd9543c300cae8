//! The facts that the engine establishes, for the record.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, UnixTime};

use crate::lifecycle::{RunId, Transition};

#[derive(Clone, Debug)]
pub struct Event {
    pub run: RunId,
    pub vehicle_id: Arc<str>,
    pub trip: DatedTrip,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug)]
pub enum EventKind {
    Transition(Transition, UnixTime),
    Visit(StopVisit),
    /// The vehicle had not got as far as it seemed: its visits from this call on are withdrawn.
    Rewound {
        call: usize,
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
