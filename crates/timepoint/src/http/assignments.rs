//! Tells dispatchers why each vehicle has the trip that it has.

use serde_json::json;

use super::{Call, Reply};

pub async fn list(call: Call) -> Reply {
    let (snapshot, now) = call.live()?.now();
    let timetable = &snapshot.timetable;
    let rows = snapshot.vehicles(now).map(|vehicle| {
        let trip = vehicle.run.map(|run| timetable.schedule(run.trip));
        let route = trip.map(|trip| trip.pattern.route).or(vehicle.route);
        json!({
            "vehicle_id": vehicle.id,
            "run_id": vehicle.run.map(|run| run.id.0.to_string()),
            "route_id": route.map(|route| &timetable.routes[route].id),
            "trip_id": trip.map(|trip| &trip.trip.id),
            "start_date": trip.map(|trip| trip.dated.date.to_string()),
            "start_time": trip.map(|trip| trip.dated.start.to_string()),
            "reason": vehicle.grounds.name(),
            "explanation": vehicle.grounds.explanation(),
        })
    });
    super::json(rows.collect::<Vec<_>>())
}
