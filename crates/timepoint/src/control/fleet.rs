//! The fleet as staff see it: with the vehicles that have no trip, and with the reasons.

use serde_json::{Value, json};
use timepoint_engine::{LiveVehicle, Snapshot};

use crate::databus::iso;
use crate::http::{self, Call, Reply};

pub async fn list(call: Call) -> Reply {
    let (snapshot, now) = call.live()?.now();
    let vehicles: Vec<_> = match call.text("vehicle_id") {
        Some(id) => snapshot.vehicle(id, now).into_iter().collect(),
        None => snapshot.vehicles(now).collect(),
    };
    http::json(vehicles.into_iter().map(|it| vehicle(it, &snapshot)).collect::<Value>())
}

fn vehicle(vehicle: &LiveVehicle, snapshot: &Snapshot) -> Value {
    let (timetable, run) = (&*snapshot.timetable, vehicle.run);
    let schedule = run.map(|run| timetable.schedule(run.trip));
    json!({
        "vehicle_id": vehicle.id,
        "label": snapshot.description(&vehicle.id).and_then(|it| it.label.as_deref()).unwrap_or(&vehicle.id),
        "latitude": vehicle.fix.position.latitude,
        "longitude": vehicle.fix.position.longitude,
        "timestamp": iso(vehicle.timestamp.timestamp(), &timetable.zone),
        "run_id": run.map(|run| run.id),
        "state": run.map(|run| run.state.name()),
        "route_id": schedule.map(|it| it.pattern.route).or(vehicle.route).map(|it| &timetable.routes[it].id),
        "trip_id": schedule.map(|it| it.trip_id()),
        "delay_secs": run.and_then(|run| run.delay_secs),
        "operator_id": snapshot.driver_of(&vehicle.id),
        "reason_code": vehicle.grounds.name(),
        "reason": vehicle.grounds.explanation(),
    })
}
