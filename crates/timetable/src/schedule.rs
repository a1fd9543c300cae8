//! Trips on particular days: where the timetable's times become instants.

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

impl Schedule<'_> {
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

    /// When the trip is due at a point of its path, at an even speed between stops.
    pub fn due_at(&self, along_m: f64) -> UnixTime {
        let calls = &self.pattern.calls;
        match calls.partition_point(|call| call.along_m < along_m) {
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

    fn day_origin(&self) -> UnixTime {
        self.start - self.dated.start.secs()
    }
}

impl Timetable {
    pub fn schedule(&self, dated: DatedTrip) -> Schedule<'_> {
        self.schedule_from(dated, dated.date.origin(&self.zone))
    }

    fn schedule_from(&self, dated: DatedTrip, day_origin: UnixTime) -> Schedule<'_> {
        let trip = &self.trips[dated.trip];
        let (pattern, times) = (&self.patterns[trip.pattern], &self.timings[trip.timing]);
        Schedule { dated, trip, pattern, times, start: day_origin + dated.start.secs() }
    }

    /// The dated trip that these outside ids name, if it runs.
    pub fn dated_trip(
        &self,
        trip_id: &str,
        date: ServiceDate,
        start: ServiceTime,
    ) -> Option<DatedTrip> {
        let retired = (!self.retired.is_empty()).then(|| self.retired.get(&(trip_id.into(), date)));
        let mut trips = retired.flatten().copied().into_iter().chain(self.trips.find(trip_id));
        let trip =
            trips.find(|&trip| self.runs_on(trip, date) && self.trips[trip].may_start_at(start))?;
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
        first.through(last).map(|date| (date, date.origin(&self.zone)))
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

    /// The trip that the same vehicle works next: the next of its block that day.
    pub fn next_in_duty(&self, current: &Schedule<'_>) -> Option<Schedule<'_>> {
        // Times rounded to the minute can overlap a little. More than that, and the feed has put
        // two vehicles' trips in one block.
        const OVERLAP_SECS: i64 = 120;
        let block = &self.blocks[current.trip.block?];
        let date = current.dated.date;
        let later = block.partition_point(|&trip| self.trips[trip].start <= current.dated.start);
        block[later..]
            .iter()
            .filter(|&&trip| self.runs_on(trip, date))
            .map(|&trip| DatedTrip { date, start: self.trips[trip].start, trip })
            .map(|dated| self.schedule_from(dated, current.day_origin()))
            .find(|next| next.departure(0) >= current.end() - OVERLAP_SECS)
    }
}
