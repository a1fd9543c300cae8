//! Trips, and the times at a stop.

use timepoint_timetable::{ServiceTime, Stop, StopIdx, Timetable, Trip, TripIdx};

use super::stops::stop_feature;
use super::{date, page, route_object, service_object, shape_points};
use crate::departures::platforms;
use crate::golemio::json::{self, Encode, Members, code, km, list, object};
use crate::golemio::params::Params;
use crate::golemio::{ApiError, Reply, Request, Scene, board_reply};

const DIGITS: [&str; 4] = ["0", "1", "2", "3"];

pub fn trips(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let date = date(&params)?;
    let trips: Box<dyn Iterator<Item = TripIdx>> = match params.text("stopId")? {
        Some(id) => {
            let mut trips = list(
                timetable.stops.find(id).into_iter().flat_map(|stop| calls_at(stop, timetable)),
                |(_, trip, _)| trip,
            );
            trips.sort_unstable();
            trips.dedup();
            Box::new(trips.into_iter())
        }
        None => Box::new(timetable.trips.indices()),
    };
    let running = trips.filter(|&trip| {
        !timetable.trips[trip].is_retired && date.is_none_or(|date| timetable.runs_on(trip, date))
    });
    json::reply(&list(page(&params, running)?, |trip| {
        trip_object(&timetable.trips[trip], timetable)
    }))
}

pub fn trip(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let date = date(&params)?;
    let index = timetable
        .trips
        .find(request.id)
        .filter(|&trip| date.is_none_or(|date| timetable.runs_on(trip, date)));
    let trip = &timetable.trips[index.ok_or_else(|| ApiError::not_found("trip"))?];
    let includes = |name| Ok::<_, ApiError>(params.flag(name)? == Some(true));
    let (calls, with_stops) = (0..timetable.timings[trip.timing].len(), includes("includeStops")?);
    let own = trip_object(trip, timetable);
    let stop_times = (includes("includeStopTimes")? || with_stops)
        .then(|| object! { stop_times: list(calls, |call| stop_time_object(trip, trip.start, call, with_stops.then_some(stop_feature), timetable)) });
    let shape = trip.shape_id.as_deref().and_then(|id| timetable.shapes.find(id));
    let shapes = includes("includeShapes")?.then(|| object! { shapes: list(shape.into_iter().flat_map(|it| shape_points(it, timetable)), |it| it) });
    let service = includes("includeService")?
        .then(|| object! { service: service_object(timetable.services.id(trip.service), &timetable.services[trip.service]) });
    let route = includes("includeRoute")?
        .then(|| object! { route: route_object(timetable.route_of(trip)) });
    json::reply(&object! { ..own, ..stop_times, ..shapes, ..service, ..route })
}

/// In the order of departure. Each start of a frequency trip has a row.
pub fn stop_times(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let (date, with_stop) = (date(&params)?, params.flag("includeStop")? == Some(true));
    let time = |name| params.parse::<ServiceTime>(name, "a time such as 07:30:00");
    let period =
        time("from")?.unwrap_or(ServiceTime(0))..=time("to")?.unwrap_or(ServiceTime(i32::MAX));
    let stop = timetable.stops.find(request.id).ok_or_else(|| ApiError::not_found("stop"))?;
    let running = calls_at(stop, timetable)
        .filter(|&(_, trip, _)| date.is_none_or(|date| timetable.runs_on(trip, date)));
    let mut rows = list(running, |(start, trip, call)| {
        (
            ServiceTime(start.0 + timetable.timings[timetable.trips[trip].timing][call].departure),
            start,
            trip,
            call,
        )
    });
    rows.retain(|(departure, ..)| period.contains(departure));
    rows.sort_unstable();
    json::reply(&list(page(&params, rows)?, |(_, start, trip, call)| {
        stop_time_object(
            &timetable.trips[trip],
            start,
            call,
            with_stop.then_some(board_reply::stop),
            timetable,
        )
    }))
}

fn calls_at(
    stop: StopIdx,
    timetable: &Timetable,
) -> impl Iterator<Item = (ServiceTime, TripIdx, usize)> {
    let calls = platforms(stop, timetable).flat_map(|stop| &timetable.stops[stop].calls);
    calls.flat_map(|&(pattern, call)| {
        timetable.patterns[pattern].starts.iter().map(move |&(start, trip)| (start, trip, call))
    })
}

fn trip_object<'a>(trip: &'a Trip, timetable: &'a Timetable) -> impl Encode + Members {
    let direction = trip.direction.map(|direction| object! { direction_id: direction });
    object! {
        trip_id: &*trip.id,
        route_id: &*timetable.route_of(trip).id,
        service_id: timetable.services.id(trip.service),
        shape_id: trip.shape_id.as_deref().unwrap_or_default(),
        block_id: trip.block.map(|block| timetable.blocks.id(block)),
        trip_headsign: trip.headsign.as_deref().unwrap_or_default(),
        trip_short_name: trip.short_name.as_deref(),
        wheelchair_accessible: code(trip.wheelchair_accessible),
        bikes_allowed: code(trip.bikes_allowed),
        exceptional: u8::from(trip.is_exceptional),
        ..direction
    }
}

fn stop_time_object<'a, S: Encode>(
    trip: &'a Trip,
    start: ServiceTime,
    place: usize,
    show_stop: Option<impl FnOnce(&'a Stop, &'a Timetable) -> S>,
    timetable: &'a Timetable,
) -> impl Encode {
    let (call, times) =
        (&timetable.patterns[trip.pattern].calls[place], timetable.timings[trip.timing][place]);
    let own = &timetable.stops[call.stop];
    let stop = show_stop.map(|show| object! { stop: show(own, timetable) });
    object! {
        arrival_time: json::Shown(ServiceTime(start.0 + times.arrival)),
        departure_time: json::Shown(ServiceTime(start.0 + times.departure)),
        drop_off_type: DIGITS[usize::from(call.drop_off_type)],
        pickup_type: DIGITS[usize::from(call.pickup_type)],
        shape_dist_traveled: km(call.along_m),
        stop_headsign: call.headsign.as_deref().unwrap_or_default(),
        stop_id: &*own.id,
        stop_sequence: call.stop_sequence,
        trip_id: &*trip.id,
        ..stop
    }
}
