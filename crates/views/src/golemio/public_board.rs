//! `/v2/public/departureboards`: groups of stops, for apps.

use std::collections::BTreeMap;

use serde_json::json;

use super::json::{self, Encode, LocalTime, list, object};
use super::params::Params;
use super::{ApiError, Reply, Request, Scene, names, selectors};
use crate::departures::{Departure, Mode, platforms, soonest};

/// Of groups, and of ids in all of them.
const IDS_LIMIT: usize = 50;

pub fn public_board(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let limit = params.integer("limit", 1..=30)?.unwrap_or(5) as usize;
    let before = params.integer("minutesBefore", -359..=30)?.unwrap_or(0);
    let period = scene.now - 60 * before
        ..=scene.now + 60 * params.integer("minutesAfter", 0..=360)?.unwrap_or(60);
    let lines: Vec<_> = params.list("routeShortNames").collect();
    let groups = list(groups(&params)?.into_values(), |ids| {
        let known = ids.iter().filter_map(|id| timetable.stops.find(id));
        let mut stops = known.flat_map(|stop| platforms(stop, timetable)).collect();
        selectors::in_order(&mut stops, timetable);
        stops
    });
    if groups.iter().all(Vec::is_empty) {
        return Err(ApiError { status: 404, body: json!([]) });
    }
    json::reply(&list(groups, |stops| {
        let is_wanted =
            |row: &Departure<'_>| lines.is_empty() || lines.contains(&&*row.route(timetable).name);
        let mut rows = soonest(
            scene.snapshot,
            &stops,
            (&period, Mode::Departures),
            scene.now,
            limit,
            is_wanted,
        );
        rows.sort_unstable_by_key(|row| (row.predicted.departure, row.schedule.dated, row.call));
        list(rows.into_iter().take(limit), |it| row(it, scene))
    }))
}

/// Stop ids by priority. Each value is JSON such as `{"0": ["S1", "S2"]}`.
fn groups(params: &Params<'_>) -> Result<BTreeMap<u32, Vec<String>>, ApiError> {
    let bad = |problem| ApiError::bad_parameter("stopIds", problem);
    let mut groups = BTreeMap::<u32, Vec<String>>::new();
    for text in params.list("stopIds") {
        let group: BTreeMap<u32, Vec<String>> = serde_json::from_str(text).unwrap_or_default();
        match <[_; 1]>::try_from(Vec::from_iter(group)) {
            Ok([(priority, ids)]) if !ids.is_empty() && ids.iter().all(|id| !id.is_empty()) => {
                groups.entry(priority).or_default().extend(ids);
            }
            _ => return Err(bad(r#"must be one priority with its stops, such as {"0": ["S1"]}"#)),
        }
    }
    match groups.values().map(Vec::len).sum() {
        0 => Err(bad("is required")),
        1..=IDS_LIMIT => Ok(groups),
        _ => Err(bad("must have at most 50 stops")),
    }
}

fn row<'a>(row: Departure<'a>, scene: Scene<'a>) -> impl Encode {
    let (timetable, vehicle) = (scene.timetable(), row.vehicle(scene.snapshot));
    let (route, call) = (row.route(timetable), row.stop_call());
    object! {
        departure: object! {
            timestamp_scheduled: LocalTime(row.scheduled.departure, &timetable.zone),
            timestamp_predicted: LocalTime(row.predicted.departure, &timetable.zone),
            delay_seconds: row.delay_secs(Mode::Departures),
            minutes: json::minutes(&row, scene.now),
        },
        stop: object! { id: &*timetable.stops[row.stop].id, sequence: call.stop_sequence, platform_code: row.platform(scene.snapshot) },
        route: object! { r#type: names::mode(route), short_name: &*route.name },
        trip: object! { id: row.schedule.trip_id(), headsign: row.headsign(timetable), is_canceled: row.is_cancelled },
        vehicle: object! {
            id: row.live.map(|trip| &*trip.vehicle_id),
            is_wheelchair_accessible: vehicle.and_then(|it| it.wheelchair_accessible).or(row.schedule.trip.wheelchair_accessible),
            is_air_conditioned: vehicle.and_then(|it| it.air_conditioned),
            has_charger: vehicle.and_then(|it| it.has_chargers),
        },
    }
}
