//! The one departure query, over the timetable and what is live. Every board is a format of it.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use timepoint_engine::{COPY_REACH_SECS, Description, LiveTrip, Snapshot};
use timepoint_timetable::{
    Call, DAY_SECS, DatedTrip, Pattern, PatternIdx, Route, Schedule, ServiceDate, StopIdx,
    Timetable, UnixTime,
};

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
    fn includes(self, pattern: &Pattern, call: usize, ends: [usize; 2]) -> bool {
        let boards = pattern.calls[call].picks_up() && call < ends[1];
        let alights = pattern.calls[call].drops_off() && call > ends[0];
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
    /// The call's own stop, or the one that replaces it on a detour.
    pub stop: StopIdx,
    /// Where the trip begins and ends, which a short turn alters.
    pub first_call: usize,
    pub last_call: usize,
    /// Present if a vehicle works the trip, or is going to.
    pub live: Option<&'a LiveTrip>,
    pub is_cancelled: bool,
    pub scheduled: Times,
    pub predicted: Times,
}

impl<'a> Departure<'a> {
    /// `None` if the trip does not serve that stop with that call.
    fn planned(
        schedule: Schedule<'a>,
        (call, stop): (usize, StopIdx),
        snapshot: &Snapshot,
    ) -> Option<Self> {
        let changes = snapshot.changes_to(schedule.dated);
        let ends = changes.ends();
        let is_served = if stop == schedule.pattern.calls[call].stop {
            !changes.skips(call)
        } else {
            (ends[0]..=ends[1]).contains(&call)
                && changes.diversions().any(|it| it.replacements.contains(&(stop, call)))
        };
        let scheduled =
            Times { arrival: schedule.arrival(call), departure: schedule.departure(call) };
        is_served.then_some(Self {
            schedule,
            call,
            stop,
            first_call: ends[0],
            last_call: ends[1],
            live: None,
            is_cancelled: changes.is_cancelled(),
            scheduled,
            predicted: scheduled,
        })
    }

    /// The same, and `None` too if the trip has passed the stop by.
    fn predicted(
        trip: &'a LiveTrip,
        (call, stop): (usize, StopIdx),
        snapshot: &'a Snapshot,
    ) -> Option<Self> {
        let planned =
            Self::planned(snapshot.timetable.schedule(trip.dated), (call, stop), snapshot)?;
        let live = trip.vehicle().map(|_| trip);
        let Some(times) = trip.call(call) else {
            // It was past the stop when first seen, presumably about as late as it is now.
            let (Times { arrival, departure }, delay) =
                (planned.scheduled, trip.delay_secs.unwrap_or(0));
            let predicted = Times { arrival: arrival + delay, departure: departure + delay };
            return Some(Self { live, predicted, ..planned });
        };
        let predicted = Times { arrival: times.arrival, departure: times.departure };
        // A trip that only keeps a headway has no time to be late for.
        let scheduled =
            if planned.schedule.trip.keeps_headway() { predicted } else { planned.scheduled };
        (!times.skipped || stop != planned.stop_call().stop).then_some(Self {
            live,
            scheduled,
            predicted,
            ..planned
        })
    }

    pub fn of(
        dated: DatedTrip,
        call: usize,
        snapshot: &'a Snapshot,
        now: UnixTime,
    ) -> Option<Self> {
        let schedule = snapshot.timetable.schedule(dated);
        let place = (call, schedule.pattern.calls[call].stop);
        match snapshot.trip(dated).filter(|trip| now <= trip.live_until) {
            Some(trip) => Self::predicted(trip, place, snapshot),
            None => Self::planned(schedule, place, snapshot),
        }
    }

    fn suits(&self, mode: Mode) -> bool {
        mode.includes(self.schedule.pattern, self.call, [self.first_call, self.last_call])
    }

    /// Known from a vehicle, or from a wait for a connection.
    pub fn delay_secs(&self, mode: Mode) -> Option<i64> {
        let is_known = self.live.is_some() || self.predicted.departure != self.scheduled.departure;
        is_known.then(|| self.predicted.of(mode) - self.scheduled.of(mode))
    }

