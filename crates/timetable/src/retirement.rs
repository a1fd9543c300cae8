//! Retired trips: copies from an earlier timetable, each kept for the one day that it still runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::geometry::Path;
use crate::{
    Call, CallTimes, Pattern, PatternIdx, Route, Service, ServiceDate, ServiceTime, Stop, StopIdx,
    Timetable, Trip, TripIdx,
};

/// All of a timetable's retired trips, in a form that another load of the same feed can take.
#[derive(Serialize, Deserialize)]
pub struct Retirees {
    patterns: Vec<(LoosePattern, Vec<(ServiceTime, TripIdx)>)>,
    trips: Vec<(LooseTrip, ServiceDate)>,
    latest_end: ServiceTime,
}

/// A pattern with all that it refers to.
#[derive(Serialize, Deserialize)]
pub(crate) struct LoosePattern {
    route: Route,
    /// Each with its stop, and the number of that stop's node.
    calls: Vec<(Call, Stop, u32)>,
    path: Arc<Path>,
    has_shape: bool,
    reach_secs: Box<[(i32, i32)]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LooseTrip {
    trip: Trip,
    service_id: Arc<str>,
    times: Box<[CallTimes]>,
}

impl Timetable {
    pub fn retirees(&self) -> Retirees {
        let mut trips: Vec<_> =
            self.retired.values().flatten().map(|&(date, trip)| (trip, date)).collect();
        trips.sort_unstable();
        // Their patterns were added last.
        let first = trips.iter().map(|&(trip, _)| self.trips[trip].pattern).min();
        let patterns = self.patterns.indices().filter(|&index| first.is_some_and(|it| index >= it));
        Retirees {
            patterns: patterns
                .map(|it| (self.loose_pattern(it), self.patterns[it].starts.clone()))
                .collect(),
            trips: trips.into_iter().map(|(trip, date)| (self.loose_trip(trip), date)).collect(),
            latest_end: self.latest_end,
        }
    }

    /// Each row gets the index that it had, since they are added in the same order.
    pub fn take_retirees(&mut self, retirees: Retirees) {
        for (pattern, starts) in retirees.patterns {
            let index = self.add_pattern(pattern);
            self.patterns[index].starts = starts;
        }
        for (loose, date) in retirees.trips {
            let pattern = loose.trip.pattern;
            self.add_retired(loose, pattern, date);
        }
        self.latest_end = retirees.latest_end;
    }

    pub(crate) fn loose_pattern(&self, index: PatternIdx) -> LoosePattern {
        let pattern = &self.patterns[index];
        let calls = pattern.calls.iter().map(|call| {
            let stop = &self.stops[call.stop];
            let alone =
                Stop { parent: None, children: Vec::new(), calls: Vec::new(), ..stop.clone() };
            (call.clone(), alone, self.nodes[stop.node].number)
        });
        LoosePattern {
            route: self.routes[pattern.route].clone(),
            calls: calls.collect(),
            path: pattern.path.clone(),
            has_shape: pattern.has_shape,
            reach_secs: pattern.reach_secs.clone(),
        }
    }

    pub(crate) fn loose_trip(&self, index: TripIdx) -> LooseTrip {
        let trip = self.trips[index].clone();
        let (service_id, times) =
            (self.services.id(trip.service).into(), self.timings[trip.timing].clone());
        LooseTrip { trip, service_id, times }
    }

    /// Its route and stops are this timetable's own, where it has them.
    pub(crate) fn add_pattern(&mut self, loose: LoosePattern) -> PatternIdx {
        let LoosePattern { route, calls, path, has_shape, reach_secs } = loose;
        let index = self.patterns.next_idx();
        let calls = calls.into_iter().enumerate().map(|(place, (call, stop, node_number))| {
            let stop = self.find_or_add_stop(stop, node_number);
            self.stops.rows_mut()[stop].calls.push((index, place));
            Call { stop, ..call }
        });
        let calls = calls.collect();
        let route = self
            .routes
            .find(&route.id)
            .unwrap_or_else(|| self.routes.push_unnamed(route.id.clone(), route));
        self.patterns.push(Pattern {
            route,
            calls,
            path,
            has_shape,
            starts: Vec::new(),
            reach_secs,
        })
    }

    pub(crate) fn add_retired(
        &mut self,
        loose: LooseTrip,
        pattern: PatternIdx,
        date: ServiceDate,
    ) -> TripIdx {
        let LooseTrip { mut trip, service_id, times } = loose;
        Arc::make_mut(&mut trip.details).duties.clear();
        let (id, that_day) =
            (trip.id.clone(), Service { weekly: None, exceptions: [(date, true)].into() });
        let trip = Trip {
            pattern,
            timing: self.timings.push(times),
            service: self.services.push_unnamed(service_id, that_day),
            block: None,
            is_retired: true,
            ..trip
        };
        let index = self.trips.push(id.clone(), trip);
        self.retired.entry(id).or_default().push((date, index));
        index
    }

    fn find_or_add_stop(&mut self, stop: Stop, node_number: u32) -> StopIdx {
        self.stops.find(&stop.id).unwrap_or_else(|| {
            let node = self.nodes.with_number(node_number);
            self.stops.push(stop.id.clone(), Stop { node, ..stop })
        })
    }
}
