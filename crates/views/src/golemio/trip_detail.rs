//! One vehicle by scope, `/v2/public/vehiclepositions/{id}`, and its twin from the timetable alone,
//! `/v2/public/gtfs/trips/{id}`.

use timepoint_timetable::{Call, Pattern, Timetable, Trip, UnixTime};

use super::json::{self, LocalTime, Members, km, list, object};
use super::params::Params;
use super::{ApiError, Reply, Request, Scene, names};
use crate::workings::Working;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Info,
    StopTimes,
    Shapes,
    Descriptor,
}

struct Scopes(Vec<Scope>);

impl Scopes {
    fn of(request: Request<'_>) -> Result<Self, ApiError> {
        let names = [
            ("info", Scope::Info),
            ("stop_times", Scope::StopTimes),
            ("shapes", Scope::Shapes),
            ("vehicle_descriptor", Scope::Descriptor),
        ];
        let scopes = Params::new(request.query).choices("scopes", &names)?;
        if scopes.is_empty() {
            Err(ApiError::bad_parameter("scopes", "is required"))
        } else {
            Ok(Self(scopes))
        }
    }

    fn part<T>(&self, scope: Scope, make: impl FnOnce() -> T) -> Option<T> {
        self.0.contains(&scope).then(make)
    }
}

/// The id may end in `;gtfsTripId=X`, which chooses among the vehicle's present and next trips.
pub fn vehicle_detail(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (scopes, timetable) = (Scopes::of(request)?, scene.timetable());
    let (id, trip_id) = request
        .id
        .split_once(";gtfsTripId=")
        .map_or((request.id, None), |(id, trip)| (id, Some(trip)));
    let vehicle = scene.snapshot.vehicle(id, scene.now).filter(|vehicle| vehicle.run.is_some());
    let working = vehicle.and_then(|vehicle| {
        Working::all(vehicle, scene.snapshot)
            .find(|it| trip_id.is_none_or(|id| id == it.schedule.trip_id()))
    });
    let working = working.ok_or_else(|| ApiError::not_found("vehicle"))?;
    let Working { vehicle, schedule, route, .. } = working;
    let info = scopes.part(Scope::Info, || {
        let (origin_route, run_number) = names::run(schedule.dated, timetable);
        object! {
            gtfs_trip_id: schedule.trip_id(),
            route_type: names::mode(route),
            route_short_name: &*route.name,
            shape_id: schedule.trip.shape_id.as_deref(),
            origin_route_name: origin_route,
            run_number: run_number,
            trip_headsign: working.headsign(scene.snapshot),
            geometry: json::point(vehicle.fix.position),
            shape_dist_traveled: working.along_m().map(km),
            bearing: working.bearing().map(|bearing| bearing.round() as u16),
            delay: working.delay_secs(),
            state_position: names::state(&working),
            last_stop_sequence: working.last_call().map(|call| schedule.pattern.calls[call].stop_sequence),
            origin_timestamp: LocalTime(vehicle.timestamp, &timetable.zone),
        }
    });
    let descriptor = scopes.part(Scope::Descriptor, || {
        let known = scene.snapshot.description(&vehicle.id);
        object! { vehicle_descriptor: object! {
            operator: known.and_then(|it| it.operator.as_deref()).unwrap_or(&route.operator),
            vehicle_type: known.and_then(|it| it.model.as_deref()),
            vehicle_registration_number: known.and_then(|it| it.label.as_deref()).unwrap_or(names::fleet_number(&vehicle.id)),
            is_wheelchair_accessible: known.and_then(|it| it.wheelchair_accessible).or(schedule.trip.wheelchair_accessible),
            is_air_conditioned: known.and_then(|it| it.air_conditioned),
            has_usb_chargers: known.and_then(|it| it.has_chargers),
        }}
    });
    let stop_times = scopes.part(Scope::StopTimes, || {
        // One offset serves the whole trip, as it does in the timetable.
        let clock = move |time: UnixTime| json::clock(time - schedule.day_origin());
        stop_times(schedule.pattern, timetable, move |call| {
            let live = working.live_call(call);
            object! {
                arrival_time: clock(schedule.arrival(call)),
                departure_time: clock(schedule.departure(call)),
                realtime_arrival_time: live.map(|it| clock(it.arrival)),
                realtime_departure_time: live.map(|it| clock(it.departure)),
            }
        })
    });
    let shape = scopes.part(Scope::Shapes, || shape(schedule.pattern));
    json::reply(&object! { ..info, ..descriptor, ..stop_times, ..shape })
}

pub fn trip_detail(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (scopes, timetable) = (Scopes::of(request)?, scene.timetable());
    let (trip, start) =
        timetable.trip_or_copy(request.id).ok_or_else(|| ApiError::not_found("trip"))?;
    let trip: &Trip = &timetable.trips[trip];
    let (pattern, route) = (&timetable.patterns[trip.pattern], timetable.route_of(trip));
    let info = scopes.part(Scope::Info, || {
        object! {
            gtfs_trip_id: request.id,
            route_type: names::mode(route),
            route_short_name: &*route.name,
            shape_id: trip.shape_id.as_deref(),
            origin_route_name: names::line_number(&route.id).unwrap_or(&route.name),
            run_number: timetable.first_duty_of(trip).map(|duty| duty.run_number),
            trip_headsign: trip.headsign.as_deref(),
        }
    });
    let descriptor = scopes.part(Scope::Descriptor, || object! { vehicle_descriptor: object! { is_wheelchair_accessible: trip.wheelchair_accessible } });
    let stop_times = scopes.part(Scope::StopTimes, || {
        stop_times(pattern, timetable, |call| {
            let (times, clock) = (timetable.timings[trip.timing][call], |secs: i32| {
                json::clock(i64::from(start.0 + secs))
            });
            object! { arrival_time: clock(times.arrival), departure_time: clock(times.departure) }
        })
    });
    let shape = scopes.part(Scope::Shapes, || shape(pattern));
    json::reply(&object! { ..info, ..descriptor, ..stop_times, ..shape })
}

fn shape(pattern: &Pattern) -> impl Members {
    let points = list(pattern.path.points(), |(position, along_m)| {
        json::feature(position, object! { shape_dist_traveled: km(along_m) })
    });
    object! { shapes: json::collection(points) }
}

/// A point at which nobody gets on or off is left out.
fn stop_times<'a, T: Members>(
    pattern: &'a Pattern,
    timetable: &'a Timetable,
    times_at: impl Fn(usize) -> T,
) -> impl Members {
    let served =
        pattern.calls.iter().enumerate().filter(|(_, call)| call.picks_up() || call.drops_off());
    let points = list(served, |(place, call): (usize, &Call)| {
        let (stop, times) = (&timetable.stops[call.stop], times_at(place));
        json::feature(
            call.position,
            object! {
                stop_name: &*stop.name,
                stop_sequence: call.stop_sequence,
                zone_id: stop.zone_id.as_deref(),
                is_wheelchair_accessible: stop.wheelchair_boarding,
                shape_dist_traveled: km(call.along_m),
                ..times
            },
        )
    });
    object! { stop_times: json::collection(points) }
}
