//! The JSON of `/v2/pid/departureboards`.

use std::borrow::Cow;

use timepoint_timetable::{Stop, Timetable};

use super::board_query::BoardQuery;
use super::json::{self, Encode, LocalTime, Minutes, code, list, object};
use super::{Reply, Scene, infotexts};
use crate::alerts::{Alert, Reach};
use crate::departures::{Departure, Mode};

pub fn write(query: &BoardQuery, rows: &[&Departure<'_>], scene: Scene<'_>) -> Reply {
    let timetable = scene.timetable();
    let is_meant =
        |alert: &Alert| query.preset.as_ref().is_none_or(|name| alert.presets.contains(name));
    let shown = scene.alerts.shown(&query.stops, query.from, Reach::Now, is_meant, timetable);
    json::reply(&object! {
        stops: list(&query.stops, |&index| stop(&timetable.stops[index], timetable)),
        departures: list(rows, |it| row(it, query, scene)),
        infotexts: list(&shown, |it| {
            let text = infotexts::dated_text(it.alert, query.from, &query.zone, timetable);
            object! { related_stops: list(&it.stops, |&stop| &*timetable.stops[stop].id), ..text }
        }),
    })
}

pub fn stop<'a>(stop: &'a Stop, timetable: &'a Timetable) -> impl Encode {
    object! {
        location_type: stop.location_type,
        parent_station: stop.parent.map(|parent| &*timetable.stops[parent].id),
        platform_code: stop.platform_code.as_deref().unwrap_or_default(),
        stop_id: &*stop.id,
        stop_lat: stop.position.map(|position| position.latitude),
        stop_lon: stop.position.map(|position| position.longitude),
        stop_name: &*stop.name,
        wheelchair_boarding: code(stop.wheelchair_boarding),
        zone_id: stop.zone_id.as_deref().unwrap_or_default(),
        level_id: stop.level_id.as_deref(),
        asw_id: object! { node: timetable.nodes[stop.node].number, stop: stop.post },
    }
}

fn row<'a>(row: &'a Departure<'a>, query: &'a BoardQuery, scene: Scene<'a>) -> impl Encode {
    let (Departure { schedule, predicted, scheduled, .. }, timetable) = (*row, scene.timetable());
    let (route, stop) = (row.route(timetable), &timetable.stops[row.stop]);
    let (arrives, leaves) = (row.call > row.first_call, row.call < row.last_call);
    let local = |time, exists: bool| exists.then_some(LocalTime(time, &query.zone));
    let delay_secs = row.delay_secs(if leaves { query.mode } else { Mode::Arrivals });
    let vehicle = row.vehicle(scene.snapshot);
    let last_stop = row.last_stop().map(|stop| &timetable.stops[stop]);
    let next_stop =
        schedule.pattern.calls.get(row.call + 1).map(|call| &timetable.stops[call.stop]);
    object! {
        arrival_timestamp: object! { predicted: local(predicted.arrival, arrives), scheduled: local(scheduled.arrival, arrives) },
        delay: object! { is_available: delay_secs.is_some(), minutes: delay_secs.map(|secs| secs / 60), seconds: delay_secs },
        departure_timestamp: object! {
            predicted: local(predicted.departure, leaves),
            scheduled: local(scheduled.departure, leaves),
            minutes: Minutes(json::minutes(row, scene.now)),
        },
        last_stop: object! { id: last_stop.map(|stop| &*stop.id), name: last_stop.map(|stop| &*stop.name) },
        route: object! {
            short_name: &*route.name,
            r#type: route.route_type,
            is_night: route.is_night,
            is_regional: route.is_regional,
            is_substitute_transport: route.is_substitute,
        },
        stop: object! { id: &*stop.id, platform_code: row.platform(scene.snapshot) },
        trip: object! {
            direction: next_stop.and_then(|next| scene.side.direction(&stop.id, &next.id)),
            headsign: headsign(row, query.headsign_reach, timetable),
            id: schedule.trip_id(),
            is_at_stop: row.is_at_stop(),
            is_canceled: row.is_cancelled,
            is_wheelchair_accessible: row.is_wheelchair_accessible(vehicle, timetable) == Some(true),
            is_air_conditioned: vehicle.and_then(|it| it.air_conditioned).filter(|_| query.shows_air_conditioning),
            short_name: schedule.trip.short_name.as_deref(),
        },
    }
}

/// Near the place where the vehicle changes its sign, it says what to: `Centre → 22 Airport`.
fn headsign<'a>(row: &Departure<'a>, reach: usize, timetable: &'a Timetable) -> Cow<'a, str> {
    let (own, schedule) = (row.headsign(timetable), &row.schedule);
    if reach == 0 || row.last_call < schedule.last_call() {
        return own.into();
    }
    let is_near = |call: usize| (row.call..=row.call + reach).contains(&call);
    let last_signed = schedule.pattern.calls.iter().rposition(|call| call.headsign.is_some());
    let through = || {
        let next = timetable.runs_through_to(schedule).filter(|_| is_near(schedule.last_call()))?;
        let (line, to) = (&timetable.route_of(next.trip).name, next.trip.headsign.as_deref()?);
        Some(if *line == row.route(timetable).name { to.into() } else { format!("{line} {to}") })
    };
    let round = || {
        schedule
            .trip
            .headsign
            .as_deref()
            .filter(|&to| to != own && last_signed.is_some_and(is_near))
    };
    through()
        .or_else(|| round().map(String::from))
        .map_or(own.into(), |next| format!("{own} → {next}").into())
}
