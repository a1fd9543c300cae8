//! `/v2/vehiclepositions`: live trips in full, and one trip with its trail.

use jiff::tz::TimeZone;
use timepoint_engine::lifecycle::RunId;
use timepoint_engine::{Fix, LiveVehicle};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{Route, Schedule, UnixTime};

use super::json::{self, Encode, LocalTime, list, object};
use super::params::Params;
use super::{ApiError, Reply, Request, Scene, names};
use crate::workings::{Standing, Working};

const USUAL_ROWS: usize = 100;
const ROWS_LIMIT: usize = 10_000;
/// A client that asks for changes since longer ago than this gets everything.
const UPDATED_SINCE_SECS: i64 = 600;
/// A cancelled trip is listed from this long before its start until its end.
const CANCELLED_AHEAD_SECS: i64 = 6 * 3600;

/// A run's fixes so far.
pub type Trail = [(UnixTime, Fix)];

/// A working, a cancelled trip with no vehicle, or a vehicle that is not public.
#[derive(Clone, Copy)]
struct Entry<'a> {
    vehicle: Option<&'a LiveVehicle>,
    schedule: Option<Schedule<'a>>,
    working: Option<Working<'a>>,
    route_type: u16,
    state: &'static str,
}

/// With the time of the newest fix in it.
pub fn live_trips(
    scene: Scene<'_>,
    request: Request<'_>,
) -> Result<(Vec<u8>, Option<UnixTime>), ApiError> {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let (zone, (offset, limit)) =
        (params.zone(&timetable.zone)?, params.page(USUAL_ROWS, ROWS_LIMIT)?);
    let (route_id, line, number) = (
        params.text("routeId")?,
        params.text("routeShortName")?,
        params.parse::<u32>("cisTripNumber", "a number")?,
    );
    let since = params
        .time("updatedSince", &zone)?
        .filter(|&since| scene.now - since <= UPDATED_SINCE_SECS);
    let is_wanted = |entry: &Entry<'_>| {
        let (trip, route) = entry.schedule.map(|it| (it.trip, timetable.route_of(it.trip))).unzip();
        let own_line =
            route.map(|it| &*it.name).or(entry.vehicle.and_then(|it| it.line.as_deref()));
        route_id.is_none_or(|id| route.is_some_and(|it| *it.id == *id))
            && line.is_none_or(|line| own_line == Some(line))
            && number.is_none_or(|number| trip.and_then(|it| it.number) == Some(number))
            && since.is_none_or(|since| entry.vehicle.is_none_or(|it| it.timestamp >= since))
    };
    let entries: Vec<_> =
        entries(&params, scene)?.filter(is_wanted).skip(offset).take(limit).collect();
    let newest = entries.iter().filter_map(|entry| Some(entry.vehicle?.timestamp)).max();
    Ok((
        json::bytes(&json::collection(list(entries, |entry| feature(entry, None, &zone, scene)))),
        newest,
    ))
}

pub fn live_trip(scene: Scene<'_>, request: Request<'_>, trail: Option<&Trail>) -> Reply {
    let zone = Params::new(request.query).zone(&scene.timetable().zone)?;
    json::reply(&feature(find(scene, request)?, trail, &zone, scene))
}

/// Whether the request asks for a trail, and if so of which run, if the trip has one yet.
pub fn trail_wanted(
    scene: Scene<'_>,
    request: Request<'_>,
) -> Result<(bool, Option<RunId>), ApiError> {
    let is_wanted = Params::new(request.query).flag("includePositions")? == Some(true);
    Ok((
        is_wanted,
        if is_wanted {
            find(scene, request)?.working.and_then(|it| Some(it.run?.id))
        } else {
            None
        },
    ))
}

fn find<'a>(scene: Scene<'a>, request: Request<'_>) -> Result<Entry<'a>, ApiError> {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let with_others = params.flag("includeNotTracking")? == Some(true);
    let pattern = timetable.trip_or_copy(request.id).map(|(trip, _)| timetable.trips[trip].pattern);
    let live = pattern.into_iter().flat_map(|pattern| scene.snapshot.trips_of(pattern, scene.now));
    let live = live.filter(|trip| timetable.schedule(trip.dated).trip_id() == request.id);
    let leaders = live.filter_map(|trip| scene.snapshot.vehicle(trip.vehicle()?, scene.now));
    let mut entries = leaders
        .flat_map(|vehicle| workings(vehicle, with_others, scene))
        .chain(cancelled(with_others, scene));
    entries
        .find(|entry| entry.schedule.is_some_and(|it| it.trip_id() == request.id))
        .ok_or_else(|| ApiError::not_found("live trip"))
}

