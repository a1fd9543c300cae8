//! Adds runs and scores to a day's sheets.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use prost::Message;
use timepoint_store::{RunRecord, StoredSheet, Visit};
use timepoint_timetable::{
    DatedTrip, PatternIdx, Schedule, ServiceDate, ServiceTime, Timetable, TimingIdx, UnixTime,
};

use crate::sheet::SKIPPED;
use crate::{Call, Plan, Run, Scores, Sheet};

pub struct Filing<'a> {
    pub(crate) timetable: &'a Timetable,
    pub(crate) date: ServiceDate,
    pub(crate) origin: UnixTime,
    /// By route id.
    pub(crate) sheets: BTreeMap<String, Sheet>,
    pub(crate) changed: BTreeSet<String>,
    /// Each plan's place in its route's sheet.
    plans: HashMap<(PatternIdx, TimingIdx, Option<u8>, bool), u32>,
}

impl<'a> Filing<'a> {
    pub fn new(timetable: &'a Timetable, date: ServiceDate) -> Self {
        let (sheets, changed, plans) = Default::default();
        Self { timetable, date, origin: date.origin(&timetable.zone), sheets, changed, plans }
    }

    pub fn add_run(&mut self, record: &RunRecord, visits: &[Visit]) -> &mut Run {
        let start = record.trip.start.map_or(ServiceTime(0), |(_, start)| start);
        let (plan, calls) = self.find_plan(record, start, visits);
        let (id_high, id_low) = record.id.0.as_u64_pair();
        let dwell_secs = |Visit { observed, .. }: &Visit| {
            if observed.skipped {
                SKIPPED
            } else {
                (observed.departure - observed.arrival).max(0) as i32
            }
        };
        let sheet = self.sheet(&record.trip.route_id);
        let first_visit = sheet.calls.len() as u32;
        sheet.calls.extend(calls);
        sheet
            .delays_secs
            .extend(visits.iter().map(|it| (it.observed.arrival - it.scheduled_arrival) as i32));
        sheet.dwells_secs.extend(visits.iter().map(dwell_secs));
        sheet.runs.push_mut(Run {
            id_high,
            id_low,
            vehicle_id: record.vehicle_id.to_string(),
            operator_id: record.operator_id.as_deref().map(String::from),
            trip_id: record.trip.trip_id.clone(),
            start: start.0,
            plan,
            first_visit,
            visit_count: visits.len() as u32,
            shape_id: record.trip.shape_id.clone(),
            is_made_up: false,
        })
    }

    pub fn add_scores(&mut self, scores: &Scores, route_id: Option<&str>) {
        for (route, cells) in scores.0.get(&self.date).into_iter().flatten() {
            if route_id.is_none_or(|id| *id == **route) {
                self.sheet(route).add_scores(cells);
            }
        }
    }

    /// The sheets that have changed since this was last called.
    pub(crate) fn take_changed(&mut self) -> Vec<StoredSheet> {
        let changed = std::mem::take(&mut self.changed).into_iter();
        changed.filter_map(|id| Some((id.clone(), self.sheets.get(&id)?.encode_to_vec()))).collect()
    }

