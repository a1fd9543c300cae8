//! A stop's departures by the timetable. Readers lay the vehicles over them.

use std::collections::BTreeMap;

use timepoint_timetable::StopIdx;

use super::{Json, Utc, route_type};
use crate::departures::{Departure, scheduled_departures};
use crate::golemio::Scene;
use crate::golemio::json::{self, list, object};

const PAST_SECS: i64 = 3 * 3600;
const AHEAD_SECS: i64 = 7 * 3600;

/// Each with its Unix time. A stop with none has an empty object, which tells it from an unknown stop.
pub fn at(stop: StopIdx, scene: Scene<'_>) -> Vec<(i64, Json)> {
    let period = scene.now - PAST_SECS..=scene.now + AHEAD_SECS;
    let rows = scheduled_departures(scene.snapshot, stop, &period);
    if rows.is_empty() {
        return vec![(scene.now.0, b"{}".into())];
    }
    list(rows, |it| (it.scheduled.departure.0, row(&it, scene)))
}

fn row(row: &Departure<'_>, scene: Scene<'_>) -> Json {
    let timetable = scene.timetable();
    let (route, call, trip) = (row.route(timetable), row.stop_call(), row.schedule.trip);
    let stop = &timetable.stops[row.stop];
    let feeders =
        timetable.feeders(row.schedule.dated).filter(|(it, _)| it.waiter_call == row.call);
    let connections = list(feeders, |(it, _)| {
        object! { from_trip_id: &*timetable.trips[it.feeder].id, max_wait_sec: it.max_wait_secs }
    });
    let flags =
        [("night", route.is_night), ("reg", route.is_regional), ("subst", route.is_substitute)];
    let flags: BTreeMap<_, _> =
        flags.into_iter().filter_map(|(name, is_set)| is_set.then_some((name, 1))).collect();
    let flags = (!flags.is_empty()).then_some(object! { flags: flags });
    json::bytes(&object! {
        stop_id: &*stop.id,
        departure_datetime: Utc::from(row.scheduled.departure),
        arrival_datetime: Utc::from(row.scheduled.arrival),
        route_short_name: &*route.name,
        route_type: route_type(route),
        trip_id: row.schedule.trip_id(),
        stop_sequence: call.stop_sequence,
        platform_code: stop.platform_code.as_deref(),
        trip_headsign: row.headsign(timetable),
        trip_headsign_icons: row.headsign_icons(),
        connections: (!connections.is_empty()).then_some(connections),
        wheelchair_accessible: json::code(trip.wheelchair_accessible),
        direction_id: trip.direction,
        ..flags
    })
}
