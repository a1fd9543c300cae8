//! Follows a vehicle along one dated trip.
//!
//! `matcher` decides where on the path each fix belongs, by the rules in `doubt`. `progress` turns
//! those places into departure, stop status, delay and stop visits.

mod detour;
pub(crate) mod doubt;
mod matcher;
mod progress;
mod stop_zone;

pub(crate) use doubt::{is_at_origin, likeliest_pass};
pub use progress::Whereabouts;
pub(crate) use progress::{Mark, Progress};
pub use stop_zone::StopStatus;
pub(crate) use stop_zone::{AT_STOP_M, HALTED_MPS};
use timepoint_timetable::UnixTime;
use timepoint_timetable::geometry::{Position, Vector};

/// A fix that is believed, with what the fixes before it add.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub time: UnixTime,
    pub position: Position,
    pub speed_mps: Option<f64>,
    /// The direction of travel, one metre long, if the vehicle is moving.
    pub heading: Option<Vector>,
    /// The fastest that this kind of vehicle goes.
    pub top_speed_mps: f64,
}