    /// A plan that has the visits' stops and scheduled times, and each visit's place in it.
    fn find_plan(
        &mut self,
        record: &RunRecord,
        start: ServiceTime,
        visits: &[Visit],
    ) -> (u32, Vec<u32>) {
        let (timetable, trip) = (self.timetable, &record.trip);
        let named = || {
            Some(DatedTrip { date: self.date, start, trip: timetable.trips.find(&trip.trip_id)? })
        };
        let schedule =
            trip.find_in(timetable).or_else(named).map(|dated| timetable.schedule(dated));
        let current = schedule
            .filter(|it| *timetable.routes[it.pattern.route].id == trip.route_id)
            .map(|it| self.plan_for(&it));
        let sheet = self.sheet(&trip.route_id);
        let earlier = sheet.planned.iter().filter(|it| it.start == start.0).map(|it| it.plan);
        let fitting = current.into_iter().chain(earlier).filter_map(|plan| {
            let places = places(sheet, plan, visits)?;
            let own = &sheet.plans[plan as usize];
            Some((plan, retimed(own, &places, sheet.at(start.0), visits), places))
        });
        match fitting.min_by_key(|(_, retimed, _)| retimed.is_some()) {
            Some((_, Some(retimed), places)) => {
                return (place_of(&mut sheet.plans, retimed), places);
            }
            Some((plan, None, places)) => return (plan, places),
            None => {}
        }
        let start = sheet.at(start.0);
        let calls = visits.iter().map(|visit| Call {
            stop: place_of(&mut sheet.stop_ids, visit.observed.stop_id.to_string()),
            stop_sequence: visit.observed.stop_sequence,
            arrival: (visit.scheduled_arrival - start) as i32,
            departure: (visit.scheduled_departure - start) as i32,
            ..Call::default()
        });
        let direction = trip.direction.map(u32::from);
        let plan =
            Plan { calls: calls.collect(), direction, keeps_headway: false, is_partial: true };
        (place_of(&mut sheet.plans, plan), (0..visits.len() as u32).collect())
    }

    pub(crate) fn plan_for(&mut self, schedule: &Schedule<'_>) -> u32 {
        let (timetable, trip) = (self.timetable, schedule.trip);
        let key = (trip.pattern, trip.timing, trip.direction, trip.keeps_headway());
        if let Some(&known) = self.plans.get(&key) {
            return known;
        }
        let sheet = self.sheet(&timetable.route_of(trip).id);
        let calls = schedule.pattern.calls.iter().zip(schedule.times).map(|(call, times)| Call {
            stop: place_of(&mut sheet.stop_ids, timetable.stops[call.stop].id.to_string()),
            stop_sequence: call.stop_sequence,
            arrival: times.arrival,
            departure: times.departure,
            along_m: call.along_m.round() as u32,
            is_timepoint: call.is_timepoint,
        });
        let (direction, keeps_headway) = (trip.direction.map(u32::from), trip.keeps_headway());
        let plan = Plan { calls: calls.collect(), direction, keeps_headway, is_partial: false };
        let place = place_of(&mut sheet.plans, plan);
        self.plans.insert(key, place);
        place
    }

    pub(crate) fn sheet(&mut self, route_id: &str) -> &mut Sheet {
        self.changed.insert(route_id.into());
        let new = || Sheet { origin: self.origin.0, ..Sheet::default() };
        self.sheets.entry(route_id.into()).or_insert_with(new)
    }
}

fn places(sheet: &Sheet, plan: u32, visits: &[Visit]) -> Option<Vec<u32>> {
    let calls = &sheet.plans[plan as usize].calls;
    let place = |Visit { observed, .. }: &Visit| {
        let place =
            calls.binary_search_by_key(&observed.stop_sequence, |it| it.stop_sequence).ok()?;
        (sheet.stop_ids[calls[place].stop as usize] == *observed.stop_id).then_some(place as u32)
    };
    visits.iter().map(place).collect()
}

/// The plan with the times that held at each visit, if its trip has been moved since.
fn retimed(plan: &Plan, places: &[u32], start: UnixTime, visits: &[Visit]) -> Option<Plan> {
    let mut retimed = None;
    for (&place, visit) in places.iter().zip(visits) {
        if plan.calls[place as usize].due(start).arrival != visit.scheduled_arrival {
            let call = &mut retimed.get_or_insert_with(|| plan.clone()).calls[place as usize];
            call.arrival = (visit.scheduled_arrival - start) as i32;
            call.departure = (visit.scheduled_departure - start) as i32;
        }
    }
    retimed
}

/// Adds the item if it is new.
pub(crate) fn place_of<T: PartialEq>(items: &mut Vec<T>, item: T) -> u32 {
    let place = items.iter().position(|known| *known == item).unwrap_or(items.len());
    if place == items.len() {
        items.push(item);
    }
    place as u32
}
