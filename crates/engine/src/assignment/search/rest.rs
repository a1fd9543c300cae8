//! The theory that a vehicle is on no trip, and how likely it is to come to that or to begin one.

use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DatedTrip, Pattern, RouteIdx, Schedule, Timetable, UnixTime};

use super::{Leg, Theory};
use crate::assignment::SAME_TERMINAL_M;
use crate::tracking::doubt::{Candidate, is_early_in_trip};

/// That a vehicle leaves its trip half way, as a few in a thousand do.
pub const QUITTING: f64 = 6.0;
/// Ending this far short of the last stop is one unit of doubt.
const SHORT_M: f64 = 200.0;
/// That it goes on to its duty's next trip, as about nine in ten do.
pub const NEXT_IN_DUTY: f64 = -2.0;
/// Where the timetable has no duties, that it goes back on the same route.
const TURNING_BACK: f64 = -1.0;
/// That it goes on to any other trip.
const CHANGING_WORK: f64 = 1.5;
/// That a vehicle which has come to a first stop from no trip is there to start one.
const STARTING: f64 = 0.5;
/// That it takes up a trip half way; and that it did so while nobody was watching.
const JOINING: f64 = 5.0;
const JOINING_UNSEEN: f64 = 1.0;
/// A bus with a clear road in town, which bounds what it did between two fixes.
const BRISK_MPS: f64 = 12.0;
/// A layover is no longer than this, and a break in a duty than that.
const LONGEST_LAYOVER_SECS: i64 = 30 * 60;
const LONGEST_BREAK_SECS: i64 = 2 * 3600;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rest {
    pub doubt: f64,
    after: Option<Ended>,
}

/// A trip that was worked to its end.
#[derive(Clone, Copy, Debug)]
struct Ended {
    trip: DatedTrip,
    place: Position,
    time: UnixTime,
    then: Then,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Then {
    NextInDuty(DatedTrip),
    DutyOver,
    /// The timetable does not say. The trip was of this route.
    Unknown(RouteIdx),
}

impl Rest {
    /// That the vehicle gave up a theory's trip during a leg, or got to its end.
    pub fn from(theory: &Theory, leg: &Leg<'_>, timetable: &Timetable) -> Self {
        let schedule = theory.schedule(timetable);
        let reached_m = theory.along_m + theory.strayed_m + reach_m(leg);
        let short = (schedule.pattern.last().along_m - reached_m).max(0.0) / SHORT_M;
        let has_worked_it =
            theory.followed_m > 0.0 && !is_early_in_trip(schedule.pattern, theory.along_m);
        if short < QUITTING && has_worked_it {
            Self::after(&schedule, theory.time, theory.doubt() + short, timetable)
        } else {
            Self { doubt: theory.doubt() + QUITTING, after: None }
        }
    }

    pub fn after(ended: &Schedule<'_>, time: UnixTime, doubt: f64, timetable: &Timetable) -> Self {
        let then = match timetable.next_in_duty(ended) {
            Some(next) => Then::NextInDuty(next.dated),
            None if timetable.previous_in_duty(ended).is_some() => Then::DutyOver,
            None => Then::Unknown(ended.pattern.route),
        };
        let place = ended.pattern.last().position;
        Self { doubt, after: Some(Ended { trip: ended.dated, place, time, then }) }
    }

    pub fn trip_before(&self) -> Option<DatedTrip> {
        self.after.map(|ended| ended.trip)
    }

    pub fn forget_by(&mut self, now: UnixTime) {
        self.after = self.after.filter(|ended| now - ended.time <= LONGEST_BREAK_SECS);
    }
}

/// A place on a pattern, as somewhere to have begun one of its trips.
pub struct Entry<'a> {
    place: &'a Candidate,
    leg: &'a Leg<'a>,
    origin: Position,
    /// How much of the way from the first stop it was seen to drive, if it was seen there.
    followed_m: Option<f64>,
    /// Whether it may have come from there unseen.
    is_near_start: bool,
    joining: Option<f64>,
}

impl<'a> Entry<'a> {
    /// Whether it is worth looking for places, if nothing but the start of a trip will do.
    pub fn may_start(pattern: &Pattern, leg: &Leg<'_>) -> bool {
        let away_m = pattern.first().position.distance_m(leg.seen.position);
        away_m <= reach_m(leg) + 2.0 * SAME_TERMINAL_M
    }

    pub fn new(
        pattern: &Pattern,
        place: &'a Candidate,
        leg: &'a Leg<'a>,
        may_join: bool,
    ) -> Option<Self> {
        let (origin, gone_m) = (pattern.first().position, place.along_m - pattern.first().along_m);
        let was_there = gone_m <= reach_m(leg) + SAME_TERMINAL_M
            && leg.from.is_some_and(|from| from.distance_m(origin) <= SAME_TERMINAL_M);
        let followed_m = (place.is_origin || was_there).then(|| gone_m.min(leg.moved_m));
        let is_near_start = gone_m <= reach_m(leg) || is_early_in_trip(pattern, place.along_m);
        let joining = (may_join && !place.is_origin).then_some(if leg.was_unseen() {
            JOINING_UNSEEN
        } else {
            JOINING
        });
        let entry = Self { place, leg, origin, followed_m, is_near_start, joining };
        (followed_m.is_some() || is_near_start || joining.is_some()).then_some(entry)
    }

    /// The least doubted way to be here on a trip. `rests` has the least doubted first.
    pub fn theory(&self, schedule: &Schedule<'_>, rests: &[Rest]) -> Option<Theory> {
        let Self { place, leg, .. } = *self;
        let new = |doubt| Theory::new(schedule, place.along_m, leg.seen.time, doubt);
        let joined = self.joining.map(|doubt| new(rests[0].doubt + doubt).joining(schedule, leg));
        let starts = rests.iter().filter_map(|rest| {
            let (doubt, excused_secs) = match &rest.after {
                Some(ended) => self.onward(ended, schedule)?,
                None => self.followed_m.map(|_| (STARTING, 0))?,
            };
            Some((rest.doubt + doubt, excused_secs))
        });
        let started = starts.min_by(|a, b| a.0.total_cmp(&b.0));
        let started = started.map(|(doubt, excused)| new(doubt).leaving(excused, schedule, leg));
        let best = joined.into_iter().chain(started).min_by(|a, b| a.doubt().total_cmp(&b.doubt()));
        best.map(|theory| theory.placed(place, self.followed_m.unwrap_or(0.0)))
    }

    /// The doubt that this trip came after another, and the lateness that it would bring from it.
    fn onward(&self, ended: &Ended, schedule: &Schedule<'_>) -> Option<(f64, i64)> {
        let layover_secs = schedule.departure(0) - ended.time;
        let is_from_start = self.is_near_start || self.followed_m.is_some();
        if ended.then == Then::NextInDuty(schedule.dated) {
            let entering = if is_from_start { 0.0 } else { self.joining? };
            return Some((NEXT_IN_DUTY + entering, (-layover_secs).max(0)));
        }
        let is_same_terminal = ended.place.distance_m(self.origin) <= SAME_TERMINAL_M;
        let turns_back = is_same_terminal
            && ended.then == Then::Unknown(schedule.pattern.route)
            && layover_secs <= LONGEST_LAYOVER_SECS;
        (self.followed_m.is_some() || is_from_start && is_same_terminal)
            .then_some((if turns_back { TURNING_BACK } else { CHANGING_WORK }, 0))
    }
}

fn reach_m(leg: &Leg<'_>) -> f64 {
    if leg.moved_m > 0.0 { BRISK_MPS * leg.secs as f64 } else { 0.0 }
}
