//! Trips on particular days: where the timetable's times become instants.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use crate::{
    CallTimes, DAY_SECS, Pattern, ServiceDate, ServiceTime, Timetable, Trip, TripIdx, UnixTime,
};

/// One trip on one day. The start time tells the runs of a frequency trip apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DatedTrip {
    pub date: ServiceDate,
    pub start: ServiceTime,
    pub trip: TripIdx,
}

/// A dated trip with its planned instants. Calls are numbered from 0 in its pattern.
#[derive(Clone, Copy, Debug)]
pub struct Schedule<'a> {
    pub dated: DatedTrip,
    pub trip: &'a Trip,
    pub pattern: &'a Pattern,
    pub times: &'a [CallTimes],
    start: UnixTime,
}

/// Between a trip's id and the start, in the id of a copy.
const COPY_MARK: char = '~';

impl<'a> Schedule<'a> {
    /// Whether it is a trip of the timetable at a time that the timetable does not give it.
    pub fn is_copy(&self) -> bool {
        self.dated.start != self.trip.start && self.trip.frequencies.is_empty()
    }

    /// A copy has an id of its own, such as `T1~083000`.
    pub fn trip_id(&self) -> Cow<'a, str> {
        let (id, start) = (&*self.trip.id, self.dated.start);
        if self.is_copy() {
            format!("{id}{COPY_MARK}{}", start.to_string().replace(':', "")).into()
        } else {
            id.into()
        }
    }

    pub fn runs_during(&self, period: &RangeInclusive<UnixTime>) -> bool {
        self.departure(0) <= *period.end() && *period.start() <= self.end()
    }
    pub fn last_call(&self) -> usize {
        self.times.len() - 1
    }

    pub fn arrival(&self, call: usize) -> UnixTime {
        self.start + i64::from(self.times[call].arrival)
    }

    pub fn departure(&self, call: usize) -> UnixTime {
        self.start + i64::from(self.times[call].departure)
    }

    pub fn end(&self) -> UnixTime {
        self.arrival(self.last_call())
    }

    /// How long until it starts, or since it ended. It is negative while the trip runs.
    pub fn away_secs(&self, now: UnixTime) -> i64 {
        (self.departure(0) - now).max(now - self.end())
    }

    /// When the trip is due at a point of its path, at an even speed between stops.
    pub fn due_at(&self, along_m: f64) -> UnixTime {
        let calls = &self.pattern.calls;
        match self.pattern.calls_before(along_m) {
            0 => self.departure(0),
            next if next == calls.len() => self.end(),
            next => {
                let (from, to) = (calls[next - 1].along_m, calls[next].along_m);
                let left = self.departure(next - 1);
                let running_secs = (self.arrival(next) - left) as f64;
                left + (running_secs * (along_m - from) / (to - from) + 0.5) as i64
            }
        }
    }

    pub fn day_origin(&self) -> UnixTime {
        self.start - self.dated.start.secs()
    }
}

