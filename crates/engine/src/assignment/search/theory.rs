//! The theory that a vehicle is at one place on one trip, and how its movement bears on that.

use timepoint_timetable::{DatedTrip, PatternIdx, Schedule, Timetable, UnixTime};

use super::Leg;
use super::timing::{self, Phase};
use crate::tracking::doubt::{Candidate, Step, is_early_in_trip};

/// Tracking's doubts count for this much here, since other journeys use the same streets.
const PATH_WEIGHT: f64 = 0.12;
/// A fit poorer than this, by tracking's measure, does not speak for a trip.
const CHANCE_FIT: f64 = 3.5;
/// For each 100 m off the path. A detour of a kilometre or two does not lose the trip.
const STRAYING: f64 = 0.4;
/// However far apart two fixes are, they vouch for no more of the way than this.
const VOUCHED_M: f64 = 400.0;
/// Tracking's doubt of a step of 100 m backwards. A less likely one is not to the path at all.
const UNDRIVABLE: f64 = 4.0;
/// Traffic makes a delay afresh in about this long, so that it is evidence again.
const DELAY_MEMORY_SECS: f64 = 2400.0;
/// Layover bays may be some way along the route, so an early start may be only a move to one.
const CHANGING_BAYS: f64 = 3.0;
/// Only an empty bus keeps up this multiple of the timetable's pace.
const EMPTY_PACE: f64 = 1.5;
/// A green wave gains this much even on that pace. Each further such gain is one unit of doubt.
const LUCK_SECS: f64 = 35.0;

#[derive(Clone, Copy, Debug)]
pub struct Theory {
    pub trip: DatedTrip,
    pattern: PatternIdx,
    is_lap: bool,
    day_origin: UnixTime,
    /// Its last place on the path, and when it was there.
    pub along_m: f64,
    pub time: UnixTime,
    pub followed_m: f64,
    /// How far it has gone since; zero while it is on the path.
    pub strayed_m: f64,
    /// Lateness that it brought from its duty's trip before, which is no surprise.
    excused_secs: i64,
    /// How far it has lately got ahead of an empty bus.
    haste_secs: f64,
    /// Doubt that stands.
    pub past: f64,
    /// Doubt of when it left. It is judged afresh until the vehicle is clear of the terminal.
    start: f64,
    /// Doubt from the hints and from other vehicles, as they are now.
    pub hints: f64,
    pub rivals: f64,
}

/// What theories of the same trip share. Laps have no names until they are run, so a pattern's are one.
pub type Subject = (PatternIdx, Option<DatedTrip>);

pub fn subject(schedule: &Schedule<'_>) -> Subject {
    (schedule.trip.pattern, (!schedule.trip.keeps_headway()).then_some(schedule.dated))
}

impl Theory {
    pub fn new(schedule: &Schedule<'_>, along_m: f64, time: UnixTime, past: f64) -> Self {
        Self {
            trip: schedule.dated,
            pattern: schedule.trip.pattern,
            is_lap: schedule.trip.keeps_headway(),
            day_origin: schedule.day_origin(),
            along_m,
            time,
            followed_m: 0.0,
            strayed_m: 0.0,
            excused_secs: 0,
            haste_secs: 0.0,
            past,
            start: 0.0,
            hints: 0.0,
            rivals: 0.0,
        }
    }

    /// That the vehicle is at this trip's first stop, or has just left it.
    pub fn leaving(mut self, excused_secs: i64, schedule: &Schedule<'_>, leg: &Leg<'_>) -> Self {
        self.excused_secs = excused_secs;
        self.start = self.start_doubt(schedule, leg);
        self
    }

    /// That it has come onto the trip further on.
    pub fn joining(mut self, schedule: &Schedule<'_>, leg: &Leg<'_>) -> Self {
        if is_early_in_trip(schedule.pattern, self.along_m) {
            return self.leaving(0, schedule, leg);
        }
        self.past += timing::doubt(Phase::Running, self.delay_secs(schedule, leg), schedule);
        self
    }

    /// Weighs a new theory's first place, and as much of the way there as was seen.
    pub fn placed(mut self, place: &Candidate, followed_m: f64) -> Self {
        let fit = if place.is_origin { 0.0 } else { place.alone(1.0) };
        self.past += PATH_WEIGHT * fit + following(fit, followed_m);
        self.followed_m = followed_m;
        self
    }

