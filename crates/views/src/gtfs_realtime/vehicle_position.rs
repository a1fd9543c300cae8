//! One vehicle's entity.

use timepoint_engine::{LiveVehicle, Snapshot};

use super::descriptors;
use super::proto::vehicle_position::{CongestionLevel, OccupancyStatus, VehicleStopStatus};
use super::proto::{FeedEntity, Position, VehiclePosition};

/// A vehicle with neither a run nor a route is not riders' business.
pub fn entity(vehicle: &LiveVehicle, snapshot: &Snapshot) -> Option<FeedEntity> {
    let timetable = &*snapshot.timetable;
    let (trip, call) = match vehicle.run {
        Some(run) if snapshot.is_cancelled(run.trip) => return None,
        Some(run) => {
            let schedule = timetable.schedule(run.trip);
            let call = (!schedule.trip.is_retired).then(|| &schedule.pattern.calls[run.call]);
            (descriptors::trip(&schedule, timetable), call)
        }
        None => (descriptors::route(vehicle.route?, timetable), None),
    };
    let status = vehicle.run.and_then(|run| VehicleStopStatus::from_str_name(run.status.name()));
    let occupancy_status =
        vehicle.occupancy.and_then(|it| OccupancyStatus::from_str_name(it.status().name()));
    let congestion =
        vehicle.run.and_then(|run| CongestionLevel::from_str_name(run.congestion?.name()));
    let position = VehiclePosition {
        trip: Some(trip).filter(|trip| trip.route_id.is_some()),
        vehicle: Some(descriptors::vehicle(&vehicle.id, snapshot)),
        position: Some(Position {
            latitude: vehicle.fix.position.latitude as f32,
            longitude: vehicle.fix.position.longitude as f32,
            bearing: vehicle.fix.bearing.map(|bearing| bearing as f32),
            speed: vehicle.fix.speed_mps.map(|speed| speed as f32),
            odometer: vehicle.fix.odometer_m,
        }),
        timestamp: Some(vehicle.timestamp.0 as u64),
        current_stop_sequence: call.map(|call| call.stop_sequence),
        stop_id: call.and_then(|call| descriptors::stop_id(call, timetable)),
        current_status: call.and(status).map(i32::from),
        congestion_level: congestion.map(i32::from),
        occupancy_status: occupancy_status.map(i32::from),
        occupancy_percentage: vehicle.occupancy.and_then(|occupancy| occupancy.percentage),
    };
    Some(FeedEntity { id: (*vehicle.id).into(), vehicle: Some(position), ..FeedEntity::default() })
}
