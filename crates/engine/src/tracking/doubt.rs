//! How much each explanation of a fix is doubted.
//!
//! Doubts add up, and the least doubted history is believed. They are rough negative
//! log-likelihoods: only their order matters, and each is stated against [`OFF_ROUTE`].

use timepoint_timetable::geometry::{Pass, Position, Vector};
use timepoint_timetable::{Pattern, Schedule};

use super::Observation;
use super::stop_zone::AT_STOP_M;

/// That a fix is not on the route at all.
pub const OFF_ROUTE: f64 = 5.0;
/// That a vehicle is somewhere it cannot have driven to. About three fixes outweigh it.
pub const JUMP: f64 = 12.0;
/// However poorly a fix fits a pass ahead, that explains it better than being off route.
const POOR_FIT: f64 = 4.0;
/// That a vehicle faces the wrong way.
const WRONG_WAY: f64 = 3.0;

/// GPS between tall buildings, plus a shape drawn down the middle of a divided road.
const ON_SHAPE_M: f64 = 100.0;
/// Streets stray from the straight line between two stops by up to about half its length.
const ON_STRAIGHT_LINE_SHARE: f64 = 0.5;
const ON_STRAIGHT_LINE_M: f64 = 250.0;
/// Layover bays are seldom on the shape, but are within sight of the first stop.
const TERMINAL_M: f64 = 150.0;
/// A bus may drive round the block to turn, or to let another out.
const ROUND_THE_BLOCK_M: f64 = 1000.0;
/// Nobody runs this early: the vehicle is on some other journey along the same street.
const EARLIEST_SECS: i64 = 20 * 60;

/// A place where a fix may belong.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub along_m: f64,
    /// Waiting at the first stop, where position and heading say little.
    pub is_origin: bool,
    offset: f64,
    heading: f64,
}

pub fn is_at_origin(pattern: &Pattern, position: Position) -> bool {
    let first = pattern.first();
    let is_near = |place, within_m| position.distance_m(place) <= within_m;
    // Most fixes are far from where the path starts, which spares them a search of it.
    let may_be_beside =
        pattern.path.points().take(1).any(|(start, _)| is_near(start, first.along_m + TERMINAL_M));
    is_near(first.position, TERMINAL_M)
        || may_be_beside && is_near(pattern.path.at(first.along_m).0, TERMINAL_M)
}

pub fn candidates(pattern: &Pattern, seen: &Observation) -> Vec<Candidate> {
    let origin_m = pattern.first().along_m;
    let mut passes_origin = false;
    let mut found: Vec<Candidate> = Vec::new();
    for Pass { along_m, offset_m, heading } in pattern.path.passes(seen.position, widest_m(pattern))
    {
        let link = pattern.calls_before(along_m);
        let width_m = width_m(pattern, link.clamp(1, pattern.calls.len() - 1));
        if offset_m > width_m {
            continue;
        }
        if along_m <= origin_m + AT_STOP_M {
            passes_origin = true;
        } else {
            let heading = wrong_way(seen.heading, heading);
            found.push(Candidate {
                along_m,
                is_origin: false,
                offset: 3.0 * offset_m / width_m,
                heading,
            });
        }
    }
    if passes_origin || is_at_origin(pattern, seen.position) {
        let offset =
            (seen.position.distance_m(pattern.first().position) / TERMINAL_M).min(1.0) * 2.0;
        found.push(Candidate { along_m: origin_m, is_origin: true, offset, heading: 0.0 });
    }
    found
}

/// Where one fix puts a vehicle that faces along the route, with no history or timetable to go by.
pub fn likeliest_pass(pattern: &Pattern, seen: &Observation) -> Option<f64> {
    let facing = candidates(pattern, seen).into_iter().filter(Candidate::is_facing);
    facing.min_by(|a, b| a.fit(0.0).total_cmp(&b.fit(0.0))).map(|pass| pass.along_m)
}

/// No fix further than this from the path has a candidate.
pub fn corridor_m(pattern: &Pattern) -> f64 {
    widest_m(pattern).max(TERMINAL_M)
}

fn widest_m(pattern: &Pattern) -> f64 {
    if pattern.has_shape {
        return ON_SHAPE_M;
    }
    (1..pattern.calls.len()).map(|link| width_m(pattern, link)).fold(0.0, f64::max)
}

/// How far from the path a fix may be on the way to a call.
fn width_m(pattern: &Pattern, call: usize) -> f64 {
    if pattern.has_shape {
        return ON_SHAPE_M;
    }
    let length_m = pattern.calls[call].along_m - pattern.calls[call - 1].along_m;
    (length_m * ON_STRAIGHT_LINE_SHARE).max(ON_STRAIGHT_LINE_M)
}

