//! Works out which trip a vehicle is on from how it moves.
//!
//! Each vehicle has rival theories: that it is at some place on some trip, or at rest between trips.
//! Every leg of its movement adds to the doubt of each, and a theory that ends a trip hands its doubt
//! on to the trips that may follow. A doubt is a negative log-likelihood: one more makes a theory
//! 2.7 times less likely. The whole is a hidden Markov model, pruned to its likeliest states.

mod clues;
mod corridors;
mod leg;
mod rest;
mod stakes;
mod theory;
mod timing;

use std::ops::RangeInclusive;

pub use clues::{Clues, Scope};
pub use corridors::Corridors;
use leg::{Leg, Legs};
use rest::{Entry, Rest};
pub use stakes::Stakes;
pub use theory::{Theory, subject};
use timepoint_timetable::{Pattern, Schedule, Timetable, UnixTime};

use crate::fleet::Context;
use crate::tracking::Observation;
use crate::tracking::doubt::{self, is_early_in_trip};

/// A theory with this much more doubt than the best is not going to catch up.
const HOPELESS: f64 = 10.0;
/// These bound a vehicle's memory and time. A busy street has a few dozen trips at once.
const THEORIES_LIMIT: usize = 48;
const RESTS_LIMIT: usize = 6;
/// Two theories of a trip that are this close are of the same pass of a street.
const SAME_PLACE_M: f64 = 50.0;
/// Trips that start nearby are looked at while a rest is within this of the best theory.
const MAY_BE_RESTING: f64 = 4.0;
/// All that pass by are looked at only when no theory is ahead of a rest, and once in this far.
const LOOK_ROUND_M: f64 = 300.0;
/// A trip is not taken up later than this, nor waited for longer, nor joined earlier.
const LATEST_SECS: i64 = 40 * 60;
const LONGEST_WAIT_SECS: i64 = 30 * 60;
const EARLIEST_SECS: i64 = 15 * 60;

#[derive(Debug)]
pub struct Search {
    legs: Legs,
    /// By subject, and within each the least doubted first.
    theories: Vec<Theory>,
    /// The least doubted first. There is always one.
    rests: Vec<Rest>,
    /// How far the vehicle has gone since all the trips that pass it were looked at.
    unlooked_m: f64,
}

impl Default for Search {
    fn default() -> Self {
        let rests = vec![Rest::default()];
        Self { legs: Legs::default(), theories: Vec::new(), rests, unlooked_m: 0.0 }
    }
}

impl Search {
    /// For a vehicle that is believed to be at this place of a trip.
    pub fn resumed(schedule: &Schedule<'_>, along_m: f64, seen: &Observation) -> Self {
        let along_m = along_m.max(schedule.pattern.first().along_m);
        let mut theory = Theory::new(schedule, along_m, seen.time, 0.0);
        theory.followed_m = along_m - schedule.pattern.first().along_m;
        theory.past =
            if theory.is_waiting(schedule) { rest::NEXT_IN_DUTY } else { -rest::QUITTING };
        let mut search = Self { theories: vec![theory], ..Self::default() };
        search.legs.to(seen);
        search
    }

    /// The vehicle has completed a trip, so whichever trip of that pattern it really was is over.
    pub fn conclude(&mut self, ended: &Schedule<'_>, time: UnixTime, timetable: &Timetable) {
        let known = self.rests.len();
        let is_over = |theory: &mut Theory| {
            theory.subject().0 == ended.trip.pattern
                && !is_early_in_trip(ended.pattern, theory.along_m)
        };
        self.rests.extend(self.theories.extract_if(.., is_over).map(|theory| {
            Rest::after(&theory.schedule(timetable), time, theory.doubt(), timetable)
        }));
        if self.rests.len() == known {
            self.rests.push(Rest::after(ended, time, self.rests[0].doubt, timetable));
        }
        self.prune_rests(time);
    }

    /// Takes a fix. Returns whether it was evidence, and if so whether the vehicle moved.
    pub fn weigh(
        &mut self,
        seen: &Observation,
        clues: &Clues<'_>,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Option<bool> {
        let leg = self.legs.to(seen)?;
        self.rests.extend(self.theories.iter().map(|theory| Rest::from(theory, &leg, timetable)));
        self.prune_rests(seen.time);

        let mut theories = Vec::with_capacity(self.theories.len());
        for alike in self.theories.chunk_by(|a, b| a.subject().0 == b.subject().0) {
            let places = doubt::candidates(&timetable.patterns[alike[0].subject().0], seen);
            for theory in alike {
                theory.extend(&theory.schedule(timetable), &places, &leg, &mut theories);
            }
        }
        self.theories = theories;
        self.look_round(&leg, clues, timetable, context);
        self.theories.retain_mut(|theory| {
            theory.hints = clues.scope.doubt(&theory.schedule(timetable));
            let trip = theory.subject().1;
            theory.rivals = trip.map_or(0.0, |it| context.stakes.against(clues.vehicle_id, it));
            trip.is_none_or(|trip| {
                !clues.finished.contains(&trip) && !context.snapshot.is_cancelled(trip)
            })
        });
        self.prune_theories();
        context.stakes.place(clues.vehicle_id, self.chances().filter_map(stakes::of));
        Some(leg.moved_m > 0.0)
    }