    pub fn route(&self, timetable: &'a Timetable) -> &'a Route {
        &timetable.routes[self.schedule.pattern.route]
    }

    pub fn platform(&self, snapshot: &'a Snapshot) -> Option<&'a str> {
        let own = || snapshot.timetable.stops[self.stop].platform_code.as_deref();
        snapshot.live_platform(self.schedule.dated, self.call).or_else(own)
    }

    pub fn vehicle(&self, snapshot: &'a Snapshot) -> Option<&'a Description> {
        snapshot.description(self.live?.vehicle()?)
    }

    /// Every metro train is level with the platform, so there it is the station that decides.
    pub fn is_wheelchair_accessible(
        &self,
        vehicle: Option<&Description>,
        timetable: &'a Timetable,
    ) -> Option<bool> {
        if self.route(timetable).route_type == Route::METRO {
            return timetable.stops[self.stop].wheelchair_boarding;
        }
        vehicle.and_then(|it| it.wheelchair_accessible).or(self.schedule.trip.wheelchair_accessible)
    }

    pub fn stop_call(&self) -> &'a Call {
        &self.schedule.pattern.calls[self.call]
    }

    pub fn headsign(&self, timetable: &'a Timetable) -> &'a str {
        let named = self.stop_call().headsign.as_deref().or(self.schedule.trip.headsign.as_deref());
        named
            .filter(|_| !self.is_turned_short())
            .unwrap_or(&timetable.stops[self.destination()].name)
    }

    pub fn destination(&self) -> StopIdx {
        self.schedule.pattern.calls[self.last_call].stop
    }

    fn is_turned_short(&self) -> bool {
        self.last_call < self.schedule.last_call()
    }

    /// Prague's codes for what riders can change to at the headsign.
    pub fn headsign_icons(&self) -> Option<&'a str> {
        let (call, trip) = (self.stop_call(), self.schedule.trip);
        let codes =
            if call.headsign.is_some() { &call.headsign_icons } else { &trip.headsign_icons };
        codes.as_deref().filter(|_| !self.is_turned_short())
    }

    pub fn has_left(&self) -> bool {
        self.live.is_some_and(|trip| self.call < trip.next_call)
    }

    /// A vehicle that has not been seen to leave is due now, however overdue.
    pub fn secs_to_go(&self, now: UnixTime) -> i64 {
        let secs = self.predicted.departure - now;
        if self.live.is_some() && !self.has_left() { secs.max(0) } else { secs }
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
    timetable.with_children(stop).filter(|&stop| timetable.stops[stop].is_platform())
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
    let mut found = Vec::with_capacity(32);
    for (index, place) in stops.iter().flat_map(|&stop| calls_at(stop, mode, snapshot)) {
        let live: Vec<&LiveTrip> = snapshot.trips_of(index, now).collect();
        let tracked = live.iter().filter_map(|trip| Departure::predicted(trip, place, snapshot));
        found.extend(tracked.filter(|row| row.suits(mode) && is_expected(row, period, mode, now)));

        let planned = may_call(index, place.0, &days, period, snapshot);
        let untracked =
            planned.filter(|schedule| !live.iter().any(|trip| stands_for(trip, schedule)));
        let rows = untracked.filter_map(|schedule| Departure::planned(schedule, place, snapshot));
        found
            .extend(rows.filter(|row| row.suits(mode) && period.contains(&row.predicted.of(mode))));
    }
    found
}

/// Those of the same that are wanted: the soonest `count` at least, and perhaps more.
///
/// A busy stop fills a board within minutes, and the hours after that need not be looked at.
pub fn soonest<'a>(
    snapshot: &'a Snapshot,
    stops: &[StopIdx],
    (period, mode): (&RangeInclusive<UnixTime>, Mode),
    now: UnixTime,
    count: usize,
    is_wanted: impl Fn(&Departure<'a>) -> bool,
) -> Vec<Departure<'a>> {
    /// A first guess at each pattern's headway. A wrong one costs only time.
    const HEADWAY_SECS: usize = 1800;
    let patterns: usize =
        stops.iter().map(|&stop| snapshot.timetable.stops[stop].calls.len()).sum();
    let mut span_secs =
        (count.saturating_mul(HEADWAY_SECS) / patterns.max(1)).clamp(60, 1 << 30) as i64;
    loop {
        let end = (now.max(*period.start()) + span_secs).min(*period.end());
        let mut rows = departures(snapshot, stops, &(*period.start()..=end), mode, now);
        rows.retain(&is_wanted);
        let in_time = || rows.iter().filter(|row| row.predicted.of(mode) <= end).count();
        if end == *period.end() || in_time() >= count {
            return rows;
        }
        span_secs *= 4;
    }
}

/// The same for one stop by the timetable and its service changes alone.
pub fn scheduled_departures<'a>(
    snapshot: &'a Snapshot,
    stop: StopIdx,
    period: &RangeInclusive<UnixTime>,
) -> Vec<Departure<'a>> {
    let timetable = &*snapshot.timetable;
    let days: Vec<_> = timetable.days_during(period).collect();
    let rows = calls_at(stop, Mode::Departures, snapshot).flat_map(|(index, place)| {
        let planned = may_call(index, place.0, &days, period, snapshot);
        planned.filter_map(move |schedule| Departure::planned(schedule, place, snapshot))
    });
    rows.filter(|row| row.suits(Mode::Departures) && period.contains(&row.scheduled.departure))
        .collect()
}