fn entries<'a>(
    params: &Params<'_>,
    scene: Scene<'a>,
) -> Result<impl Iterator<Item = Entry<'a>> + use<'a>, ApiError> {
    let (with_others, with_not_public) = (
        params.flag("includeNotTracking")? == Some(true),
        params.flag("includeNotPublic")? == Some(true),
    );
    let vehicles = scene.snapshot.vehicles(scene.now).flat_map(move |vehicle| {
        let route_type = with_not_public.then(|| scene.side.not_public.mode_of(vehicle)).flatten();
        let not_public = route_type.map(|route_type| Entry {
            vehicle: Some(vehicle),
            schedule: None,
            working: None,
            route_type,
            state: "not_public",
        });
        workings(vehicle, with_others, scene).chain(not_public)
    });
    Ok(vehicles.chain(cancelled(with_others, scene)))
}

fn workings<'a>(
    vehicle: &'a LiveVehicle,
    with_others: bool,
    scene: Scene<'a>,
) -> impl Iterator<Item = Entry<'a>> {
    let all = Working::all(vehicle, scene.snapshot).take(if with_others { usize::MAX } else { 1 });
    let wanted = all.filter(move |it| !it.is_cancelled && (with_others || is_tracking(it)));
    wanted.map(move |it| Entry {
        vehicle: Some(vehicle),
        schedule: Some(it.schedule),
        working: Some(it),
        route_type: it.route.route_type,
        state: names::state(&it),
    })
}

fn cancelled(is_wanted: bool, scene: Scene<'_>) -> impl Iterator<Item = Entry<'_>> {
    let soon = scene.now..=scene.now + CANCELLED_AHEAD_SECS;
    let trips = is_wanted.then(|| scene.snapshot.changes.cancelled(scene.timetable(), &soon));
    trips.into_iter().flatten().map(move |it| Entry {
        vehicle: None,
        schedule: Some(it),
        working: None,
        route_type: scene.timetable().route_of(it.trip).route_type,
        state: "canceled",
    })
}

fn is_tracking(working: &Working<'_>) -> bool {
    matches!(working.standing(), Standing::AtStop | Standing::OnRoute)
}

fn feature<'a>(
    entry: Entry<'a>,
    trail: Option<&'a Trail>,
    zone: &'a TimeZone,
    scene: Scene<'a>,
) -> impl Encode {
    let first_stop = entry.schedule.map(|it| it.pattern.first().position);
    let position = entry
        .vehicle
        .map(|it| it.fix.position)
        .or(first_stop)
        .unwrap_or(Position { latitude: 0.0, longitude: 0.0 });
    let trail = trail.map(|trail| {
        let points = list(trail, |&(time, fix)| {
            json::feature(fix.position, object! { bearing: fix.bearing.map(f64::round), origin_timestamp: LocalTime(time, zone), speed: kmh(fix), is_canceled: false })
        });
        object! { all_positions: json::collection(points) }
    });
    json::feature(
        position,
        object! { last_position: last_position(entry, zone, scene), trip: trip(entry, zone, scene), ..trail },
    )
}

fn last_position<'a>(entry: Entry<'a>, zone: &'a TimeZone, scene: Scene<'a>) -> impl Encode {
    let (working, timetable) = (entry.working, scene.timetable());
    let stop = |call: Option<usize>| {
        let at = entry.schedule.zip(call);
        object! {
            id: at.map(|(it, call)| &*timetable.stops[it.pattern.calls[call].stop].id),
            sequence: at.map(|(it, call)| it.pattern.calls[call].stop_sequence),
            arrival_time: at.map(|(it, call)| LocalTime(it.arrival(call), zone)),
            departure_time: at.map(|(it, call)| LocalTime(it.departure(call), zone)),
        }
    };
    let visited = working.and_then(|it| {
        Some((it.schedule, it.last_call()?, it.trip?.call(it.last_call()?)?, it.trip?.next_call))
    });
    object! {
        bearing: working.map_or(entry.vehicle.and_then(|it| it.fix.bearing), |it| it.bearing()).map(|bearing| bearing.round() as u16),
        delay: object! {
            actual: working.and_then(|it| it.delay_secs()),
            last_stop_arrival: visited.map(|(schedule, call, live, _)| live.arrival - schedule.arrival(call)),
            last_stop_departure: visited.filter(|&(_, call, _, next)| call < next).map(|(schedule, call, live, _)| live.departure - schedule.departure(call)),
        },
        is_canceled: entry.state == "canceled",
        last_stop: stop(working.and_then(|it| it.last_call())),
        next_stop: stop(working.and_then(|it| it.next_call())),
        origin_timestamp: LocalTime(entry.vehicle.map_or(scene.now, |it| it.timestamp), zone),
        shape_dist_traveled: working.and_then(|it| it.along_m()).map(|along_m| format!("{:.3}", along_m / 1000.0)),
        speed: entry.vehicle.and_then(|it| kmh(it.fix)),
        state_position: entry.state,
        tracking: working.is_some_and(|it| is_tracking(&it) || it.standing() == Standing::OffRoute),
    }
}

