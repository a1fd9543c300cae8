//! Which of a vehicle's fixes to believe: only newer ones, and none that it cannot have driven to.

use timepoint_timetable::UnixTime;
use timepoint_timetable::geometry::Vector;

use crate::tracking::Observation;
use crate::{Fix, Reason};

/// Two good fixes of a standing vehicle can be this far apart.
const SCATTER_M: f64 = 150.0;
/// After this many impossible fixes in a row, it was the one before them that was false.
const SUSPECTS_LIMIT: u32 = 3;
/// A bearing means nothing at a standstill.
const STEERAGE_MPS: f64 = 1.0;
/// Two fixes give a course if they are further apart than jitter, and close enough in time.
const COURSE_M: f64 = 20.0;
const COURSE_SECS: i64 = 60;

#[derive(Clone, Copy, Debug)]
pub struct TimedFix {
    pub fix: Fix,
    pub time: UnixTime,
    pub received: UnixTime,
}

#[derive(Debug, Default)]
pub struct Fixes {
    pub newest: Option<TimedFix>,
    /// The latest impossible fix, and how many came in a row.
    suspect: Option<(TimedFix, u32)>,
}

impl Fixes {
    pub fn admit(
        &mut self,
        fix: Fix,
        timestamp: Option<UnixTime>,
        now: UnixTime,
        top_speed_mps: f64,
    ) -> Result<Observation, Reason> {
        let mut new = TimedFix { fix, time: timestamp.unwrap_or(now), received: now };
        let latest = self.suspect.map(|(suspect, _)| suspect).or(self.newest);
        if let Some(latest) = latest {
            if timestamp.is_some() && !is_newer(&new, &latest) {
                return Err(Reason::OldFix);
            }
            new.time = new.time.max(latest.time);
        }
        let within_reach = |from: &TimedFix| {
            let reach_m = SCATTER_M + top_speed_mps * (new.time - from.time) as f64;
            from.fix.position.distance_m(fix.position) <= reach_m
        };
        let previous = match (self.newest, self.suspect.take()) {
            (None, _) => None,
            (Some(newest), _) if within_reach(&newest) => Some(newest),
            (_, Some((suspect, _))) if within_reach(&suspect) => Some(suspect),
            (_, Some((_, count))) if count + 1 >= SUSPECTS_LIMIT => None,
            (_, suspect) => {
                self.suspect = Some((new, suspect.map_or(1, |(_, count)| count + 1)));
                return Err(Reason::FalseFix);
            }
        };
        self.newest = Some(new);
        let heading = heading(&new, previous.as_ref());
        Ok(Observation {
            time: new.time,
            position: fix.position,
            speed_mps: fix.speed_mps,
            heading,
            top_speed_mps,
        })
    }

    pub fn set_back(&mut self, now: UnixTime) {
        for fix in self.newest.iter_mut().chain(self.suspect.iter_mut().map(|(fix, _)| fix)) {
            (fix.time, fix.received) = (fix.time.min(now), fix.received.min(now));
        }
    }
}

/// A clock that was ahead and has been put right must not lock its own next fix out.
fn is_newer(new: &TimedFix, latest: &TimedFix) -> bool {
    let is_corrected =
        (latest.received..latest.time).contains(&new.time) && new.time <= new.received;
    new.time > latest.time || is_corrected
}

fn heading(new: &TimedFix, previous: Option<&TimedFix>) -> Option<Vector> {
    let is_moving = new.fix.speed_mps.is_none_or(|speed| speed > STEERAGE_MPS);
    // Many devices send 0 when they have no bearing.
    let bearing = new.fix.bearing.filter(|&bearing| is_moving && bearing != 0.0);
    bearing.map(Vector::towards).or_else(|| {
        let previous = previous.filter(|previous| new.time - previous.time <= COURSE_SECS)?;
        let course = previous.fix.position.to(new.fix.position);
        (course.length() >= COURSE_M).then(|| course.unit())
    })
}