/// The calls that are made at a stop, or may be on a detour.
fn calls_at(
    stop: StopIdx,
    mode: Mode,
    snapshot: &Snapshot,
) -> impl Iterator<Item = (PatternIdx, (usize, StopIdx))> {
    let timetable = &*snapshot.timetable;
    let calls = timetable.stops[stop].calls.iter().chain(snapshot.changes.replaced_by(stop));
    calls.filter_map(move |&(index, call)| {
        let pattern = &timetable.patterns[index];
        mode.includes(pattern, call, [0, pattern.calls.len() - 1]).then_some((index, (call, stop)))
    })
}

/// The trips that start at a time from which they could be at a call within `period`.
fn may_call<'a>(
    index: PatternIdx,
    call: usize,
    days: &[(ServiceDate, UnixTime)],
    period: &RangeInclusive<UnixTime>,
    snapshot: &'a Snapshot,
) -> impl Iterator<Item = Schedule<'a>> {
    let (timetable, pattern) = (&*snapshot.timetable, &snapshot.timetable.patterns[index]);
    let (soonest, latest) = pattern.reach_secs[call];
    let starts = *period.start() - i64::from(latest)..=*period.end() - i64::from(soonest);
    let dates = days
        .first()
        .zip(days.last())
        .map(|(first, last)| first.0.plus_days(-((COPY_REACH_SECS / DAY_SECS) as i32))..=last.0);
    let added = snapshot
        .changes
        .added_to(index)
        .iter()
        .filter(move |it| dates.as_ref().is_some_and(|dates| dates.contains(&it.date)));
    let planned =
        days.iter().flat_map(move |&day| timetable.starting(pattern, day, starts.clone()));
    planned.chain(added.map(|&dated| timetable.schedule(dated)))
}

/// Those whose live trips can show at these stops.
pub fn patterns_at(stops: &[StopIdx], snapshot: &Snapshot) -> impl Iterator<Item = PatternIdx> {
    stops.iter().flat_map(|&stop| calls_at(stop, Mode::Mixed, snapshot)).map(|(pattern, _)| pattern)
}

/// It differs whenever the live data for these stops does, and costs far less than a board.
pub fn fingerprint(snapshot: &Snapshot, stops: &[StopIdx], now: UnixTime) -> u64 {
    let patterns = stops.iter().flat_map(|&stop| calls_at(stop, Mode::Mixed, snapshot));
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    for (trip, call) in patterns.flat_map(|(pattern, (call, _))| {
        snapshot.trips_of(pattern, now).map(move |trip| (trip, call))
    }) {
        (
            trip.dated,
            trip.next_call,
            trip.is_at_stop,
            trip.call(call).map(|it| (it.arrival, it.departure)),
        )
            .hash(&mut hasher);
    }
    hasher.finish()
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
    period.contains(&match row.live {
        Some(_) if row.has_left() => time.min(now - 1),
        Some(_) => time.max(now),
        None => time,
    })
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