    pub fn schedule<'a>(&self, timetable: &'a Timetable) -> Schedule<'a> {
        timetable.schedule_from(self.trip, self.day_origin)
    }

    pub fn doubt(&self) -> f64 {
        self.past + self.start + self.hints + self.rivals
    }

    pub fn subject(&self) -> Subject {
        (self.pattern, (!self.is_lap).then_some(self.trip))
    }

    /// Adds each way in which the theory can take in a leg that ends at one of `places`.
    pub fn extend(
        &self,
        schedule: &Schedule<'_>,
        places: &[Candidate],
        leg: &Leg<'_>,
        into: &mut Vec<Self>,
    ) {
        if leg.moved_m == 0.0 {
            return into.push(self.stand(leg).timed(self, schedule, leg));
        }
        let step = Step {
            from_m: self.along_m,
            secs: leg.seen.time - self.time,
            driven_m: self.strayed_m + leg.moved_m,
            unseen_secs: leg.secs,
            weight: 1.0,
        };
        let mut has_followed = false;
        for moved in places.iter().filter_map(|place| self.move_to(place, &step, schedule, leg)) {
            has_followed |= moved.followed_m > self.followed_m;
            into.push(moved.timed(self, schedule, leg));
        }
        if !has_followed {
            let past = self.past + STRAYING * hundreds(leg.moved_m);
            into.push(Self { strayed_m: step.driven_m, past, ..*self }.timed(self, schedule, leg));
        }
    }

    fn stand(mut self, leg: &Leg<'_>) -> Self {
        if self.strayed_m == 0.0 {
            (self.time, self.haste_secs) = (leg.seen.time, 0.0);
        }
        self
    }

    fn move_to(
        mut self,
        place: &Candidate,
        step: &Step,
        schedule: &Schedule<'_>,
        leg: &Leg<'_>,
    ) -> Option<Self> {
        let motion = place.motion(step, schedule, leg.seen);
        if motion > UNDRIVABLE {
            return None;
        }
        let along_m = if place.is_origin { place.along_m } else { place.along_m.max(self.along_m) };
        let followed_m = (along_m - self.along_m).clamp(0.0, leg.moved_m);
        let planned_secs = schedule.due_at(along_m) - schedule.due_at(self.along_m);
        let haste_secs = self.haste_secs + planned_secs as f64 - EMPTY_PACE * step.secs as f64;
        self.past += motion / 2.0
            + following(place.fit_at(planned_secs, step.secs), followed_m)
            + (haste_secs / LUCK_SECS - 1.0).max(0.0);
        self.haste_secs = haste_secs.clamp(0.0, LUCK_SECS);
        self.followed_m = if place.is_origin { 0.0 } else { self.followed_m + followed_m };
        Some(Self { along_m, time: leg.seen.time, strayed_m: 0.0, ..self })
    }

    fn timed(mut self, before: &Self, schedule: &Schedule<'_>, leg: &Leg<'_>) -> Self {
        if is_early_in_trip(schedule.pattern, before.along_m) {
            self.start = self.start_doubt(schedule, leg);
        } else {
            let doubt = timing::doubt(Phase::Running, self.delay_secs(schedule, leg), schedule);
            self.past += doubt * leg.secs as f64 / DELAY_MEMORY_SECS;
        }
        self
    }

    fn start_doubt(&self, schedule: &Schedule<'_>, leg: &Leg<'_>) -> f64 {
        let delay_secs = self.delay_secs(schedule, leg);
        let doubt = |phase| timing::doubt(phase, delay_secs, schedule);
        if !is_early_in_trip(schedule.pattern, self.along_m) {
            doubt(Phase::Leaving)
        } else if leg.moved_m == 0.0 || self.is_waiting(schedule) {
            doubt(Phase::Waiting)
        } else {
            doubt(Phase::Leaving).min(doubt(Phase::Waiting) + CHANGING_BAYS)
        }
    }

    pub fn is_waiting(&self, schedule: &Schedule<'_>) -> bool {
        self.along_m <= schedule.pattern.first().along_m
    }

    /// As far as it is unexplained. A detour is taken to lead on towards the end.
    fn delay_secs(&self, schedule: &Schedule<'_>, leg: &Leg<'_>) -> i64 {
        let delay_secs = leg.seen.time - schedule.due_at(self.along_m + self.strayed_m);
        delay_secs - self.excused_secs.min(delay_secs.max(0))
    }
}

/// Following the path lessens doubt.
fn following(fit: f64, followed_m: f64) -> f64 {
    PATH_WEIGHT * (fit - CHANCE_FIT) * hundreds(followed_m)
}

fn hundreds(distance_m: f64) -> f64 {
    distance_m.min(VOUCHED_M) / 100.0
}
