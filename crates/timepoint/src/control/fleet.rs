//! The fleet as staff see it: with the vehicles that have no trip, and with the reasons.

use std::borrow::Cow;

use serde::Serialize;
use timepoint_engine::lifecycle::RunId;
use timepoint_engine::{LiveVehicle, Snapshot};

use crate::databus::iso;
use crate::http::{self, Call, Reply};

#[derive(Serialize)]
struct Vehicle<'a> {
    #[serde(rename = "vehicle_id")]
    id: &'a str,
    label: &'a str,
    latitude: f64,
    longitude: f64,
    timestamp: String,
    run_id: Option<RunId>,
    state: Option<&'a str>,
    route_id: Option<&'a str>,
    trip_id: Option<Cow<'a, str>>,
    delay_secs: Option<i64>,
    operator_id: Option<&'a str>,
    reason_code: &'a str,
    reason: &'a str,
}

pub async fn list(call: Call) -> Reply {
    let (snapshot, now) = call.live()?.now();
    let vehicles: Vec<_> = match call.text("vehicle_id") {
        Some(id) => snapshot.vehicle(id, now).into_iter().collect(),
        None => snapshot.vehicles(now).collect(),
    };
    http::json(vehicles.into_iter().map(|it| vehicle(it, &snapshot)).collect::<Vec<_>>())
}

fn vehicle<'a>(vehicle: &'a LiveVehicle, snapshot: &'a Snapshot) -> Vehicle<'a> {
    let (timetable, run) = (&*snapshot.timetable, vehicle.run);
    let schedule = run.map(|run| timetable.schedule(run.trip));
    Vehicle {
        id: &vehicle.id,
        label: snapshot
            .description(&vehicle.id)
            .and_then(|it| it.label.as_deref())
            .unwrap_or(&vehicle.id),
        latitude: vehicle.fix.position.latitude,
        longitude: vehicle.fix.position.longitude,
        timestamp: iso(vehicle.timestamp.timestamp(), &timetable.zone),
        run_id: run.map(|run| run.id),
        state: run.map(|run| run.state.name()),
        route_id: schedule
            .map(|it| it.pattern.route)
            .or(vehicle.route)
            .map(|it| &*timetable.routes[it].id),
        trip_id: schedule.map(|it| it.trip_id()),
        delay_secs: run.and_then(|run| run.delay_secs),
        operator_id: snapshot.driver_of(&vehicle.id),
        reason_code: vehicle.grounds.name(),
        reason: vehicle.grounds.explanation(),
    }
}
