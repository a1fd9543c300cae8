//! What a new timetable takes over from the one before, so that nothing on the road is dropped.

use foldhash::HashMap;

use crate::{
    DatedTrip, Pattern, PatternIdx, Schedule, ServiceDate, ServiceTime, Timetable, UnixTime,
};

/// A trip under another id is the same one if it serves the same stops within this of its time.
const RENAMED_SECS: i32 = 120;
/// A trip that keeps its id and route may have been moved by this much.
pub const RETIMED_SECS: i32 = 3600;

pub struct Succession<'a> {
    old: &'a Timetable,
    new: &'a mut Timetable,
    copied: HashMap<PatternIdx, PatternIdx>,
    /// The old trip that each new one has been given to.
    heirs: HashMap<DatedTrip, DatedTrip>,
}

impl<'a> Succession<'a> {
    pub fn new(old: &'a Timetable, new: &'a mut Timetable) -> Self {
        Self { old, new, copied: HashMap::default(), heirs: HashMap::default() }
    }

    /// A timetable takes over at midnight, when the night trips of the day before have yet to end.
    /// All through its first day this keeps the same ones, so that a restart finds them again.
    pub fn keep_last_night(&mut self, now: UnixTime) {
        let (old, today) = (self.old, ServiceDate::at(now, &self.new.zone));
        if self.new.service_days().is_none_or(|days| *days.start() != today) {
            return;
        }
        let midnight = today.origin(&self.new.zone);
        let starts = midnight - old.latest_end.secs()..=UnixTime::NEVER;
        for day in old.days_during(&(midnight..=midnight)).filter(|&(date, _)| date < today) {
            let trips =
                old.patterns.iter().flat_map(|pattern| old.starting(pattern, day, starts.clone()));
            for schedule in trips.filter(|schedule| schedule.end() >= midnight) {
                let DatedTrip { start, trip, .. } = self.retire(&schedule);
                let starts = &mut self.new.patterns[self.new.trips[trip].pattern].starts;
                if let Err(place) = starts.binary_search(&(start, trip)) {
                    starts.insert(place, (start, trip));
                }
            }
        }
    }

    /// The counterpart of an old trip. If it has none, a retired copy of it is added.
    pub fn carry(&mut self, dated: DatedTrip) -> DatedTrip {
        self.counterpart(dated).unwrap_or_else(|| self.retire(&self.old.schedule(dated)))
    }

    /// No two old trips get the same one.
    pub fn counterpart(&mut self, dated: DatedTrip) -> Option<DatedTrip> {
        let was = &self.old.trips[dated.trip];
        let is_free = |heir: DatedTrip| {
            // Another start of a frequency trip keeps its own name, whichever is carried first.
            let is_another_lap = heir.start != dated.start
                && self.new.trips[heir.trip].id == was.id
                && was.may_start_at(heir.start);
            !is_another_lap && self.heirs.get(&heir).is_none_or(|&other| other == dated)
        };
        let found = FormerTrip::new(dated, self.old).counterpart_in(self.new, is_free)?;
        self.heirs.insert(found, dated);
        Some(found)
    }

    fn retire(&mut self, was: &Schedule<'_>) -> DatedTrip {
        let (old, new, date) = (self.old, &mut *self.new, was.dated.date);
        let mut copies = new.retired.get(&was.trip.id).into_iter().flatten();
        let known = copies.find_map(|&(day, trip)| (day == date).then_some(trip));
        let trip = known.unwrap_or_else(|| {
            let copy = || new.add_pattern(old.loose_pattern(was.trip.pattern));
            let pattern = *self.copied.entry(was.trip.pattern).or_insert_with(copy);
            new.latest_end = new.latest_end.max(old.latest_end);
            new.add_retired(old.loose_trip(was.dated.trip), pattern, date)
        });
        DatedTrip { trip, ..was.dated }
    }
}

/// A dated trip of an earlier timetable, by its outside ids.
pub struct FormerTrip<'a> {
    pub id: &'a str,
    pub route_id: &'a str,
    pub stop_ids: Vec<&'a str>,
    pub date: ServiceDate,
    pub start: ServiceTime,
}

impl<'a> FormerTrip<'a> {
    pub fn new(DatedTrip { date, start, trip }: DatedTrip, old: &'a Timetable) -> Self {
        let trip = &old.trips[trip];
        let stop_ids = stop_ids(&old.patterns[trip.pattern], old).collect();
        Self { id: &trip.id, route_id: &old.route_of(trip).id, stop_ids, date, start }
    }

    /// The very same times decide before the id does, since some publishers number their trips afresh.
    pub fn counterpart_in(
        &self,
        new: &Timetable,
        is_free: impl Fn(DatedTrip) -> bool,
    ) -> Option<DatedTrip> {
        let first_stop = new.stops.find(self.stop_ids.first()?);
        let from_there = first_stop.into_iter().flat_map(|stop| &new.stops[stop].calls);
        let route = new.routes.find(self.route_id);
        let alike = from_there
            .map(|&(pattern, _)| &new.patterns[pattern])
            .filter(|pattern| route.is_none_or(|route| route == pattern.route))
            .filter(|pattern| stop_ids(pattern, new).eq(self.stop_ids.iter().copied()));
        let renamed =
            alike.flat_map(|pattern| &pattern.starts).map(|&(_, trip)| (trip, RENAMED_SECS));
        let retimed = new
            .trips
            .find(self.id)
            .filter(|&trip| Some(new.patterns[new.trips[trip].pattern].route) == route);
        let (date, was_start) = (self.date, self.start);
        let candidates = renamed.chain(retimed.map(|trip| (trip, RETIMED_SECS)));
        let ranked = candidates.filter(|&(trip, _)| new.runs_on(trip, date)).filter_map(
            |(trip, limit_secs)| {
                let row = &new.trips[trip];
                let nearest = row.starts().min_by_key(|start| (start.0 - was_start.0).abs())?;
                let (start, limit_secs) = if row.keeps_headway() {
                    (was_start, RETIMED_SECS)
                } else {
                    (nearest, limit_secs)
                };
                let moved_secs = (nearest.0 - was_start.0).abs();
                let dated = DatedTrip { date, start, trip };
                (moved_secs <= limit_secs && is_free(dated)).then_some((
                    moved_secs > 0,
                    *row.id != *self.id,
                    moved_secs,
                    dated,
                ))
            },
        );
        ranked.min().map(|(.., dated)| dated)
    }
}

fn stop_ids<'a>(pattern: &'a Pattern, timetable: &'a Timetable) -> impl Iterator<Item = &'a str> {
    pattern.calls.iter().map(|call| &*timetable.stops[call.stop].id)
}
