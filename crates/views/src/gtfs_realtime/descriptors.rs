//! How both feeds name a trip, a vehicle and a stop.

use timepoint_timetable::{Call, Schedule, Timetable};

use super::proto::trip_descriptor::ScheduleRelationship;
use super::proto::{TripDescriptor, VehicleDescriptor};

pub fn trip(schedule: &Schedule<'_>, timetable: &Timetable) -> TripDescriptor {
    let relationship = if schedule.trip.keeps_headway() {
        ScheduleRelationship::Unscheduled
    } else {
        ScheduleRelationship::Scheduled
    };
    TripDescriptor {
        trip_id: Some((*schedule.trip.id).into()),
        route_id: Some((*timetable.routes[schedule.pattern.route].id).into()),
        direction_id: schedule.trip.direction.map(u32::from),
        start_date: Some(schedule.dated.date.to_string()),
        start_time: Some(schedule.dated.start.to_string()),
        schedule_relationship: Some(relationship.into()),
    }
}

pub fn vehicle(id: &str) -> VehicleDescriptor {
    VehicleDescriptor { id: Some(id.into()), label: Some(id.into()) }
}

/// A feed may not name a station, though some timetables call at one. The sequence still tells.
pub fn stop_id(call: &Call, timetable: &Timetable) -> Option<String> {
    let stop = &timetable.stops[call.stop];
    (stop.location_type == 0).then(|| (*stop.id).into())
}
