//! The latest vehicles over a link, and what they show of its traffic.

use serde::{Deserialize, Serialize};
use timepoint_timetable::UnixTime;

/// One slow vehicle may have boarded a wheelchair, and two may be chance.
const WITNESSES: usize = 3;
/// Jams form and clear within about this long.
const RECENT_SECS: i64 = 30 * 60;
/// Losing less than one cycle of a traffic light is no sign of traffic.
const RED_LIGHT_SECS: f32 = 60.0;
/// Times the usual time. That is two thirds, a half and a third of the usual speed.
const STOP_AND_GO: f32 = 1.5;
const CONGESTED: f32 = 2.0;
const SEVERE: f32 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Congestion {
    RunningSmoothly,
    StopAndGo,
    Congested,
    Severe,
}

impl Congestion {
    /// GTFS-Realtime's spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::RunningSmoothly => "RUNNING_SMOOTHLY",
            Self::StopAndGo => "STOP_AND_GO",
            Self::Congested => "CONGESTION",
            Self::Severe => "SEVERE_CONGESTION",
        }
    }
}

/// One vehicle's time over a link, against the usual one.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Witness {
    /// A hash of its id.
    pub vehicle: u32,
    pub time: i64,
    pub usual_secs: f32,
    pub lost_secs: f32,
}

impl Witness {
    pub fn level(self) -> Congestion {
        let times_usual = 1.0 + self.lost_secs / self.usual_secs.max(1.0);
        match times_usual {
            _ if self.lost_secs < RED_LIGHT_SECS => Congestion::RunningSmoothly,
            ..STOP_AND_GO => Congestion::RunningSmoothly,
            ..CONGESTED => Congestion::StopAndGo,
            ..SEVERE => Congestion::Congested,
            _ => Congestion::Severe,
        }
    }
}

/// Each is a different vehicle.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Witnesses([Witness; WITNESSES]);

impl Witnesses {
    pub fn add(&mut self, new: Witness) {
        let replaced = self.0.iter_mut().min_by_key(|old| (old.vehicle != new.vehicle, old.time));
        if let Some(old) = replaced.filter(|old| old.time < new.time) {
            *old = new;
        }
    }

    /// The one that lost neither most nor least, if all are recent.
    pub fn median(&self, now: UnixTime) -> Option<Witness> {
        self.0.iter().all(|it| (now.0 - it.time).abs() <= RECENT_SECS).then(|| {
            let mut sorted = self.0;
            sorted.sort_by(|a, b| a.lost_secs.total_cmp(&b.lost_secs));
            sorted[WITNESSES / 2]
        })
    }
}
