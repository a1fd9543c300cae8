//! Finds what each change means in a timetable. What the timetable does not know changes nothing.

use std::collections::BTreeSet;

use timepoint_timetable::{
    Call, DatedTrip, Pattern, PatternIdx, ServiceTime, StopIdx, Timetable, TripIdx,
};

use super::placed::{Changes, Diversion, Effect, Placed};
use super::{ChangeKind, ServiceChange, Trips};

impl Changes {
    pub fn new(changes: &[ServiceChange], timetable: &Timetable) -> Self {
        let mut placed = Self::default();
        for change in changes {
            if let Trips::One(..) = change.trips {
                let dates = change.dates.start().through(*change.dates.end());
                let trips: Vec<_> =
                    dates.filter_map(|date| change.trip_on(date, timetable)).collect();
                for days in trips.chunk_by(|a, b| (a.trip, a.start) == (b.trip, b.start)) {
                    let dates = days[0].date..=days[days.len() - 1].date;
                    placed.place_on_trip(
                        &ServiceChange { dates, ..change.clone() },
                        days[0],
                        timetable,
                    );
                }
            } else {
                placed.place_on_patterns(change, timetable);
            }
        }
        placed
    }

    fn place_on_patterns(&mut self, change: &ServiceChange, timetable: &Timetable) {
        let is_meant = |&pattern: &PatternIdx| match &change.trips {
            Trips::OfRoute(id) => *timetable.routes[timetable.patterns[pattern].route].id == **id,
            _ => true,
        };
        for pattern in patterns_at(&change.kind, timetable).into_iter().filter(is_meant) {
            for (call, effect) in self.effects(change, pattern, timetable) {
                self.by_pattern.entry(pattern).or_default().push(change.placed(None, call, effect));
            }
        }
    }

    fn place_on_trip(&mut self, change: &ServiceChange, dated: DatedTrip, timetable: &Timetable) {
        let pattern = timetable.trips[dated.trip].pattern;
        let each_day =
            || dated.date.through(*change.dates.end()).map(|date| DatedTrip { date, ..dated });
        let mut effects = self.effects(change, pattern, timetable);
        match &change.kind {
            ChangeKind::Add => self.added.entry(pattern).or_default().extend(each_day()),
            ChangeKind::Assign { vehicle_id } | ChangeKind::Release { vehicle_id } => {
                let orders = self.orders.entry(vehicle_id.clone()).or_default();
                let is_assigned = matches!(change.kind, ChangeKind::Assign { .. });
                for dated in each_day() {
                    orders.retain(|&(earlier, _)| earlier != dated);
                    orders.push((dated, is_assigned));
                }
            }
            ChangeKind::ShortTurn { onto_trip_id: Some(id), .. } => {
                if let Some((call, effect)) = effects.first_mut()
                    && let Some(onto) = timetable.trips.find(id)
                    && let Some(joins) =
                        timetable.joins_at(&timetable.patterns[pattern].calls[*call], onto)
                {
                    let start = start_to_join(dated, *call, onto, joins, timetable);
                    *effect = Effect::Ends(Some(DatedTrip { start, trip: onto, ..dated }));
                    let begins = change.placed(Some(start), joins, Effect::Begins);
                    self.by_trip.entry(onto).or_default().push(begins);
                }
            }
            _ => {}
        }
        for (call, effect) in effects {
            self.by_trip.entry(dated.trip).or_default().push(change.placed(
                Some(dated.start),
                call,
                effect,
            ));
        }
    }

