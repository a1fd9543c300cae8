//! A vehicle's fixes, thinned to those that are evidence of its trip.

use timepoint_timetable::UnixTime;
use timepoint_timetable::geometry::Position;

use crate::tracking::Observation;

/// Further than a parked vehicle's fixes wander.
const LEG_M: f64 = 75.0;
/// A standing vehicle is weighed this often, since time alone is evidence.
const STAND_SECS: i64 = 60;
/// Longer than any red light or queue of riders.
const PARKED_SECS: i64 = 5 * 60;
/// Longer than the slowest tracker's interval.
const UNSEEN_SECS: i64 = 10 * 60;

/// What a vehicle did since it was last weighed.
pub struct Leg<'a> {
    pub seen: &'a Observation,
    pub from: Option<Position>,
    /// Zero if it stood.
    pub moved_m: f64,
    pub secs: i64,
}

impl Leg<'_> {
    pub fn was_unseen(&self) -> bool {
        self.from.is_none() || self.secs > UNSEEN_SECS
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Legs {
    /// Where the last leg ended.
    place: Option<Position>,
    arrived: UnixTime,
    weighed: UnixTime,
}

impl Legs {
    /// `None` if the fix adds too little.
    pub fn to<'a>(&mut self, seen: &'a Observation) -> Option<Leg<'a>> {
        let from = self.place;
        let moved_m = from.map(|from| from.distance_m(seen.position)).filter(|&it| it >= LEG_M);
        let secs = from.map_or(0, |_| seen.time - self.weighed);
        if from.is_none() || moved_m.is_some() {
            (self.place, self.arrived) = (Some(seen.position), seen.time);
        } else if secs < STAND_SECS {
            return None;
        }
        self.weighed = seen.time;
        Some(Leg { seen, from, moved_m: moved_m.unwrap_or(0.0), secs })
    }

    pub fn is_parked(&self) -> bool {
        self.weighed - self.arrived > PARKED_SECS
    }
}