/// Golemio's schema allows few nulls here, so a number that a city does not have is 0.
fn trip<'a>(entry: Entry<'a>, zone: &'a TimeZone, scene: Scene<'a>) -> impl Encode {
    let timetable = scene.timetable();
    let (trip, route) = entry.schedule.map(|it| (it.trip, timetable.route_of(it.trip))).unzip();
    let known = entry.vehicle.and_then(|it| scene.snapshot.description(&it.id));
    let line = route
        .map(|it| &*it.name)
        .or(entry.vehicle.and_then(|it| it.line.as_deref()))
        .unwrap_or_default();
    let (origin_route, run_number) =
        entry.schedule.map_or((line, None), |it| names::run(it.dated, timetable));
    let planned = route.map_or("", |it| &it.operator);
    let licence =
        trip.and_then(|it| it.licence).or(route.and_then(|it| it.licences.first().copied()));
    let fleet_number = known
        .and_then(|it| it.label.as_deref()?.parse::<u64>().ok())
        .or_else(|| names::fleet_number(&entry.vehicle?.id).parse().ok());
    let (id, description_cs, description_en) = vehicle_type(entry.route_type, route);
    object! {
        agency_name: object! { real: known.and_then(|it| it.operator.as_deref()).unwrap_or(planned), scheduled: planned },
        cis: object! { line_id: licence.map(|it| it.to_string()), trip_number: trip.and_then(|it| it.number) },
        gtfs: object! {
            route_id: route.map_or("", |it| &it.id),
            route_short_name: line,
            route_type: entry.route_type,
            trip_id: entry.schedule.map(|it| it.trip_id()).unwrap_or_default(),
            trip_headsign: entry.working.and_then(|it| it.headsign(scene.snapshot)).or(trip.and_then(|it| it.headsign.as_deref())),
            trip_short_name: trip.and_then(|it| it.short_name.as_deref()),
        },
        origin_route_name: origin_route,
        sequence_id: run_number.unwrap_or(0),
        start_timestamp: LocalTime(entry.schedule.map_or(scene.now, |it| it.departure(0)), zone),
        vehicle_id: entry.vehicle.map(|it| &*it.id),
        vehicle_registration_number: fleet_number.unwrap_or(0),
        vehicle_type: object! { id: id, description_cs: description_cs, description_en: description_en },
        wheelchair_accessible: known.and_then(|it| it.wheelchair_accessible).or(trip.and_then(|it| it.wheelchair_accessible)) == Some(true),
        air_conditioned: known.and_then(|it| it.air_conditioned),
        usb_chargers: known.and_then(|it| it.has_chargers),
    }
}

/// The kinds of service as the MPV dispatch system numbers and names them.
fn vehicle_type(route_type: u16, route: Option<&Route>) -> (u8, &'static str, &'static str) {
    let (night, regional, substitute) =
        route.map_or((false, false, false), |it| (it.is_night, it.is_regional, it.is_substitute));
    match route_type {
        Route::METRO => (1, "metro", "metro"),
        Route::TRAM if substitute => (15, "náhradní tramvaj", "replacement tram"),
        Route::TRAM if night => (6, "noční tramvaj", "night tram"),
        Route::TRAM => (2, "tramvaj", "tram"),
        Route::BUS if substitute => (7, "náhradní doprava", "replacement"),
        Route::BUS if night && regional => (16, "noční regionální autobus", "night regional bus"),
        Route::BUS if night => (5, "noční autobus", "night bus"),
        Route::BUS if regional => (4, "regionální autobus", "regional bus"),
        Route::BUS => (3, "autobus", "bus"),
        Route::FUNICULAR => (8, "lanová dráha", "cableway"),
        Route::FERRY => (12, "loď", "boat"),
        Route::RAIL => (13, "vlak", "train"),
        Route::TROLLEYBUS => (18, "trolejbus", "trolleybus"),
        _ => (17, "ostatní", "other"),
    }
}

fn kmh(fix: Fix) -> Option<u16> {
    fix.speed_mps.map(|speed| (speed * 3.6).round() as u16)
}
