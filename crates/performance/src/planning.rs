//! Takes a day's trips from the timetable as their time comes, each once, however often the
//! timetable is replaced meanwhile.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use timepoint_engine::Snapshot;
use timepoint_timetable::{
    DatedTrip, FormerTrip, RETIMED_SECS, Schedule, ServiceDate, ServiceTime, Timetable, UnixTime,
};

use crate::sheet::{PlannedTrip, TripName};
use crate::{Filing, Sheet};

impl Filing<'_> {
    /// Takes from the timetable the trips that start after one instant and by another. Earlier ones
    /// stay as the timetable of their time had them.
    pub fn plan(&mut self, route_id: Option<&str>, after: UnixTime, until: UnixTime) {
        let (timetable, mut planned) = (self.timetable, BTreeSet::new());
        let known = self.find_known_trips();
        self.follow_renamed_routes(after);
        let reach_secs = i64::from(RETIMED_SECS);
        for pattern in &timetable.patterns {
            let route = &*timetable.routes[pattern.route].id;
            if route_id.is_some_and(|id| id != route) {
                continue;
            }
            // A sheet is ahead of its day if the server stopped between saving the two.
            let own = self.sheets.get(route).map_or(0, |sheet| sheet.planned_until);
            let after = after.max(UnixTime(own));
            let period = after - reach_secs..=until + reach_secs;
            for schedule in timetable.starting(pattern, (self.date, self.origin), period) {
                let start = self.origin + schedule.dated.start.secs();
                match known.get(&schedule.dated) {
                    Some(Known::Planned) => {}
                    None if start <= after => {}
                    _ if start > until => {
                        let trip = self.planned_trip(&schedule);
                        self.sheet(route).upcoming.push(trip);
                    }
                    _ => {
                        let trip = self.planned_trip(&schedule);
                        self.sheet(route).planned.push(trip);
                        planned.insert(route);
                    }
                }
            }
        }
        for route in planned {
            self.sheet(route).planned_until = until.0;
        }
    }

    /// It goes by the names that [`Self::plan`] has found.
    pub(crate) fn note_cancellations(&mut self, snapshot: &Snapshot) {
        for (route_id, sheet) in &mut self.sheets {
            for trip in &mut sheet.planned {
                let (trip_id, start) = trip.latest_name();
                let dated = self.timetable.dated_trip(trip_id, self.date, start);
                if dated.is_some_and(|dated| snapshot.is_cancelled(dated) != trip.is_cancelled) {
                    trip.is_cancelled = !trip.is_cancelled;
                    self.changed.insert(route_id.clone());
                }
            }
        }
    }

    /// A run that goes on under its route's new id is filed there, so its trip has to be too.
    fn follow_renamed_routes(&mut self, now: UnixTime) {
        let (timetable, mut moved) = (self.timetable, Vec::new());
        let gone = self.sheets.iter_mut().filter(|(id, _)| timetable.routes.find(id).is_none());
        for (route_id, sheet) in gone {
            for trip in std::mem::take(&mut sheet.planned) {
                let (trip_id, start) = trip.latest_name();
                let heir = timetable.dated_trip(trip_id, self.date, start);
                match heir.filter(|_| sheet.may_yet_get_run(&trip, now)) {
                    Some(heir) => {
                        moved.push(timetable.schedule(heir));
                        self.changed.insert(route_id.clone());
                    }
                    None => sheet.planned.push(trip),
                }
            }
        }
        for schedule in moved {
            let trip = self.planned_trip(&schedule);
            self.sheet(&timetable.route_of(schedule.trip).id).planned.push(trip);
        }
    }

    fn planned_trip(&mut self, schedule: &Schedule<'_>) -> PlannedTrip {
        let (trip_id, plan) = (schedule.trip.id.to_string(), self.plan_for(schedule));
        PlannedTrip { trip_id, start: schedule.dated.start.0, plan, ..PlannedTrip::default() }
    }

    /// What this timetable makes of the sheets' trips. A planned one notes its new name, and the
    /// upcoming ones are taken out.
    fn find_known_trips(&mut self) -> HashMap<DatedTrip, Known> {
        let (timetable, mut known) = (self.timetable, HashMap::default());
        for (route_id, sheet) in &mut self.sheets {
            let mut heirs = heirs(sheet, route_id, self.date, timetable).into_iter();
            let mut is_changed = !std::mem::take(&mut sheet.upcoming).is_empty();
            for (trip, heir) in sheet.planned.iter_mut().zip(&mut heirs) {
                let Some(heir) = heir else { continue };
                known.insert(heir, Known::Planned);
                let trip_id = timetable.trips.id(heir.trip);
                if trip.latest_name() != (trip_id, heir.start) {
                    trip.later_names
                        .push(TripName { trip_id: trip_id.into(), start: heir.start.0 });
                    is_changed = true;
                }
            }
            known.extend(heirs.flatten().map(|heir| (heir, Known::Upcoming)));
            self.changed.extend(is_changed.then(|| route_id.clone()));
        }
        known
    }
}

impl Sheet {
    /// A run is filed when it has ended, and is taken to be no later than a trip may be moved.
    fn may_yet_get_run(&self, trip: &PlannedTrip, now: UnixTime) -> bool {
        let last = self.plans[trip.plan as usize].calls.last();
        self.at(trip.start + last.map_or(0, |call| call.arrival) + RETIMED_SECS) > now
            && self.runs.iter().all(|run| (&run.trip_id, run.start) != (&trip.trip_id, trip.start))
    }
}

enum Known {
    Planned,
    /// It is owed even if it has been moved to a time that has passed.
    Upcoming,
}

/// One for each planned trip, and then for each upcoming one. Those that have not changed come first
/// in the choice, so that a trip which was dropped does not pass for its neighbour.
fn heirs(
    sheet: &Sheet,
    route_id: &str,
    date: ServiceDate,
    timetable: &Timetable,
) -> Vec<Option<DatedTrip>> {
    let trips = || sheet.planned.iter().chain(&sheet.upcoming);
    let stop_ids = |trip: &PlannedTrip| {
        let calls = sheet.plans[trip.plan as usize].calls.iter();
        calls.map(|call| &*sheet.stop_ids[call.stop as usize])
    };
    let unchanged = trips().map(|trip| {
        let (trip_id, start) = trip.latest_name();
        timetable.dated_trip(trip_id, date, start).filter(|&dated| {
            let pattern = timetable.schedule(dated).pattern;
            *timetable.routes[pattern.route].id == *route_id
                && stop_ids(trip).next() == Some(&*timetable.stops[pattern.first().stop].id)
        })
    });
    let mut heirs: Vec<_> = unchanged.collect();
    let mut taken: HashSet<_> = heirs.iter().flatten().copied().collect();
    for (trip, heir) in trips().zip(&mut heirs).filter(|(_, heir)| heir.is_none()) {
        let ((id, start), stop_ids) = (trip.latest_name(), stop_ids(trip).collect());
        let was = FormerTrip { id, route_id, stop_ids, date, start };
        *heir = was.counterpart_in(timetable, |dated| !taken.contains(&dated));
        taken.extend(*heir);
    }
    heirs
}

impl PlannedTrip {
    fn latest_name(&self) -> (&str, ServiceTime) {
        let latest = self.later_names.last().map(|name| (&name.trip_id, name.start));
        let (trip_id, start) = latest.unwrap_or((&self.trip_id, self.start));
        (trip_id, ServiceTime(start))
    }
}
