//! All that is changed about one dated trip. Of two changes that disagree, the later wins.

use std::sync::Arc;

use timepoint_timetable::{CallTimes, DatedTrip, ServiceTime, Timetable, UnixTime};

use super::placed::{Diversion, Effect, Placed};
use crate::{LiveTrip, Stage};

#[derive(Clone, Copy, Debug)]
pub struct TripChanges<'a> {
    candidates: [&'a [Placed]; 2],
    dated: DatedTrip,
    times: &'a [CallTimes],
}

impl<'a> TripChanges<'a> {
    pub(super) fn new(
        candidates: [&'a [Placed]; 2],
        dated: DatedTrip,
        times: &'a [CallTimes],
    ) -> Self {
        Self { candidates, dated, times }
    }

    /// The latest first.
    fn effects(self) -> impl Iterator<Item = (usize, &'a Effect)> {
        let DatedTrip { date, start, .. } = self.dated;
        let holding = self.candidates.into_iter().flatten().rev().filter(move |it| {
            it.dates.contains(&date)
                && it.start.is_none_or(|own| own == start)
                && it.hours.contains(&ServiceTime(start.0 + self.times[it.call].departure))
        });
        holding.map(|it| (it.call, &it.effect))
    }

    pub fn is_empty(self) -> bool {
        self.effects().next().is_none()
    }

    pub fn is_cancelled(self) -> bool {
        self.effects().any(|(_, effect)| matches!(effect, Effect::Cancelled))
    }

    pub fn is_added(self) -> bool {
        self.effects().any(|(_, effect)| matches!(effect, Effect::Added))
    }

    pub fn platform(self, call: usize) -> Option<&'a str> {
        self.effects().find_map(|effect| match effect {
            (at, Effect::Platform(platform)) if at == call => Some(&**platform),
            _ => None,
        })
    }

    /// Where it is turned short, and the trip that its vehicle joins there.
    pub fn turn(self) -> Option<(usize, Option<DatedTrip>)> {
        self.effects().find_map(|effect| match effect {
            (call, Effect::Ends(onto)) => {
                Some((call, onto.map(|it| DatedTrip { date: self.dated.date, ..it })))
            }
            _ => None,
        })
    }

    /// Where a vehicle that was turned short joins it.
    pub fn joined_at(self) -> Option<usize> {
        self.effects().find_map(|(call, effect)| matches!(effect, Effect::Begins).then_some(call))
    }

    /// Its first and last calls, which a short turn alters.
    pub fn ends(self) -> [usize; 2] {
        [self.joined_at().unwrap_or(0), self.turn().map_or(self.times.len() - 1, |(call, _)| call)]
    }

    pub fn diversions(self) -> impl Iterator<Item = &'a Diversion> {
        self.effects().filter_map(|(_, effect)| match effect {
            Effect::Diverted(diversion) => Some(diversion),
            _ => None,
        })
    }

    pub fn skips(self, call: usize) -> bool {
        !self.is_empty()
            && (self.effects().any(|(at, effect)| at == call && matches!(effect, Effect::Closed))
                || self.diversions().any(|it| it.bypassed.contains(&call))
                || self.turn().is_some_and(|(end, _)| call > end)
                || self.joined_at().is_some_and(|first| call < first))
    }

    /// A vehicle that joins a trip part way does so when it is `ready`, and not before the trip's time.
    pub(crate) fn join(
        self,
        mut trip: Arc<LiveTrip>,
        ready: UnixTime,
        timetable: &Timetable,
    ) -> Arc<LiveTrip> {
        let Some(call) = self.joined_at().filter(|&call| call >= trip.next_call) else {
            return trip;
        };
        let Some(predicted) = trip.call(call).map(|it| it.departure) else { return trip };
        let ready = if trip.stage == Stage::Upcoming { ready } else { predicted };
        let shift_secs = ready.max(timetable.schedule(self.dated).departure(call)) - predicted;
        let (joins, live) = (call - trip.first_call, Arc::make_mut(&mut trip));
        for (place, later) in live.calls[joins..].iter_mut().enumerate() {
            later.arrival =
                if place == 0 { later.arrival.min(ready) } else { later.arrival + shift_secs };
            later.departure = later.departure + shift_secs;
        }
        trip
    }

    /// A prediction, with the calls that will not be made marked so.
    pub(crate) fn mark(self, mut trip: Arc<LiveTrip>) -> Arc<LiveTrip> {
        let predicted = trip.first_call..trip.first_call + trip.calls.len();
        for call in predicted.filter(|&call| self.skips(call)) {
            let trip = Arc::make_mut(&mut trip);
            trip.calls[call - trip.first_call].skipped = true;
        }
        trip
    }
}
