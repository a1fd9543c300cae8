//! Reports, commands and time in; runs, predictions and events out.
//!
//! The engine has no I/O, no clock and no randomness: the same inputs give the same outputs, so a
//! replay scores exactly what a server would have published. Start reading at [`Engine::report`].

mod assignment;
pub mod attention;
mod changes;
mod engine;
mod event;
mod fleet;
mod leadership;
pub mod lifecycle;
mod outcome;
mod prediction;
pub mod recollection;
mod report;
mod snapshot;
mod snapshot_copy;
mod tracking;

pub use assignment::{RequestRefusal, RunRequest};
pub use changes::{
    COPY_REACH_SECS, ChangeKind, Changes, Diversion, ServiceChange, TripChanges, Trips,
};
pub use engine::Engine;
pub use event::{Event, EventKind, StopVisit};
pub use fleet::VEHICLES_LIMIT;
pub use outcome::{Outcome, Reason};
pub use prediction::{Accuracy, Checkpoint, Congestion, Errors, Score, Scoreboard, Tally};
pub use report::{Fault, Fix, Hints, Occupancy, OccupancyStatus, Refusal, Report};
pub use snapshot::{
    Description, Descriptions, HeldRun, LiveCall, LiveRun, LiveTrip, LiveVehicle, Snapshot, Stage,
};
pub use tracking::{StopStatus, Whereabouts};
