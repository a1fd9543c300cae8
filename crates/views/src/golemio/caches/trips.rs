//! A trip as the timetable has it: its stops alone, or its times and its path.

use std::collections::BTreeSet;

use timepoint_timetable::{Schedule, ServiceTime, Timetable, TripIdx, UnixTime};

use super::Json;
use crate::golemio::Scene;
use crate::golemio::json::{self, Encode, Shown, km, list, object};

const PAST_SECS: i64 = 3600;
const AHEAD_SECS: i64 = 2 * 3600;
/// Golemio's own spacing.
const ANCHOR_EVERY_M: f64 = 100.0;

/// Those that ran in the last hour, or will in the next two.
pub fn current(scene: Scene<'_>) -> BTreeSet<TripIdx> {
    let (timetable, from, to) = (scene.timetable(), scene.now - PAST_SECS, scene.now + AHEAD_SECS);
    let mut trips = BTreeSet::new();
    for day in timetable.days_during(&(from..=to)) {
        let begun =
            timetable.patterns.iter().flat_map(|it| timetable.starting(it, day, day.1..=to));
        trips.extend(begun.filter(|it| it.end() >= from).map(|it| it.dated.trip));
    }
    trips
}

/// The added trips of the same hours, each with the trip that it copies.
pub fn added(scene: Scene<'_>) -> Vec<(String, TripIdx)> {
    let period = scene.now - PAST_SECS..=scene.now + AHEAD_SECS;
    let named = scene.snapshot.changes.named_trips(scene.timetable(), &period).into_iter();
    named.filter(Schedule::is_copy).map(|it| (it.trip_id().into(), it.dated.trip)).collect()
}

pub fn stops(trip: TripIdx, timetable: &Timetable) -> Json {
    let stops = list(&timetable.patterns[timetable.trips[trip].pattern].calls, |call| {
        let stop = &timetable.stops[call.stop];
        [&*stop.id, &*stop.name]
    });
    json::bytes(&object! { stops: stops })
}

/// The top-level properties of what Golemio computes a delay from.
pub fn delay_computation(
    schedule: &Schedule<'_>,
    timetable: &Timetable,
) -> [(&'static str, Json); 4] {
    let shape = list(schedule.pattern.path.points(), |(position, along_m)| {
        object! { dist: km(along_m), coords: [position.longitude, position.latitude] }
    });
    [
        ("trip_id", json::bytes(&schedule.trip_id())),
        ("stop_times", json::bytes(&stop_times(schedule, timetable))),
        ("shapes_anchor_points", json::bytes(&anchors(schedule))),
        ("shapes", json::bytes(&shape)),
    ]
}

fn stop_times<'a>(schedule: &'a Schedule<'_>, timetable: &'a Timetable) -> impl Encode {
    let of_day = |time: UnixTime| ServiceTime((time - schedule.day_origin()) as i32);
    list(schedule.pattern.calls.iter().enumerate(), |(place, call)| {
        let stop = &timetable.stops[call.stop];
        let [arrival, departure] = [schedule.arrival(place), schedule.departure(place)].map(of_day);
        object! {
            arrival_time: Shown(arrival),
            departure_time: Shown(departure),
            shape_dist_traveled: km(call.along_m),
            stop_headsign: call.headsign.as_deref(),
            stop_id: &*stop.id,
            stop_sequence: call.stop_sequence,
            arrival_time_seconds: arrival.0,
            departure_time_seconds: departure.0,
            is_no_stop_waypoint: !call.picks_up() && !call.drops_off(),
            stop_icons: call.stop_icons.as_deref(),
            stop: object! {
                stop_id: &*stop.id,
                stop_lat: call.position.latitude,
                stop_lon: call.position.longitude,
                stop_name: &*stop.name,
                zone_id: stop.zone_id.as_deref(),
                wheelchair_boarding: json::code(stop.wheelchair_boarding),
            },
        }
    })
}

/// A point at each call, and evenly spaced ones from there to the next.
fn anchors(schedule: &Schedule<'_>) -> impl Encode {
    let calls = &schedule.pattern.calls;
    let points = calls.iter().enumerate().flat_map(|(place, call)| {
        let next = calls.get(place + 1).unwrap_or(call);
        let gap_m = next.along_m - call.along_m;
        let steps = (gap_m / ANCHOR_EVERY_M).round().max(1.0);
        (0..steps as u32).map(move |step| (place, next, gap_m * f64::from(step) / steps))
    });
    list(points.enumerate(), |(index, (place, next, past_m))| {
        let (call, at_stop) = (&calls[place], past_m == 0.0);
        let along_m = call.along_m + past_m;
        let (position, heading) = schedule.pattern.path.at(along_m);
        let due = if at_stop { schedule.arrival(place) } else { schedule.due_at(along_m) };
        object! {
            index: index,
            at_stop: at_stop,
            bearing: heading.bearing().round() as u16 % 360,
            coordinates: [position.longitude, position.latitude].map(|it| (it * 1e5).round() / 1e5),
            distance_from_last_stop: km(past_m),
            last_stop_sequence: call.stop_sequence,
            next_stop_sequence: next.stop_sequence,
            shape_dist_traveled: km(along_m),
            this_stop_sequence: at_stop.then_some(call.stop_sequence),
            time_scheduled_seconds: due - schedule.day_origin(),
        }
    })
}