    /// Adds theories of the trips that the vehicle may have begun on this leg.
    fn look_round(
        &mut self,
        leg: &Leg<'_>,
        clues: &Clues<'_>,
        timetable: &Timetable,
        context: &Context,
    ) {
        self.unlooked_m += leg.moved_m;
        let best = self.theories.iter().map(Theory::doubt).fold(f64::INFINITY, f64::min);
        let lead = self.rests[0].doubt - best;
        if lead > MAY_BE_RESTING && !leg.was_unseen() {
            return;
        }
        let may_join =
            clues.may_join && (leg.was_unseen() || lead <= 0.0 && self.unlooked_m >= LOOK_ROUND_M);
        if may_join {
            self.unlooked_m = 0.0;
        }
        let now = leg.seen.time;
        let days: Vec<_> =
            timetable.days_during(&(now - LATEST_SECS..=now + LONGEST_WAIT_SECS)).collect();
        let starting = |index, starts: RangeInclusive<UnixTime>| {
            let (pattern, period) = (&timetable.patterns[index], starts.clone());
            let added =
                context.snapshot.changes.added_to(index).iter().map(|&it| timetable.schedule(it));
            let trips =
                days.iter().flat_map(move |&day| timetable.starting(pattern, day, starts.clone()));
            let trips = trips.chain(added.filter(move |it| period.contains(&it.arrival(0))));
            trips.filter(|trip| !context.snapshot.is_cancelled(trip.dated))
        };
        for index in context.corridors.near(leg.seen.position, timetable) {
            let pattern = &timetable.patterns[index];
            // Most patterns have no trip out at any one time, and that is quicker to tell than a place.
            let is_running = || {
                let anywhere = starts_between(pattern, 0, pattern.calls.len() - 1, now);
                starting(index, anywhere).next().is_some()
            };
            if !(may_join || Entry::may_start(pattern, leg)) || !is_running() {
                continue;
            }
            for place in doubt::candidates(pattern, leg.seen).iter().filter(|it| it.is_facing()) {
                let Some(entry) = Entry::new(pattern, place, leg, may_join) else { continue };
                let next = pattern
                    .calls
                    .partition_point(|call| call.along_m < place.along_m)
                    .min(pattern.calls.len() - 1);
                let trips =
                    starting(index, starts_between(pattern, next.saturating_sub(1), next, now));
                self.theories.extend(trips.filter_map(|trip| entry.theory(&trip, &self.rests)));
            }
        }
    }

    fn prune_rests(&mut self, now: UnixTime) {
        self.rests.iter_mut().for_each(|rest| rest.forget_by(now));
        // Of two that are as likely, the one that knows of a trip before says more.
        self.rests.sort_by(|a, b| {
            a.doubt.total_cmp(&b.doubt).then_with(|| b.trip_before().cmp(&a.trip_before()))
        });
        keep_distinct(&mut self.rests, RESTS_LIMIT, |a, b| a.trip_before() == b.trip_before());
    }

    /// It also counts every doubt from the least, so that they stay small.
    fn prune_theories(&mut self) {
        let least = self.theories.iter().map(Theory::doubt).fold(self.rests[0].doubt, f64::min);
        self.theories.retain(|theory| theory.doubt() - least < HOPELESS);
        self.theories.sort_by(|a, b| a.doubt().total_cmp(&b.doubt()));
        keep_distinct(&mut self.theories, THEORIES_LIMIT, |a, b| {
            (a.along_m - b.along_m).abs() < SAME_PLACE_M && a.subject() == b.subject()
        });
        self.theories.sort_by_key(Theory::subject);
        self.theories.iter_mut().for_each(|theory| theory.past -= least);
        self.rests.iter_mut().for_each(|rest| rest.doubt -= least);
    }

    /// The best theory of each trip, and the chance that it is right. The remainder is of no trip.
    pub fn chances(&self) -> impl Iterator<Item = (&Theory, f64)> {
        let best = self.theories.chunk_by(|a, b| a.subject() == b.subject()).map(|alike| &alike[0]);
        let weighed: Vec<_> = best.map(|theory| (theory, (-theory.doubt()).exp())).collect();
        let total = weighed.iter().map(|(_, it)| it).sum::<f64>() + (-self.rests[0].doubt).exp();
        weighed.into_iter().map(move |(theory, weight)| (theory, weight / total))
    }

    pub fn is_parked(&self) -> bool {
        self.legs.is_parked()
    }
}

/// When a trip must start, to be worth considering between two calls now.
fn starts_between(
    pattern: &Pattern,
    from: usize,
    to: usize,
    now: UnixTime,
) -> RangeInclusive<UnixTime> {
    let (soonest_secs, latest_secs) = (pattern.reach_secs[from].0, pattern.reach_secs[to].1);
    let may_wait = is_early_in_trip(pattern, pattern.calls[from].along_m);
    let early_secs = if may_wait { LONGEST_WAIT_SECS } else { EARLIEST_SECS };
    now - i64::from(latest_secs) - LATEST_SECS..=now - i64::from(soonest_secs) + early_secs
}

/// Keeps the first of each kind, up to a limit.
fn keep_distinct<T: Copy>(items: &mut Vec<T>, limit: usize, is_same: impl Fn(&T, &T) -> bool) {
    let mut kept = Vec::with_capacity(items.len().min(limit));
    for item in &*items {
        if kept.len() < limit && !kept.iter().any(|other| is_same(item, other)) {
            kept.push(*item);
        }
    }
    *items = kept;
}
