//! What an engine needs from the record to carry on where another left off.
//!
//! It serves a restart, a failed commit and a new timetable alike, so it holds only facts, and
//! nothing of how the other engine saw them.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, UnixTime};

use crate::lifecycle::{Actor, RunId, RunState};
use crate::{Occupancy, Report};

#[derive(Debug, Default)]
pub struct RecalledVehicle {
    pub id: Arc<str>,
    /// Its live run, and those that ended lately, in order.
    pub runs: Vec<RecalledRun>,
    /// Its latest few minutes of reports, and any since its last visit, in the order of receipt.
    pub reports: Vec<RecalledReport>,
}

#[derive(Debug)]
pub struct RecalledRun {
    pub id: RunId,
    pub operator_id: Option<Arc<str>>,
    pub trip: DatedTrip,
    pub state: RunState,
    pub requested: UnixTime,
    /// When it took its state, and by whose doing.
    pub since: UnixTime,
    pub actor: Actor,
    /// Needed only while the run is live, or its trip not yet due to end.
    pub visits: Vec<RecalledVisit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecalledVisit {
    pub stop_id: Arc<str>,
    pub stop_sequence: u32,
    pub arrival: UnixTime,
    pub departure: UnixTime,
    pub skipped: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecalledReport {
    pub report: Report,
    pub received: UnixTime,
    pub run: Option<RunId>,
    /// The occupancy that then held, which may have been reported long before.
    pub occupancy: Option<Occupancy>,
}
