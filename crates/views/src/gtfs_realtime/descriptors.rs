//! How both feeds name a trip, a vehicle and a stop.

use timepoint_engine::Snapshot;
use timepoint_timetable::{Call, RouteIdx, Schedule, Timetable};

use super::proto::trip_descriptor::ScheduleRelationship;
use super::proto::vehicle_descriptor::WheelchairAccessible;
use super::proto::{OvapiVehicleDescriptor, TripDescriptor, VehicleDescriptor};

/// A feed may name only what its timetable has, which of a retired trip is at most the route.
pub fn trip(schedule: &Schedule<'_>, timetable: &Timetable) -> TripDescriptor {
    let route_id = &*timetable.routes[schedule.pattern.route].id;
    if schedule.trip.is_retired {
        return route(schedule.pattern.route, timetable);
    }
    let relationship = if schedule.is_copy() {
        ScheduleRelationship::Duplicated
    } else if schedule.trip.keeps_headway() {
        ScheduleRelationship::Unscheduled
    } else {
        ScheduleRelationship::Scheduled
    };
    TripDescriptor {
        trip_id: Some(schedule.trip_id().into()),
        route_id: Some(route_id.into()),
        direction_id: schedule.trip.direction.map(u32::from),
        start_date: Some(schedule.dated.date.to_string()),
        start_time: Some(schedule.dated.start.to_string()),
        schedule_relationship: Some(relationship.into()),
    }
}

/// A route with no trip. One that is left over from an earlier timetable is not named.
pub fn route(route: RouteIdx, timetable: &Timetable) -> TripDescriptor {
    let id = &*timetable.routes[route].id;
    TripDescriptor {
        route_id: timetable.routes.find(id).map(|_| id.into()),
        ..TripDescriptor::default()
    }
}

pub fn vehicle(id: &str, snapshot: &Snapshot) -> VehicleDescriptor {
    let Some(known) = snapshot.description(id) else {
        return VehicleDescriptor {
            id: Some(id.into()),
            label: Some(id.into()),
            ..VehicleDescriptor::default()
        };
    };
    let wheelchair = known.wheelchair_accessible.map(|is_accessible| {
        if is_accessible {
            WheelchairAccessible::WheelchairAccessible
        } else {
            WheelchairAccessible::WheelchairInaccessible
        }
    });
    let equipment = known.air_conditioned.or(known.has_chargers).map(|_| {
        serde_json::json!({"airConditioned": known.air_conditioned, "usbChargers": known.has_chargers}).to_string()
    });
    let ovapi = OvapiVehicleDescriptor {
        wheelchair_accessible: known.wheelchair_accessible,
        vehicle_type: equipment,
    };
    VehicleDescriptor {
        id: Some(id.into()),
        label: Some(known.label.as_deref().unwrap_or(id).into()),
        license_plate: known.license_plate.clone(),
        wheelchair_accessible: wheelchair.map(i32::from),
        ovapi: (ovapi != OvapiVehicleDescriptor::default()).then_some(ovapi),
    }
}

/// A feed may not name a station, though some timetables call at one. The sequence still tells.
pub fn stop_id(call: &Call, timetable: &Timetable) -> Option<String> {
    let stop = &timetable.stops[call.stop];
    (stop.location_type == 0).then(|| (*stop.id).into())
}
