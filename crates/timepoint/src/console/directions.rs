//! A route's stops in the order of travel: one list for each direction, with its branches let in.

use std::cmp::Reverse;

use indexmap::IndexSet;
use serde_json::json;
use timepoint_timetable::{Pattern, Stop, Timetable};

use crate::http::{self, Call, Reply};

struct Direction<'a> {
    id: Option<u8>,
    /// The most usual first.
    headsigns: IndexSet<&'a str>,
    stops: Vec<&'a Stop>,
}

pub async fn list(call: Call) -> Reply {
    let snapshot = call.live()?.snapshot();
    let timetable = &*snapshot.timetable;
    let route = super::named_route(&call, timetable)?;
    let patterns = timetable.patterns.iter().filter(|it| it.route == route).collect();
    let rows = directions(patterns, timetable).into_iter().map(|direction| {
        let stop_ids: Vec<_> = direction.stops.iter().map(|stop| &stop.id).collect();
        json!({"headsigns": Vec::from_iter(direction.headsigns), "stop_ids": stop_ids})
    });
    http::json(rows.collect::<Vec<_>>())
}

/// The pattern with the most trips sets each direction's order.
fn directions<'a>(mut patterns: Vec<&Pattern>, timetable: &'a Timetable) -> Vec<Direction<'a>> {
    patterns.sort_by_key(|pattern| Reverse(pattern.starts.len()));
    let mut directions: Vec<Direction<'_>> = Vec::new();
    for pattern in patterns {
        let Some(&(_, trip)) = pattern.starts.first() else { continue };
        let trip = &timetable.trips[trip];
        let (id, headsign) = (trip.direction, timetable.headsign(trip));
        let stops =
            pattern.calls.iter().map(|call| timetable.stops[call.stop].parent.unwrap_or(call.stop));
        let stops: Vec<_> = stops.map(|stop| &timetable.stops[stop]).collect();
        match directions.iter_mut().find(|it| it.id == id && it.runs_along(&stops)) {
            Some(direction) => {
                direction.headsigns.insert(headsign);
                direction.let_in(&stops);
            }
            None => directions.push(Direction { id, headsigns: [headsign].into(), stops }),
        }
    }
    directions.sort_by_key(|direction| direction.id);
    directions
}

impl<'a> Direction<'a> {
    /// Whether these stops mostly come in its order. Many feeds have no `direction_id` to say so.
    fn runs_along(&self, stops: &[&Stop]) -> bool {
        let places: Vec<_> = stops.iter().filter_map(|stop| self.find(stop, 0)).collect();
        places.array_windows().map(|[one, next]| next.cmp(one) as i32).sum::<i32>() > 0
    }

    /// Each stop that it lacks goes after the one that it follows.
    fn let_in(&mut self, stops: &[&'a Stop]) {
        let mut next = 0;
        for &stop in stops {
            if let Some(place) = self.find(stop, next) {
                next = place + 1;
            } else if self.find(stop, 0).is_none() {
                self.stops.insert(next, stop);
                next += 1;
            }
        }
    }

    /// Another bay or kerb of the same place counts as the stop.
    fn find(&self, stop: &Stop, from: usize) -> Option<usize> {
        (from..self.stops.len()).find(|&place| self.stops[place].node == stop.node)
    }
}
