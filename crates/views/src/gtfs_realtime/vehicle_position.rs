//! One vehicle's entity.

use timepoint_engine::{LiveVehicle, OccupancyStatus, StopStatus};
use timepoint_timetable::Timetable;

use super::descriptors;
use super::proto::vehicle_position::{self as spec, VehicleStopStatus};
use super::proto::{FeedEntity, Position, VehiclePosition};

/// A vehicle with no run is not riders' business.
pub fn entity(vehicle: &LiveVehicle, timetable: &Timetable) -> Option<FeedEntity> {
    let run = vehicle.run?;
    let schedule = timetable.schedule(run.trip);
    let call = &schedule.pattern.calls[run.call];
    let status = match run.status {
        StopStatus::IncomingAt => VehicleStopStatus::IncomingAt,
        StopStatus::StoppedAt => VehicleStopStatus::StoppedAt,
        StopStatus::InTransitTo => VehicleStopStatus::InTransitTo,
    };
    let occupancy_status = vehicle.occupancy.map(|occupancy| match occupancy.status() {
        OccupancyStatus::NoDataAvailable => spec::OccupancyStatus::NoDataAvailable,
        OccupancyStatus::ManySeatsAvailable => spec::OccupancyStatus::ManySeatsAvailable,
        OccupancyStatus::FewSeatsAvailable => spec::OccupancyStatus::FewSeatsAvailable,
        OccupancyStatus::StandingRoomOnly => spec::OccupancyStatus::StandingRoomOnly,
        OccupancyStatus::Full => spec::OccupancyStatus::Full,
    });
    let position = VehiclePosition {
        trip: Some(descriptors::trip(&schedule, timetable)),
        vehicle: Some(descriptors::vehicle(&vehicle.id)),
        position: Some(Position {
            latitude: vehicle.fix.position.latitude as f32,
            longitude: vehicle.fix.position.longitude as f32,
            bearing: vehicle.fix.bearing.map(|bearing| bearing as f32),
            speed: vehicle.fix.speed_mps.map(|speed| speed as f32),
            odometer: vehicle.fix.odometer_m,
        }),
        timestamp: Some(vehicle.timestamp.0 as u64),
        current_stop_sequence: Some(call.stop_sequence),
        stop_id: descriptors::stop_id(call, timetable),
        current_status: Some(status.into()),
        occupancy_status: occupancy_status.map(i32::from),
        occupancy_percentage: vehicle.occupancy.and_then(|occupancy| occupancy.percentage),
    };
    Some(FeedEntity { id: (*vehicle.id).into(), vehicle: Some(position), ..FeedEntity::default() })
}
