//! A sheet's trips, each with the runs that worked it.

use std::cmp::Reverse;

use foldhash::HashMap;
use timepoint_timetable::UnixTime;

use crate::{Plan, Run, Sheet, Times};

pub struct Trip<'a> {
    pub id: &'a str,
    pub start: UnixTime,
    pub plan: &'a Plan,
    /// False for one that was added to the timetable's.
    pub is_planned: bool,
    pub is_cancelled: bool,
    /// The one with the most visits first.
    pub runs: Vec<&'a Run>,
}

/// A trip at one call: its departure from the first, and its arrival at any other.
#[derive(Clone, Copy)]
pub struct Passage {
    /// A place in the sheet's `stop_ids`.
    pub stop: usize,
    pub due: UnixTime,
    pub seen: Option<UnixTime>,
}

impl Sheet {
    /// In order of their start.
    pub(crate) fn trips(&self) -> Vec<Trip<'_>> {
        let planned = self.planned.iter().map(|planned| Trip {
            id: &planned.trip_id,
            start: self.at(planned.start),
            plan: &self.plans[planned.plan as usize],
            is_planned: true,
            is_cancelled: planned.is_cancelled,
            runs: Vec::new(),
        });
        let mut trips: Vec<_> = planned.collect();
        let mut runs: Vec<_> = self.runs.iter().filter(|run| run.has_visits()).collect();
        runs.sort_by_key(|run| (Reverse(run.visit_count), run.id_high, run.id_low));
        self.join_renamed(&mut trips, &mut runs);
        trips.sort_by_key(|trip| trip.start);
        // Runs that name their trip exactly have the first choice.
        runs.retain(|run| !self.join(&mut trips, run, |trip| trip.id == run.trip_id));
        for run in runs {
            let (plan, start) = (self.plan_of(run), self.start_of(run));
            let is_renamed =
                |trip: &Trip<'_>| trip.runs.is_empty() && trip.plan.direction == plan.direction;
            if !self.join(&mut trips, run, |trip| trip.id == run.trip_id)
                && !self.join(&mut trips, run, is_renamed)
            {
                // A trip that keeps a headway starts when it will, and stands for the one before or after.
                let later = trips.partition_point(|it| it.start <= start);
                let is_slot = |&it: &usize| trips[it].is_planned && trips[it].id == run.trip_id;
                let around = [(0..later).rfind(is_slot), (later..trips.len()).find(is_slot)];
                let nearest = around
                    .into_iter()
                    .flatten()
                    .filter(|&it| plan.keeps_headway && trips[it].runs.is_empty())
                    .min_by_key(|&it| (trips[it].start - start).abs());
                let (id, runs) = (&*run.trip_id, vec![run]);
                let added = Trip { id, start, plan, is_planned: false, is_cancelled: false, runs };
                match nearest {
                    Some(place) => {
                        trips[place] = Trip { start: trips[place].start, is_planned: true, ..added }
                    }
                    None => trips.insert(later, added),
                }
            }
        }
        trips
    }

    /// Gives each trip that has had several names its runs under any of them. `trips` are the planned.
    fn join_renamed<'a>(&'a self, trips: &mut [Trip<'a>], runs: &mut Vec<&'a Run>) {
        let mut places = HashMap::default();
        for (place, trip) in self.planned.iter().enumerate() {
            for name in &trip.later_names {
                places.insert((&trip.trip_id, trip.start), place);
                places.entry((&name.trip_id, name.start)).or_insert(place);
            }
        }
        runs.retain(|&run| {
            let Some(&place) = places.get(&(&run.trip_id, run.start)) else { return true };
            self.give(&mut trips[place], run);
            false
        });
    }

    /// A trip is judged by the timetable that its first run had.
    fn give<'a>(&'a self, trip: &mut Trip<'a>, run: &'a Run) {
        if trip.runs.is_empty() {
            (trip.id, trip.start, trip.plan) =
                (&run.trip_id, self.start_of(run), self.plan_of(run));
        }
        trip.runs.push(run);
    }

    /// Gives a run to a trip of the same start, if one fits.
    fn join<'a>(
        &'a self,
        trips: &mut [Trip<'a>],
        run: &'a Run,
        fits: impl Fn(&Trip<'_>) -> bool,
    ) -> bool {
        let start = self.start_of(run);
        let first = trips.partition_point(|trip| trip.start < start);
        let mut together = trips[first..].iter_mut().take_while(|trip| trip.start == start);
        let Some(trip) = together.find(|trip| fits(trip)) else { return false };
        self.give(trip, run);
        true
    }

    /// One for each call, however many vehicles made it.
    pub(crate) fn passages(&self, trip: &Trip<'_>, passages: &mut Vec<Passage>) {
        let time = |call, times: Times| {
            if call == 0 && !trip.plan.is_partial { times.departure } else { times.arrival }
        };
        passages.clear();
        passages.extend(trip.plan.calls.iter().enumerate().map(|(place, call)| Passage {
            stop: call.stop as usize,
            due: time(place, call.due(trip.start)),
            seen: None,
        }));
        for run in trip.runs.iter().rev().filter(|run| run.plan == trip.runs[0].plan) {
            for (call, times) in self.visits(run).filter_map(|(call, times)| Some((call, times?))) {
                passages[call].seen = Some(time(call, times));
            }
        }
    }
}
