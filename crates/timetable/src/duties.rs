//! Which trips one vehicle works in a row.

use std::sync::Arc;

use crate::{Call, DatedTrip, Schedule, ServiceDate, ServiceIdx, Timetable, Trip, TripIdx};

/// Times rounded to the minute can overlap a little. More than that, and the feed has put two
/// vehicles' trips in one duty.
const OVERLAP_SECS: i64 = 120;

/// A vehicle's day as a runs file gives it.
#[derive(Debug, Default)]
pub struct Duty {
    pub route_id: Arc<str>,
    pub run_number: u32,
    /// By start time, each on the days of a service.
    pub(crate) trips: Vec<(TripIdx, ServiceIdx)>,
}

impl Timetable {
    /// A trip on a date, at the one start that `stop_times.txt` gives it.
    pub fn as_timetabled(&self, trip: TripIdx, date: ServiceDate) -> DatedTrip {
        DatedTrip { date, start: self.trips[trip].start, trip }
    }

    pub fn duty_of(&self, dated: DatedTrip) -> Option<&Duty> {
        let mut duties = self.trips[dated.trip].duties.iter();
        duties
            .find(|&&(_, service)| self.services[service].runs_on(dated.date))
            .map(|&(duty, _)| &self.duties[duty])
    }

    /// Where no date is known.
    pub fn first_duty_of(&self, trip: &Trip) -> Option<&Duty> {
        trip.duties.first().map(|&(duty, _)| &self.duties[duty])
    }

    /// The trip that the same vehicle works next that day.
    pub fn next_in_duty(&self, current: &Schedule<'_>) -> Option<Schedule<'_>> {
        self.after(current, self.same_duty(current))
    }

    pub fn previous_in_duty(&self, current: &Schedule<'_>) -> Option<Schedule<'_>> {
        let earlier = self
            .same_duty(current)
            .rev()
            .filter(|&trip| self.trips[trip].start < current.dated.start);
        let mut earlier = self.on_day_of(current, earlier);
        earlier.find(|previous| {
            !current.is_copy() && current.departure(0) >= previous.end() - OVERLAP_SECS
        })
    }

    /// The block's next trip, if it leaves from where this one ends, and at once: riders stay aboard.
    pub fn runs_through_to(&self, current: &Schedule<'_>) -> Option<Schedule<'_>> {
        /// A longer stand is a layover, unless a runs file has made blocks mean through trips alone.
        const DWELL_SECS: i64 = 120;
        let next = self.after(current, self.blocks[current.trip.block?].iter().copied())?;
        let ends_at = |schedule: &Schedule<'_>, call: usize| {
            self.stops[schedule.pattern.calls[call].stop].node
        };
        let turns_back = ends_at(&next, 1) == ends_at(current, current.last_call() - 1);
        let carries_on = ends_at(&next, 0) == ends_at(current, current.last_call())
            && next.departure(0) - current.end() <= DWELL_SECS
            && !turns_back;
        (carries_on || !self.duties.is_empty()).then_some(next)
    }

    /// The call at which a vehicle that turns at `turn` can join a trip: the nearest, if it is near.
    pub fn joins_at(&self, turn: &Call, trip: TripIdx) -> Option<usize> {
        /// The stop for the other way may be round a corner.
        const OPPOSITE_M: f64 = 300.0;
        let calls = &self.patterns[self.trips[trip].pattern].calls;
        let away =
            calls[..calls.len() - 1].iter().map(|call| call.position.distance_m(turn.position));
        let (call, away_m) = away.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
        (away_m <= OPPOSITE_M).then_some(call)
    }

    fn same_duty(
        &self,
        current: &Schedule<'_>,
    ) -> impl DoubleEndedIterator<Item = TripIdx> + use<'_> {
        let duty = self.duty_of(current.dated);
        let block = current
            .trip
            .block
            .filter(|_| duty.is_none())
            .map_or(&[][..], |block| &self.blocks[block]);
        self.duty_trips(duty.map_or(&[], |duty| &duty.trips), current.dated.date)
            .chain(block.iter().copied())
    }

    pub(crate) fn duty_trips<'a>(
        &'a self,
        trips: &'a [(TripIdx, ServiceIdx)],
        date: ServiceDate,
    ) -> impl DoubleEndedIterator<Item = TripIdx> + 'a {
        trips
            .iter()
            .filter(move |&&(_, service)| self.services[service].runs_on(date))
            .map(|&(trip, _)| trip)
    }

    fn after(
        &self,
        current: &Schedule<'_>,
        trips: impl Iterator<Item = TripIdx>,
    ) -> Option<Schedule<'_>> {
        let later = trips.skip_while(|&trip| self.trips[trip].start <= current.dated.start);
        self.on_day_of(current, later)
            .find(|next| !current.is_copy() && next.departure(0) >= current.end() - OVERLAP_SECS)
    }

    fn on_day_of<I: Iterator<Item = TripIdx>>(
        &self,
        current: &Schedule<'_>,
        trips: I,
    ) -> impl Iterator<Item = Schedule<'_>> + use<'_, I> {
        let (date, origin) = (current.dated.date, current.day_origin());
        // A frequency trip has no one start, and so no place in a duty's order.
        let running = trips.filter(move |&trip| {
            self.runs_on(trip, date) && self.trips[trip].frequencies.is_empty()
        });
        running.map(move |trip| {
            self.schedule_from(DatedTrip { date, start: self.trips[trip].start, trip }, origin)
        })
    }
}
