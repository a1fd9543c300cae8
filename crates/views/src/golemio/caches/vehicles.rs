//! What is live: each working, its times at its stops, and the cancelled trips.

use timepoint_engine::Description;
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{Route, Schedule};

use super::{Json, Utc, duties, route_type};
use crate::golemio::json::{self, Shown, km, list, object};
use crate::golemio::map::LATITUDE_LIMIT;
use crate::golemio::{Scene, names};
use crate::workings::Working;

/// The caches know a trip by its id alone, so a cancellation is there only while that means one day.
const CANCELLED_WITHIN_SECS: i64 = 7 * 3600;

/// Every vehicle on its run's trip, and the leading one on each later trip.
pub fn workings(scene: Scene<'_>) -> Vec<Working<'_>> {
    let vehicles = scene.snapshot.vehicles(scene.now).filter(|vehicle| vehicle.run.is_some());
    let all = vehicles.flat_map(|vehicle| Working::all(vehicle, scene.snapshot));
    all.filter(|it| !it.is_cancelled && (it.run.is_some() || it.leads(scene.snapshot))).collect()
}

/// One lap of a frequency trip is left out, since its id would cancel every lap.
pub fn cancelled(scene: Scene<'_>) -> Vec<Schedule<'_>> {
    let around = scene.now - CANCELLED_WITHIN_SECS..=scene.now + CANCELLED_WITHIN_SECS;
    let mut trips = scene.snapshot.changes.cancelled(scene.timetable(), &around);
    trips.retain(|it| it.trip.frequencies.is_empty());
    trips
}

/// Where it is on the map, which has no later trips and no poles.
pub fn map_position(working: &Working<'_>) -> Option<Position> {
    let position = working.run.map(|_| working.vehicle.fix.position)?;
    (position.latitude.abs() <= LATITUDE_LIMIT).then_some(position)
}

pub fn working(working: &Working<'_>, scene: Scene<'_>) -> Json {
    entry(&working.schedule, Some(working), scene)
}

/// It has no vehicle, and stands at its first stop.
pub fn cancellation(schedule: &Schedule<'_>, scene: Scene<'_>) -> Json {
    entry(schedule, None, scene)
}

fn entry(schedule: &Schedule<'_>, working: Option<&Working<'_>>, scene: Scene<'_>) -> Json {
    let (timetable, trip, vehicle) =
        (scene.timetable(), schedule.trip, working.map(|it| it.vehicle));
    let (route, known) =
        (timetable.route_of(trip), vehicle.and_then(|it| scene.snapshot.description(&it.id)));
    let position = vehicle.map_or(schedule.pattern.first().position, |it| it.fix.position);
    let (origin_route, run_number) = names::run(schedule.dated, timetable);
    json::bytes(&object! {
        gtfs_trip_id: schedule.trip_id(),
        route_type: route_type(route),
        gtfs_route_short_name: &*route.name,
        lat: position.latitude,
        lng: position.longitude,
        bearing: working.and_then(Working::bearing).map(|bearing| bearing.round() as u16),
        delay: working.and_then(Working::delay_secs),
        state_position: working.map_or(names::CANCELLED, names::state),
        vehicle_id: vehicle.map_or("", |it| &it.id),
        detailed_info: object! {
            is_wheelchair_accessible: known.and_then(|it| it.wheelchair_accessible).or(trip.wheelchair_accessible),
            origin_route_name: origin_route,
            shape_id: trip.shape_id.as_deref(),
            trip_number: trip.number,
            run_number: run_number,
            trip_headsign: working.and_then(|it| it.headsign(scene.snapshot)).or(trip.headsign.as_deref()),
            direction_id: trip.direction.unwrap_or(0),
            shape_dist_traveled: working.and_then(Working::along_m).map(km),
            last_stop_sequence: working.and_then(Working::last_call).map(|call| schedule.pattern.calls[call].stop_sequence),
            origin_timestamp: Utc::from(vehicle.map_or(scene.now, |it| it.timestamp)),
            registration_number: vehicle.and_then(|it| registration_number(&it.id, known)),
            operator: known.and_then(|it| it.operator.as_deref()).unwrap_or(&route.operator),
        },
    })
}

pub fn stop_times(working: &Working<'_>, scene: Scene<'_>) -> Json {
    let schedule = &working.schedule;
    json::bytes(&list(schedule.pattern.calls.iter().enumerate(), |(place, call)| {
        let (stop, live) = (&scene.timetable().stops[call.stop], working.live_call(place));
        object! {
            sequence: call.stop_sequence,
            arr_delay: live.map(|it| it.arrival - schedule.arrival(place)),
            dep_delay: live.map(|it| it.departure - schedule.departure(place)),
            cis_stop_platform_code: scene.snapshot.live_platform(schedule.dated, place),
            platform_code: stop.platform_code.as_deref(),
            stop_id: &*stop.id,
            stop_name: &*stop.name,
        }
    }))
}

/// A regional bus's unit, and its trip's numbers. Such a bus is known by its unit, not its fleet number.
pub fn regional_bus<'a>(working: &Working<'a>, scene: Scene<'_>) -> Option<(&'a str, Json)> {
    let (trip, id) = (working.schedule.trip, &*working.vehicle.id);
    let (licence, number) = (duties::licences(trip, scene.timetable()).first()?, trip.number?);
    let (unit, known) = (names::fleet_number(id), scene.snapshot.description(id));
    let is_regional = working.run.is_some()
        && working.route.route_type == Route::BUS
        && known.and_then(|it| it.label.as_deref()) != Some(unit);
    let numbers = object! {
        cis_line_id: Shown(licence),
        cis_trip_number: number,
        registration_number: registration_number(id, known),
    };
    is_regional.then(|| (unit, json::bytes(&numbers)))
}

fn registration_number(vehicle_id: &str, known: Option<&Description>) -> Option<u32> {
    known.and_then(|it| it.label.as_deref()).unwrap_or(names::fleet_number(vehicle_id)).parse().ok()
}
