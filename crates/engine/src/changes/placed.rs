//! Every service change, by the trips and patterns that it touches.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use foldhash::HashMap;
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{
    DAY_SECS, DatedTrip, PatternIdx, Schedule, ServiceDate, ServiceTime, StopIdx, Timetable,
    TripIdx, UnixTime,
};

use super::TripChanges;

/// An added trip may start this far into its service day, which is later than the timetable may run.
pub const COPY_REACH_SECS: i64 = 2 * DAY_SECS;

/// Each list is in the order that the changes were made.
#[derive(Debug, Default)]
pub struct Changes {
    pub(super) by_trip: HashMap<TripIdx, Vec<Placed>>,
    pub(super) by_pattern: HashMap<PatternIdx, Vec<Placed>>,
    /// The calls that each replacement stop stands for.
    pub(super) replaced: HashMap<StopIdx, Vec<(PatternIdx, usize)>>,
    /// The added trips of each pattern.
    pub(super) added: HashMap<PatternIdx, Vec<DatedTrip>>,
    /// By vehicle: the trips that it is to work (true), or has been taken off (false).
    pub(super) orders: HashMap<Arc<str>, Vec<(DatedTrip, bool)>>,
}

#[derive(Debug)]
pub(super) struct Placed {
    pub dates: RangeInclusive<ServiceDate>,
    pub hours: Range<ServiceTime>,
    /// Absent where it holds for a whole pattern.
    pub start: Option<ServiceTime>,
    pub call: usize,
    pub effect: Effect,
}

#[derive(Clone, Debug)]
pub(super) enum Effect {
    Cancelled,
    Added,
    Platform(Arc<str>),
    Closed,
    Diverted(Diversion),
    /// With the trip that the vehicle then joins.
    Ends(Option<DatedTrip>),
    Begins,
}

/// A detour, as it falls on one pattern.
#[derive(Clone, Debug)]
pub struct Diversion {
    pub change_id: Arc<str>,
    pub bypassed: RangeInclusive<usize>,
    /// Each with the bypassed call whose times it takes.
    pub replacements: Vec<(StopIdx, usize)>,
    pub way: Arc<[Position]>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.by_trip.is_empty() && self.by_pattern.is_empty() && self.orders.is_empty()
    }

    pub fn of<'a>(&'a self, dated: DatedTrip, timetable: &'a Timetable) -> TripChanges<'a> {
        let trip = &timetable.trips[dated.trip];
        let lists = [self.by_pattern.get(&trip.pattern), self.by_trip.get(&dated.trip)];
        let lists = lists.map(|list| list.map_or(&[][..], Vec::as_slice));
        TripChanges::new(lists, dated, &timetable.timings[trip.timing])
    }

    pub(crate) fn may_touch(&self, dated: DatedTrip, timetable: &Timetable) -> bool {
        self.by_trip.contains_key(&dated.trip)
            || self.by_pattern.contains_key(&timetable.trips[dated.trip].pattern)
    }

    /// The trips that changes name one by one, and that run at some time in `period`. In order.
    pub fn named_trips<'a>(
        &self,
        timetable: &'a Timetable,
        period: &RangeInclusive<UnixTime>,
    ) -> Vec<Schedule<'a>> {
        let days: Vec<_> = timetable
            .days_during(&(*period.start() - COPY_REACH_SECS..=*period.end()))
            .map(|(date, _)| date)
            .collect();
        let all =
            self.by_trip.iter().flat_map(|(&trip, list)| list.iter().map(move |it| (trip, it)));
        let dated = all.flat_map(|(trip, placed)| {
            let dates = days.iter().filter(|date| placed.dates.contains(date));
            dates.filter_map(move |&date| Some(DatedTrip { date, start: placed.start?, trip }))
        });
        let runs = |it: &Schedule<'_>| {
            if it.is_copy() {
                self.of(it.dated, timetable).is_added()
            } else {
                timetable.runs_on(it.dated.trip, it.dated.date)
            }
        };
        in_order(dated.map(|it| timetable.schedule(it)).filter(runs), period)
    }

    /// The same for the trips of whole patterns that are changed.
    pub fn other_trips<'a>(
        &self,
        timetable: &'a Timetable,
        period: &RangeInclusive<UnixTime>,
    ) -> Vec<Schedule<'a>> {
        let all = self
            .by_pattern
            .keys()
            .flat_map(|&pattern| timetable.running(&timetable.patterns[pattern], period));
        in_order(all.filter(|it| !self.of(it.dated, timetable).is_empty()), period)
    }

    pub fn cancelled<'a>(
        &self,
        timetable: &'a Timetable,
        period: &RangeInclusive<UnixTime>,
    ) -> Vec<Schedule<'a>> {
        let mut trips = self.named_trips(timetable, period);
        trips.retain(|it| self.of(it.dated, timetable).is_cancelled());
        trips
    }

    pub fn has_detours(&self) -> bool {
        let mut all = self.by_trip.values().chain(self.by_pattern.values()).flatten();
        all.any(|it| matches!(it.effect, Effect::Diverted(_)))
    }

    /// The stops whose planned departures may not be the timetable's. A cancelled trip is still listed.
    pub fn stops_altered(&self, timetable: &Timetable) -> BTreeSet<StopIdx> {
        let alters = |list: &[Placed]| {
            list.iter().any(|it| !matches!(it.effect, Effect::Cancelled | Effect::Platform(_)))
        };
        let of_trips = self
            .by_trip
            .iter()
            .filter(|(_, list)| alters(list))
            .map(|(&trip, _)| timetable.trips[trip].pattern);
        let calls = of_trips
            .chain(self.by_pattern.keys().copied())
            .flat_map(|pattern| &timetable.patterns[pattern].calls);
        calls.map(|call| call.stop).chain(self.replaced.keys().copied()).collect()
    }

    pub fn added_to(&self, pattern: PatternIdx) -> &[DatedTrip] {
        self.added.get(&pattern).map_or(&[], Vec::as_slice)
    }

    /// The added trip with this id that is nearest to `now`.
    pub(crate) fn added_named(
        &self,
        id: &str,
        now: UnixTime,
        timetable: &Timetable,
    ) -> Option<DatedTrip> {
        let (trip, start) = timetable.copy_named(id)?;
        let added = self.added_to(timetable.trips[trip].pattern).iter().copied();
        added
            .filter(|it| (it.trip, it.start) == (trip, start))
            .min_by_key(|&it| timetable.schedule(it).away_secs(now))
    }

    pub fn replaced_by(&self, stop: StopIdx) -> &[(PatternIdx, usize)] {
        self.replaced.get(&stop).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn orders_for(&self, vehicle_id: &str) -> &[(DatedTrip, bool)] {
        self.orders.get(vehicle_id).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn ordered_vehicles(&self) -> impl Iterator<Item = &Arc<str>> {
        self.orders.keys()
    }
}

fn in_order<'a>(
    trips: impl Iterator<Item = Schedule<'a>>,
    period: &RangeInclusive<UnixTime>,
) -> Vec<Schedule<'a>> {
    let mut trips: Vec<_> = trips.filter(|it| it.runs_during(period)).collect();
    trips.sort_by_key(|it| it.dated);
    trips.dedup_by_key(|it| it.dated);
    trips
}