/// Nothing within 60 degrees, since a heading lags round corners.
fn wrong_way(vehicle: Option<Vector>, path: Vector) -> f64 {
    vehicle.map_or(0.0, |vehicle| WRONG_WAY * ((0.5 - vehicle.dot(path)) / 1.5).max(0.0))
}

/// Fixes close together share their errors, so evidence is counted by the hundred metres.
pub fn weight(moved_m: f64) -> f64 {
    (moved_m / 100.0).min(1.0)
}

/// The way from a vehicle's last known place on the path to a new fix.
pub struct Step {
    pub from_m: f64,
    pub secs: i64,
    /// The length of the straight lines through the fixes since.
    pub driven_m: f64,
    /// Since the previous fix: the time in which the vehicle could have done anything.
    pub unseen_secs: i64,
    pub weight: f64,
}

impl Candidate {
    pub fn is_facing(&self) -> bool {
        self.heading < WRONG_WAY / 2.0
    }

    fn fit(&self, pace: f64) -> f64 {
        (self.offset + self.heading + pace).min(POOR_FIT)
    }

    /// That a vehicle on the route has come here.
    pub fn after(&self, step: &Step, schedule: &Schedule<'_>, seen: &Observation) -> f64 {
        let planned_secs = schedule.due_at(self.along_m) - schedule.due_at(step.from_m);
        self.motion(step, schedule, seen) + step.weight * self.fit_at(planned_secs, step.secs)
    }

    /// How poorly the fix fits here, if a way that should take `planned_secs` took `secs`.
    pub fn fit_at(&self, planned_secs: i64, secs: i64) -> f64 {
        self.fit(((planned_secs - secs).abs() as f64 / (secs as f64 + 30.0)).min(1.5))
    }

    /// That it could have driven here.
    pub fn motion(&self, step: &Step, schedule: &Schedule<'_>, seen: &Observation) -> f64 {
        let gained_m = self.along_m - step.from_m;
        if gained_m < 0.0 {
            let false_start = self.is_origin && is_early_in_trip(schedule.pattern, step.from_m);
            (-gained_m / 25.0).min(if false_start { 2.0 } else { JUMP })
        } else if gained_m > seen.top_speed_mps * step.secs as f64 + ON_SHAPE_M {
            JUMP
        } else {
            // Streets wind, and more so the longer nobody looked; but not without end.
            let unexplained_m = (gained_m - 1.5 * step.driven_m - 50.0).max(0.0);
            (unexplained_m / (50.0 + 4.0 * step.unseen_secs as f64)).min(JUMP)
        }
    }

    /// That a vehicle not seen leaving its first stop is here on this trip. `None` if it cannot be.
    pub fn joining(&self, schedule: &Schedule<'_>, seen: &Observation) -> Option<f64> {
        if self.is_origin {
            return Some(0.0);
        }
        let pattern = schedule.pattern;
        let overdue_secs = seen.time - schedule.departure(0);
        let delay_secs = seen.time - schedule.due_at(self.along_m);
        let ends_loop = pattern.last().along_m - self.along_m < TERMINAL_M
            && !is_early_in_trip(pattern, self.along_m)
            && is_at_origin(pattern, seen.position);
        let too_soon = overdue_secs < 0 && !is_early_in_trip(pattern, self.along_m);
        if ends_loop || too_soon || delay_secs < -EARLIEST_SECS {
            return None;
        }
        let before_departure = if overdue_secs < 0 { OFF_ROUTE } else { 0.0 };
        // The alternative, that it has yet to start, makes it late too.
        let timing = (unpunctual(delay_secs) - unpunctual(overdue_secs.max(0))).max(-1.0);
        Some(1.0 + timing + before_departure + self.heading)
    }

    pub fn alone(&self, weight: f64) -> f64 {
        weight * self.fit(0.0)
    }
}

/// Vehicles run late far more often, and by far more, than they run early.
fn unpunctual(delay_secs: i64) -> f64 {
    delay_secs as f64 / if delay_secs < 0 { -240.0 } else { 900.0 }
}

pub fn is_early_in_trip(pattern: &Pattern, along_m: f64) -> bool {
    let (start_m, end_m) = (pattern.first().along_m, pattern.last().along_m);
    along_m - start_m < ROUND_THE_BLOCK_M.min((end_m - start_m) / 2.0)
}