    /// Each with the call that it happens at.
    fn effects(
        &mut self,
        change: &ServiceChange,
        index: PatternIdx,
        timetable: &Timetable,
    ) -> Vec<(usize, Effect)> {
        let calls = &timetable.patterns[index].calls;
        let at = |ids: &[String]| -> Vec<usize> {
            (0..calls.len())
                .filter(|&call| ids.iter().any(|id| is_at(&calls[call], id, timetable)))
                .collect()
        };
        let each = |calls: Vec<usize>, effect: Effect| {
            calls.into_iter().map(|call| (call, effect.clone())).collect()
        };
        match &change.kind {
            ChangeKind::Cancel => vec![(0, Effect::Cancelled)],
            ChangeKind::Add => vec![(0, Effect::Added)],
            ChangeKind::Platform { stop_id, platform } => {
                each(at(std::slice::from_ref(stop_id)), Effect::Platform(platform.clone()))
            }
            ChangeKind::Close { stop_ids } => each(at(stop_ids), Effect::Closed),
            ChangeKind::ShortTurn { .. } => {
                let end = change.turning_call(&timetable.patterns[index], timetable);
                end.map(|call| (call, Effect::Ends(None))).into_iter().collect()
            }
            ChangeKind::Detour { stop_ids, replacement_stop_ids, way } => {
                let bypassed = at(stop_ids);
                // A loop may pass the stops twice.
                let spans = bypassed.chunk_by(|a, b| a + 1 == *b).map(|span| {
                    let replacements =
                        replacements(replacement_stop_ids, stop_ids, span, calls, timetable);
                    self.note_replacements(index, &replacements);
                    let (first, last) = (span[0], span[span.len() - 1]);
                    let (change_id, way) = (change.id.clone(), way.as_slice().into());
                    let diversion =
                        Diversion { change_id, bypassed: first..=last, replacements, way };
                    (first, Effect::Diverted(diversion))
                });
                spans.collect()
            }
            ChangeKind::Assign { .. } | ChangeKind::Release { .. } => Vec::new(),
        }
    }

    fn note_replacements(&mut self, pattern: PatternIdx, replacements: &[(StopIdx, usize)]) {
        for &(stop, call) in replacements {
            let replaced = self.replaced.entry(stop).or_default();
            if !replaced.contains(&(pattern, call)) {
                replaced.push((pattern, call));
            }
        }
    }
}

/// Each replacement stands for the bypassed stop in the same place of its list, or else the last.
/// These are those whose stop is one of the calls in `span`, in the order of travel.
fn replacements(
    ids: &[String],
    bypassed_ids: &[String],
    span: &[usize],
    calls: &[Call],
    timetable: &Timetable,
) -> Vec<(StopIdx, usize)> {
    let paired = ids.iter().zip(bypassed_ids.iter().chain(bypassed_ids.last().into_iter().cycle()));
    let found = paired.filter_map(|(id, instead_of)| {
        let call = span.iter().find(|&&call| is_at(&calls[call], instead_of, timetable))?;
        Some((timetable.stops.find(id)?, *call))
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|&(_, call)| call);
    found
}

impl ServiceChange {
    /// Where a short turn ends a trip of this pattern.
    pub fn turning_call(&self, pattern: &Pattern, timetable: &Timetable) -> Option<usize> {
        let ChangeKind::ShortTurn { stop_id, stop_sequence, .. } = &self.kind else { return None };
        let calls = &pattern.calls;
        (0..calls.len() - 1).find(|&call| {
            is_at(&calls[call], stop_id, timetable)
                && stop_sequence.map_or(call > 0, |it| it == calls[call].stop_sequence)
        })
    }

    fn placed(&self, start: Option<ServiceTime>, call: usize, effect: Effect) -> Placed {
        Placed { dates: self.dates.clone(), hours: self.hours.clone(), start, call, effect }
    }
}

/// Of a trip that runs by frequency, the start that is due at `joins` nearest to the turn.
fn start_to_join(
    turned: DatedTrip,
    turn: usize,
    onto: TripIdx,
    joins: usize,
    timetable: &Timetable,
) -> ServiceTime {
    let leaves =
        |start| timetable.schedule(DatedTrip { start, trip: onto, ..turned }).departure(joins);
    let (ready, trip) = (timetable.schedule(turned).arrival(turn), &timetable.trips[onto]);
    trip.starts().min_by_key(|&start| (leaves(start) - ready).abs()).unwrap_or(trip.start)
}

/// A station stands for its platforms.
fn is_at(call: &Call, stop_id: &str, timetable: &Timetable) -> bool {
    let is_named = |stop: StopIdx| *timetable.stops[stop].id == *stop_id;
    is_named(call.stop) || timetable.stops[call.stop].parent.is_some_and(is_named)
}

fn patterns_at(kind: &ChangeKind, timetable: &Timetable) -> BTreeSet<PatternIdx> {
    let (ChangeKind::Close { stop_ids } | ChangeKind::Detour { stop_ids, .. }) = kind else {
        return [].into();
    };
    let stops = stop_ids.iter().filter_map(|id| timetable.stops.find(id));
    let family = stops.flat_map(|stop| timetable.with_children(stop));
    family.flat_map(|stop| &timetable.stops[stop].calls).map(|&(pattern, _)| pattern).collect()
}
