//! The one departure query, over the timetable and what is live. Every board is a format of it.

use std::ops::RangeInclusive;

use timepoint_engine::{LiveTrip, Snapshot};
use timepoint_timetable::{Call, Pattern, Schedule, StopIdx, Timetable, UnixTime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Calls where riders can board.
    Departures,
    /// Calls where riders can alight.
    Arrivals,
    /// Calls where riders can do either.
    Mixed,
}

impl Mode {
    /// First and last go by the place in the trip, since a loop's ends are one stop.
    fn includes(self, pattern: &Pattern, call: usize) -> bool {
        let boards = pattern.calls[call].picks_up() && call + 1 < pattern.calls.len();
        let alights = pattern.calls[call].drops_off() && call > 0;
        match self {
            Self::Departures => boards,
            Self::Arrivals => alights,
            Self::Mixed => boards || alights,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub arrival: UnixTime,
    pub departure: UnixTime,
}

impl Times {
    /// The one that a board in this mode goes by.
    pub fn of(self, mode: Mode) -> UnixTime {
        if mode == Mode::Arrivals { self.arrival } else { self.departure }
    }
}

/// A dated trip at one of its calls.
#[derive(Clone, Copy, Debug)]
pub struct Departure<'a> {
    pub schedule: Schedule<'a>,
    pub call: usize,
    pub live: Option<&'a LiveTrip>,
    pub scheduled: Times,
    pub predicted: Times,
}

impl<'a> Departure<'a> {
    fn planned(schedule: Schedule<'a>, call: usize) -> Self {
        let scheduled =
            Times { arrival: schedule.arrival(call), departure: schedule.departure(call) };
        Self { schedule, call, live: None, scheduled, predicted: scheduled }
    }

    fn live(trip: &'a LiveTrip, call: usize, timetable: &'a Timetable) -> Option<Self> {
        let times = trip.call(call).filter(|times| !times.skipped)?;
        let predicted = Times { arrival: times.arrival, departure: times.departure };
        let planned = Self::planned(timetable.schedule(trip.dated), call);
        // A trip that only keeps a headway has no time to be late for.
        let scheduled =
            if planned.schedule.trip.keeps_headway() { predicted } else { planned.scheduled };
        Some(Self { live: Some(trip), scheduled, predicted, ..planned })
    }

    pub fn stop_call(&self) -> &'a Call {
        &self.schedule.pattern.calls[self.call]
    }

    pub fn headsign(&self, timetable: &'a Timetable) -> &'a str {
        let named = self.stop_call().headsign.as_deref().or(self.schedule.trip.headsign.as_deref());
        named.unwrap_or(&timetable.stops[self.schedule.pattern.last().stop].name)
    }

    pub fn has_left(&self) -> bool {
        self.live.is_some_and(|trip| self.call < trip.next_call)
    }

    pub fn is_at_stop(&self) -> bool {
        self.live.is_some_and(|trip| trip.is_at_stop && trip.next_call == self.call)
    }

    /// The stop that the vehicle last reached on this trip.
    pub fn last_stop(&self) -> Option<StopIdx> {
        let trip = self.live?;
        let call = (trip.next_call + usize::from(trip.is_at_stop)).checked_sub(1)?;
        self.schedule.pattern.calls.get(call).map(|call| call.stop)
    }
}

/// A station stands for its platforms.
pub fn platforms(stop: StopIdx, timetable: &Timetable) -> impl Iterator<Item = StopIdx> {
    let family = std::iter::once(stop).chain(timetable.stops[stop].children.iter().copied());
    family.filter(|&stop| {
        timetable.stops[stop].location_type == 0 || !timetable.stops[stop].calls.is_empty()
    })
}

/// The calls at `stops` that are expected within `period`, in no particular order.
pub fn departures<'a>(
    snapshot: &'a Snapshot,
    stops: &[StopIdx],
    period: &RangeInclusive<UnixTime>,
    mode: Mode,
    now: UnixTime,
) -> Vec<Departure<'a>> {
    let timetable = &*snapshot.timetable;
    let days: Vec<_> = timetable.days_during(period).collect();
    let mut found = Vec::new();
    for &(index, call) in stops.iter().flat_map(|&stop| &timetable.stops[stop].calls) {
        let pattern = &timetable.patterns[index];
        if !mode.includes(pattern, call) {
            continue;
        }
        let live: Vec<&LiveTrip> = snapshot.trips_of(index, now).collect();
        let tracked = live.iter().filter_map(|trip| Departure::live(trip, call, timetable));
        found.extend(tracked.filter(|row| is_expected(row, period, mode, now)));

        let (soonest, latest) = pattern.reach_secs[call];
        let starts = *period.start() - i64::from(latest)..=*period.end() - i64::from(soonest);
        let planned = days.iter().flat_map(|&day| timetable.starting(pattern, day, starts.clone()));
        let untracked =
            planned.filter(|schedule| !live.iter().any(|trip| stands_for(trip, schedule)));
        let rows = untracked.map(|schedule| Departure::planned(schedule, call));
        found.extend(rows.filter(|row| period.contains(&row.predicted.of(mode))));
    }
    found
}

/// A vehicle that has not been seen to leave is still to come, however overdue. One that has left
/// shows only on a board that looks back.
fn is_expected(
    row: &Departure<'_>,
    period: &RangeInclusive<UnixTime>,
    mode: Mode,
    now: UnixTime,
) -> bool {
    let time = row.predicted.of(mode);
    period.contains(&if row.has_left() { time.min(now - 1) } else { time.max(now) })
}

/// A lap of a headway trip stands for the nominal start nearest to its own.
fn stands_for(live: &LiveTrip, planned: &Schedule<'_>) -> bool {
    let (own, nominal) = (live.dated, planned.dated);
    if own.trip != nominal.trip || own.date != nominal.date {
        return false;
    }
    let mut windows = planned.trip.frequencies.iter().filter(|window| !window.exact_times);
    let window = windows.find(|window| (window.start..window.end).contains(&nominal.start));
    let half_secs = window.map_or(0, |window| i64::from(window.headway_secs / 2));
    own.start == nominal.start
        || (-half_secs..half_secs).contains(&(own.start.secs() - nominal.start.secs()))
}
