//! Decides where on its path a vehicle is, by keeping a few rival histories alive.
//!
//! One fix cannot tell the two sides of a street apart, nor a crossing's two passes. So each fix
//! extends every history, and a wrong choice is overtaken as soon as the movement contradicts it.

use timepoint_timetable::geometry::Position;
use timepoint_timetable::{Schedule, UnixTime};

use super::Observation;
use super::doubt::{self, Candidate, Step};

/// Enough for both passes of a street, each with and without the last fix, and for "not yet".
const HISTORIES: usize = 6;
/// Less movement than this may be jitter, and is no evidence for or against any history.
const JITTER_M: f64 = 25.0;
/// A history that has followed the path this far was more than a chance meeting with it.
const CONFIRMED_M: f64 = 150.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    /// The vehicle has not reached the trip: it is at a depot, or on another journey.
    NotJoined,
    On {
        along_m: f64,
    },
    /// It was last on the path at `along_m`, and has since been somewhere else.
    Off {
        along_m: f64,
    },
}

#[derive(Clone, Debug)]
pub struct Matcher {
    /// Least doubted first.
    histories: Vec<History>,
    /// The latest fix that counted as evidence, at the time when the vehicle was last there.
    weighed: Option<(Position, UnixTime)>,
}

#[derive(Clone, Copy, Debug)]
struct History {
    doubt: f64,
    place: Option<Place>,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    along_m: f64,
    time: UnixTime,
    joined_at_m: f64,
    /// How far the vehicle has gone since it was here; zero while it is on the path.
    strayed_m: f64,
}

impl Matcher {
    pub fn new() -> Self {
        Self { histories: vec![History { doubt: 0.0, place: None }], weighed: None }
    }

    /// With no doubt that the vehicle had followed the path to this place.
    pub fn resumed(along_m: f64, position: Position, time: UnixTime) -> Self {
        let place = Place { along_m, time, joined_at_m: along_m - CONFIRMED_M, strayed_m: 0.0 };
        Self {
            histories: vec![History { doubt: 0.0, place: Some(place) }],
            weighed: Some((position, time)),
        }
    }

    pub fn observe(&mut self, schedule: &Schedule<'_>, seen: &Observation) -> Match {
        let candidates = doubt::candidates(schedule.pattern, seen);
        let moved_m =
            self.weighed.map_or(f64::INFINITY, |(last, _)| last.distance_m(seen.position));
        if moved_m >= JITTER_M {
            self.weigh(schedule, seen, &candidates, moved_m);
        } else {
            self.stand(seen.time);
        }
        match self.histories[0].place {
            None => Match::NotJoined,
            Some(Place { along_m, strayed_m, .. }) if strayed_m > 0.0 => Match::Off { along_m },
            Some(Place { along_m, .. }) if moved_m >= JITTER_M => Match::On { along_m },
            Some(Place { along_m, .. }) => Match::On { along_m: creep(along_m, &candidates) },
        }
    }

    /// Whether the believed history has followed the path for some way.
    pub fn is_confirmed(&self) -> bool {
        self.histories[0].place.is_some_and(Place::is_confirmed)
    }

    pub fn set_back(&mut self, now: UnixTime) {
        let places = self.histories.iter_mut().filter_map(|history| history.place.as_mut());
        let weighed = self.weighed.iter_mut().map(|(_, time)| time);
        for time in places.map(|place| &mut place.time).chain(weighed) {
            *time = now.min(*time);
        }
    }

    fn stand(&mut self, time: UnixTime) {
        let places = self.histories.iter_mut().filter_map(|history| history.place.as_mut());
        places.filter(|place| place.strayed_m == 0.0).for_each(|place| place.time = time);
        if let Some((_, weighed)) = &mut self.weighed {
            *weighed = time;
        }
    }