impl Timetable {
    pub fn schedule(&self, dated: DatedTrip) -> Schedule<'_> {
        self.schedule_from(dated, self.origin(dated.date))
    }

    /// For a caller that knows the day's origin.
    pub fn schedule_from(&self, dated: DatedTrip, day_origin: UnixTime) -> Schedule<'_> {
        let trip = &self.trips[dated.trip];
        let (pattern, times) = (&self.patterns[trip.pattern], &self.timings[trip.timing]);
        Schedule { dated, trip, pattern, times, start: day_origin + dated.start.secs() }
    }

    /// The trip that an id means around `now`: a retired one while it runs, else the feed's own.
    pub fn trip_named(&self, trip_id: &str, now: UnixTime, within_secs: i64) -> Option<TripIdx> {
        let mut retired = self.retired.get(trip_id).into_iter().flatten();
        let running = retired.find(|&&(date, trip)| {
            self.trips[trip].starts().any(|start| {
                self.schedule(DatedTrip { date, start, trip }).away_secs(now) <= within_secs
            })
        });
        running.map(|&(_, trip)| trip).or_else(|| self.trips.find(trip_id))
    }

    /// The trip and the start that a copy's id names.
    pub fn copy_named(&self, id: &str) -> Option<(TripIdx, ServiceTime)> {
        let (id, clock) = id.rsplit_once(COPY_MARK)?;
        let clock: i32 = clock.parse().ok()?;
        let start = format!("{}:{:02}:{:02}", clock / 10_000, clock / 100 % 100, clock % 100);
        Some((self.trips.find(id)?, start.parse().ok()?))
    }

    /// The trip with this id and its start, or else those of the copy that the id names.
    pub fn trip_or_copy(&self, id: &str) -> Option<(TripIdx, ServiceTime)> {
        let own = self.trips.find(id).map(|trip| (trip, self.trips[trip].start));
        own.or_else(|| self.copy_named(id))
    }

    /// The dated trip that these outside ids name, if it runs or is a copy.
    pub fn dated_trip(
        &self,
        trip_id: &str,
        date: ServiceDate,
        start: ServiceTime,
    ) -> Option<DatedTrip> {
        let retired = self.retired.get(trip_id).into_iter().flatten().map(|&(_, trip)| trip);
        let mut trips = retired.chain(self.trips.find(trip_id));
        let own =
            trips.find(|&trip| self.runs_on(trip, date) && self.trips[trip].may_start_at(start));
        let trip =
            own.or_else(|| Some(self.copy_named(trip_id).filter(|copy| copy.1 == start)?.0))?;
        Some(DatedTrip { date, start, trip })
    }

    pub fn runs_on(&self, trip: TripIdx, date: ServiceDate) -> bool {
        self.services[self.trips[trip].service].runs_on(date)
    }

    /// The service days whose trips may be running during `period`, each with its origin.
    pub fn days_during(
        &self,
        period: &RangeInclusive<UnixTime>,
    ) -> impl Iterator<Item = (ServiceDate, UnixTime)> + use<'_> {
        // An origin lies within an hour or two of its midnight, even when the clocks change.
        const CLOCK_CHANGE_SECS: i64 = 2 * 3600;
        let earliest = *period.start() - self.latest_end.secs() + DAY_SECS - CLOCK_CHANGE_SECS;
        let first = ServiceDate::at(earliest.min(*period.start()), &self.zone);
        let last = ServiceDate::at(*period.end() + CLOCK_CHANGE_SECS, &self.zone);
        first.through(last).map(|date| (date, self.origin(date)))
    }

    /// A pattern's trips that are under way at some time in `period`.
    pub fn running<'a>(
        &'a self,
        pattern: &'a Pattern,
        period: &RangeInclusive<UnixTime>,
    ) -> impl Iterator<Item = Schedule<'a>> + use<'a> {
        let longest_secs = pattern.reach_secs.last().map_or(0, |&(_, latest)| latest);
        let (starts, period) =
            (*period.start() - i64::from(longest_secs)..=*period.end(), period.clone());
        let all = self
            .days_during(&period)
            .flat_map(move |day| self.starting(pattern, day, starts.clone()));
        all.filter(move |it| it.runs_during(&period))
    }

    /// A pattern's trips of one service day that start within `period`, in order.
    pub fn starting<'a>(
        &'a self,
        pattern: &'a Pattern,
        (date, origin): (ServiceDate, UnixTime),
        period: RangeInclusive<UnixTime>,
    ) -> impl Iterator<Item = Schedule<'a>> {
        let (from, to) = (*period.start() - origin, *period.end() - origin);
        let first = pattern.starts.partition_point(|(start, _)| start.secs() < from);
        pattern.starts[first..]
            .iter()
            .take_while(move |(start, _)| start.secs() <= to)
            .filter(move |&&(_, trip)| self.runs_on(trip, date))
            .map(move |&(start, trip)| self.schedule_from(DatedTrip { date, start, trip }, origin))
    }
}
