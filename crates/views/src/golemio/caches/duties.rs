//! The day's trips by run, by block, and by the numbers that regional buses send.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use timepoint_timetable::{DAY_SECS, Schedule, ServiceDate, Timetable, Trip, TripIdx};

use super::{Json, route_type};
use crate::golemio::json::{self, LocalTime, Shown, list, object};
use crate::golemio::{Scene, names};

/// A route's id and a run's number: from the runs file, or from a block such as `177/4`.
pub fn runs(timetable: &Timetable) -> BTreeSet<(&str, u32)> {
    let of_blocks = timetable.blocks.named().filter_map(|(id, _)| {
        let (route_id, number) = id.rsplit_once(['/', '-', '_'])?;
        Some((route_id, number.parse().ok()?)).filter(|_| timetable.duties.is_empty())
    });
    timetable
        .duties
        .iter()
        .map(|duty| (&*duty.route_id, duty.run_number))
        .chain(of_blocks)
        .collect()
}

/// The run's route as Golemio names it, and its trips. `None` if it does not run today.
pub fn run<'a>(route_id: &'a str, number: u32, scene: Scene<'_>) -> Option<(&'a str, Json)> {
    let (timetable, line) = (scene.timetable(), names::line_number(route_id).unwrap_or(route_id));
    let trips = today(scene, |date| timetable.run_trips(route_id, number, date))?;
    let schedule = list(trips, |schedule| {
        let Schedule { trip, pattern, .. } = schedule;
        let (route, start, end) = (timetable.route_of(trip), schedule.departure(0), schedule.end());
        let [first, last] = [start, end].map(|time| {
            let minutes = (time - schedule.day_origin()) / 60;
            object! { hours: minutes / 60, minutes: minutes % 60 }
        });
        object! {
            trip_id: &*trip.id,
            service_id: timetable.services.id(trip.service),
            direction_id: trip.direction,
            shape_id: trip.shape_id.as_deref(),
            date: schedule.dated.date.civil(),
            route_id: &*route.id,
            route_type: route_type(route),
            route_short_name: &*route.name,
            origin_route_name: line,
            run_number: number,
            is_regional: Shown(u8::from(route.is_regional)),
            is_substitute_transport: Shown(u8::from(route.is_substitute)),
            is_night: Shown(u8::from(route.is_night)),
            trip_headsign: timetable.headsign(trip),
            trip_short_name: trip.short_name.as_deref(),
            block_id: trip.block.map(|block| timetable.blocks.id(block)),
            exceptional: u8::from(trip.is_exceptional),
            min_stop_time: first,
            max_stop_time: last,
            start_timestamp: LocalTime(start, &timetable.zone),
            end_timestamp: LocalTime(end, &timetable.zone),
            first_stop_id: &*timetable.stops[pattern.first().stop].id,
            last_stop_id: &*timetable.stops[pattern.last().stop].id,
            trip_number: trip.number,
            route_licence_number: licences(trip, timetable).first().copied(),
        }
    });
    Some((line, json::bytes(&object! { schedule: schedule })))
}

/// National station numbers, by node and post.
pub struct CisNumbers(HashMap<(u32, u32), u32>);

impl CisNumbers {
    pub fn new(scene: Scene<'_>) -> Self {
        let groups = scene.side.cis_stops.iter();
        Self(groups.flat_map(|(&cis, posts)| posts.iter().map(move |&post| (post, cis))).collect())
    }
}

/// The calls of each of a block's trips. `None` if it does not run today.
pub fn block(trips: &[TripIdx], numbers: &CisNumbers, scene: Scene<'_>) -> Option<Json> {
    let timetable = scene.timetable();
    let running =
        |date| trips.iter().copied().filter(|&trip| timetable.runs_on(trip, date)).collect();
    let trips = today(scene, running)?.into_iter().map(|schedule| {
        let calls = list(&schedule.pattern.calls, |call| {
            let stop = &timetable.stops[call.stop];
            let cis = numbers.0.get(&(timetable.nodes[stop.node].number, stop.post));
            object! { stop_id: &*stop.id, stop_sequence: call.stop_sequence, cis: cis }
        });
        (&*schedule.trip.id, object! { trip_stops: calls })
    });
    Some(json::bytes(&trips.collect::<BTreeMap<_, _>>()))
}

/// Every licence and trip number that some trip has.
pub fn numbers(timetable: &Timetable) -> BTreeSet<(u32, u32)> {
    let numbered = timetable.trips.iter().filter_map(|trip| Some((trip, trip.number?)));
    numbered
        .flat_map(|(trip, number)| licences(trip, timetable).iter().map(move |&it| (it, number)))
        .collect()
}

/// The trip that has these numbers today.
pub fn numbered(licence: u32, number: u32, scene: Scene<'_>) -> Option<Json> {
    let (timetable, line) = (scene.timetable(), licence.to_string());
    let schedule = today(scene, |date| timetable.numbered_trips(Some(&line), number, date))?[0];
    let (route_name, run_number) = names::run(schedule.dated, timetable);
    Some(json::bytes(&object! {
        gtfs_trip_id: &*schedule.trip.id,
        route_name: route_name,
        run_number: run_number,
        agency_name: &*timetable.route_of(schedule.trip).operator,
        is_wheelchair_accessible: schedule.trip.wheelchair_accessible,
    }))
}

pub(super) fn licences<'a>(trip: &'a Trip, timetable: &'a Timetable) -> &'a [u32] {
    trip.licence.as_ref().map_or(&timetable.route_of(trip).licences, std::slice::from_ref)
}

/// Never empty. Around midnight, today is the service day whose trips are nearer.
fn today(
    scene: Scene<'_>,
    trips_on: impl Fn(ServiceDate) -> Vec<TripIdx>,
) -> Option<Vec<Schedule<'_>>> {
    Some(scene.timetable().nearest_day(scene.now, DAY_SECS / 2, trips_on))
        .filter(|trips| !trips.is_empty())
}