    fn weigh(
        &mut self,
        schedule: &Schedule<'_>,
        seen: &Observation,
        candidates: &[Candidate],
        moved_m: f64,
    ) {
        let previous = self.weighed.replace((seen.position, seen.time)).map(|(_, time)| time);
        let evidence = Evidence { schedule, seen, previous, moved_m };
        let arrivals = candidates.iter().filter_map(|candidate| {
            let ways =
                self.histories.iter().filter_map(|history| evidence.arrive(history, candidate));
            ways.min_by(|a, b| a.doubt.total_cmp(&b.doubt))
        });
        let misses = self.histories.iter().map(|history| evidence.miss(history, candidates));
        let mut histories: Vec<History> = arrivals.chain(misses).collect();
        histories.sort_by(|a, b| a.doubt.total_cmp(&b.doubt));
        histories.truncate(HISTORIES);
        let least = histories[0].doubt;
        for history in &mut histories {
            history.doubt -= least;
        }
        self.histories = histories;
    }
}

impl Place {
    fn is_confirmed(self) -> bool {
        self.along_m - self.joined_at_m >= CONFIRMED_M
    }
}

/// A new fix, as it bears on each history.
struct Evidence<'a> {
    schedule: &'a Schedule<'a>,
    seen: &'a Observation,
    /// The time of the fix before.
    previous: Option<UnixTime>,
    moved_m: f64,
}

impl Evidence<'_> {
    /// The history continued to a place on the path.
    fn arrive(&self, history: &History, candidate: &Candidate) -> Option<History> {
        let Self { schedule, seen, .. } = *self;
        let weight = doubt::weight(self.moved_m);
        let here = Place {
            along_m: candidate.along_m,
            time: seen.time,
            joined_at_m: candidate.along_m,
            strayed_m: 0.0,
        };
        let (Some(from), Some(previous)) = (history.place, self.previous) else {
            // A vehicle known to have been elsewhere may only be crossing the route.
            let crossing = if self.previous.is_some() && !candidate.is_origin {
                doubt::OFF_ROUTE
            } else {
                0.0
            };
            let doubt = candidate.joining(schedule, seen)? + crossing + candidate.alone(weight);
            return Some(History { doubt: history.doubt + doubt, place: Some(here) });
        };
        let step = Step {
            from_m: from.along_m,
            secs: seen.time - from.time,
            driven_m: from.strayed_m + self.moved_m,
            unseen_secs: seen.time - previous,
            weight,
        };
        let mut doubt = candidate.after(&step, schedule, seen);
        let is_jump = doubt >= doubt::JUMP;
        let left_by_another_way =
            from.strayed_m > 0.0 && from.along_m <= schedule.pattern.first().along_m;
        if left_by_another_way || is_jump && !from.is_confirmed() {
            doubt += candidate.joining(schedule, seen)?;
        }
        let place = if is_jump || candidate.is_origin {
            here
        } else {
            // Keeping the furthest point makes a slow drift backwards add up.
            Place { along_m: here.along_m.max(from.along_m), joined_at_m: from.joined_at_m, ..here }
        };
        Some(History { doubt: history.doubt + doubt, place: Some(place) })
    }

    /// The history with this fix put down as off the route.
    fn miss(&self, history: &History, candidates: &[Candidate]) -> History {
        // One that has only just met the route, and is now behind itself, is going the other way.
        let is_contradicted = history.place.is_some_and(|place| {
            let is_behind = |candidate: &Candidate| candidate.along_m < place.along_m - JITTER_M;
            !place.is_confirmed() && candidates.iter().any(is_behind)
        });
        let doubt = doubt::OFF_ROUTE
            * doubt::weight(self.moved_m)
            * if is_contradicted { 2.0 } else { 1.0 };
        let place =
            history.place.map(|place| Place { strayed_m: place.strayed_m + self.moved_m, ..place });
        History { doubt: history.doubt + doubt, place }
    }
}

/// The exact place of a vehicle that has barely moved from `along_m`.
fn creep(along_m: f64, candidates: &[Candidate]) -> f64 {
    let near = candidates
        .iter()
        .map(|pass| pass.along_m)
        .filter(|to_m| (to_m - along_m).abs() < 2.0 * JITTER_M);
    near.min_by(|a, b| (a - along_m).abs().total_cmp(&(b - along_m).abs())).unwrap_or(along_m)
}
