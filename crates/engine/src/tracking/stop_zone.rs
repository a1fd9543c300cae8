//! When a vehicle is at a stop. The thresholds are those of Databús's contract.

use serde::{Deserialize, Serialize};
use timepoint_timetable::Pattern;

use super::Observation;

/// On both sides of the stop, so that jitter across it changes nothing.
pub const AT_STOP_M: f64 = 20.0;
const INCOMING_M: f64 = 50.0;
pub const HALTED_MPS: f64 = 0.5;
/// Past the stop and faster than a jog, a vehicle is leaving, not lining up with the kerb.
const LEAVING_MPS: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopStatus {
    IncomingAt,
    StoppedAt,
    InTransitTo,
}

impl StopStatus {
    /// GTFS-Realtime's spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::IncomingAt => "INCOMING_AT",
            Self::StoppedAt => "STOPPED_AT",
            Self::InTransitTo => "IN_TRANSIT_TO",
        }
    }
}

pub fn has_reached(stop_m: f64, along_m: f64) -> bool {
    along_m >= stop_m - AT_STOP_M
}

pub fn has_left(stop_m: f64, along_m: f64, seen: &Observation) -> bool {
    let is_leaving = seen.speed_mps.is_some_and(|speed| speed > LEAVING_MPS);
    along_m > stop_m + if is_leaving { 0.0 } else { AT_STOP_M }
}

/// `remaining_m` is the way to the stop along the path, which a hairpin makes the longer distance.
pub fn status(pattern: &Pattern, call: usize, remaining_m: f64, seen: &Observation) -> StopStatus {
    if remaining_m > 2.0 * INCOMING_M {
        return StopStatus::InTransitTo;
    }
    // A station's coordinates may be its entrance, so the nearest point of the track counts too.
    let call = &pattern.calls[call];
    let beside_stop = pattern.path.at(call.along_m).0;
    let distance_m =
        seen.position.distance_m(call.position).min(seen.position.distance_m(beside_stop));
    if distance_m <= AT_STOP_M && seen.speed_mps.is_none_or(|speed| speed <= HALTED_MPS) {
        StopStatus::StoppedAt
    } else if distance_m <= INCOMING_M {
        StopStatus::IncomingAt
    } else {
        StopStatus::InTransitTo
    }
}
