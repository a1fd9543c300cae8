//! The three questions by which a driver narrows the timetable down to a trip.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::StatusCode;

use serde_json::json;

use timepoint_timetable::{ServiceTime, Timetable, Trip};

use super::lists;
use crate::http::{Call, Failure, Reply};
use crate::server::Question;

pub async fn services(call: Call) -> Reply {
    let live = call.live()?;
    let (date, snapshot) = (call.parse("date")?.unwrap_or_else(|| live.today()), live.snapshot());
    let running = snapshot.timetable.services.named().filter(|(_, service)| service.runs_on(date));
    let mut running: Vec<_> = running.map(|(id, _)| id).collect();
    running.sort_unstable();
    lists::array(&running, |id| json!({ "service_id": id }))
}

/// Trips with no shape stand under an empty id.
pub async fn shapes(call: Call) -> Reply {
    let snapshot = call.live()?.snapshot();
    let timetable = &*snapshot.timetable;
    let by_shape: BTreeMap<_, _> =
        trips_of(call.text("route_id"), timetable).map(|trip| (shape_id(trip), trip)).collect();
    lists::array(&Vec::from_iter(by_shape), |&(id, trip)| {
        let pattern = &timetable.patterns[trip.pattern];
        let [from, to] =
            [pattern.first(), pattern.last()].map(|call| &*timetable.stops[call.stop].name);
        let name = timetable.headsign(trip);
        json!({"shape_id": id, "shape_name": name, "shape_desc": null, "shape_from": from, "shape_to": to})
    })
}

pub async fn trips(call: Call) -> Reply {
    let (Some(route_id), Some(service_id), Some(shape)) =
        (call.text("route_id"), call.text("service_id"), call.given("shape_id"))
    else {
        let error = "Todos los parámetros route_id, service_id, shape_id son requeridos";
        return Err(Failure::json(StatusCode::BAD_REQUEST, json!({ "error": error })));
    };
    let (snapshot, today) = (call.live()?.snapshot(), call.live()?.today());
    let states: BTreeMap<String, String> =
        call.ask(Question::TripStates(route_id.into(), today)).await?;
    let timetable = &*snapshot.timetable;
    let service = timetable.services.find(service_id);
    let trips = trips_of(Some(route_id), timetable)
        .filter(|trip| Some(trip.service) == service && shape_id(trip) == shape);
    let leaves = |trip: &Trip| {
        ServiceTime(
            trip.starts().next().unwrap_or(trip.start).0
                + timetable.timings[trip.timing][0].departure,
        )
    };
    let mut trips: Vec<_> = trips.collect();
    trips.sort_by_key(|trip| leaves(trip));
    lists::array(&trips, |trip| {
        json!({
            "trip_id": *trip.id,
            "trip_time": leaves(trip).to_string(),
            "run_lifecycle_state": states.get(&*trip.id).map_or("UNKNOWN", String::as_str),
            "direction_id": trip.direction,
            "trip_headsign": trip.headsign.as_deref(),
        })
    })
}

fn trips_of<'a>(
    route_id: Option<&str>,
    timetable: &'a Timetable,
) -> impl Iterator<Item = &'a Trip> + use<'a> {
    let route = route_id.and_then(|id| timetable.routes.find(id));
    let patterns = timetable.patterns.iter().filter(|pattern| Some(pattern.route) == route);
    let trips: BTreeSet<_> =
        patterns.flat_map(|pattern| &pattern.starts).map(|&(_, trip)| trip).collect();
    trips.into_iter().map(|trip| &timetable.trips[trip]).filter(|trip| !trip.is_retired)
}

fn shape_id(trip: &Trip) -> &str {
    trip.shape_id.as_deref().unwrap_or_default()
}
