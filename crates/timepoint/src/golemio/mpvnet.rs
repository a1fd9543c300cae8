//! `POST /vehiclepositions`: the regional dispatch system's buses, trains and ferries, with its
//! cancellations and the platforms of its trains.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use jiff::civil::Time;
use serde_json::json;
use timepoint_engine::{Fault, Refusal};
use timepoint_timetable::{
    DAY_SECS, Route, Schedule, ServiceDate, ServiceTime, StopIdx, Timetable, TripIdx, UnixTime,
};
use timepoint_views::golemio::stops_at_post;

use super::batch::{Batch, KMH, Traits, excluded};
use super::xml::{self, Element};
use crate::fields;
use crate::http::{Call, Failure, Reply};
use crate::inputs::contract::{ITEMS_LIMIT, Value};
use crate::server::{Input, Pace};

const SOURCE: &str = "mpvnet";
/// Its vehicles report by themselves.
const CITY_OPERATOR: &str = "DP PRAHA";
const NEAR_SECS: i64 = 12 * 3600;
const RAILWAY_STATIONS: std::ops::RangeInclusive<i64> = 5_400_000..=5_499_999;

pub async fn post(call: Call) -> Reply {
    let (hub, live) = (call.hub()?, call.live()?);
    let mut batch = Batch::new(hub, live);
    let (head, messages) = tokio::task::block_in_place(|| xml::messages(&call.body, "spoj"));
    if !head.is_ok_and(|elements| elements.first().is_some_and(|root| root.name == "m")) {
        return Err(Failure::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "the body must be XML, with <spoj> elements in an <m>",
        ));
    }
    if messages.len() > ITEMS_LIMIT {
        let cause = format!("the body has over {ITEMS_LIMIT} <spoj> elements");
        return Err(Failure::new(StatusCode::UNPROCESSABLE_ENTITY, cause));
    }
    tokio::task::block_in_place(|| batch.translate(messages, translate));
    let (reports, filed) = batch.file(hub, live).await;
    filed?;
    let refusals = hub.submit(Input::Mpvnet, reports, Pace::Hurried).await?;
    Ok([("x-refused", refusals.len().to_string())].into_response())
}

pub fn translate(batch: &mut Batch, message: &[Element]) -> Result<(), Refusal> {
    let (trip, calls, timetable) = (&message[0], &message[1..], batch.timetable.clone());
    if trip.text("dopr") == Some(CITY_OPERATOR) {
        return Err(excluded("dopr"));
    }
    let number: u32 = trip
        .required("spoj")?
        .parse()
        .map_err(|_| Refusal { field: "spoj", fault: Fault::Malformed })?;
    let first_station = calls.first().and_then(|call| call.number("zast"));
    let is_train = first_station.map_or(mode(trip) == Route::RAIL, |cis| {
        RAILWAY_STATIONS.contains(&cis) && mode(trip) != Route::BUS
    });
    let line = trip.text("lin").filter(|_| !is_train);
    let by_start = (!is_train).then(|| by_start(trip, calls, batch, &timetable)).flatten();
    let by_number = || {
        timetable
            .nearest_day(batch.now, NEAR_SECS, |date| timetable.numbered_trips(line, number, date))
    };
    let parts = by_start.map_or_else(by_number, |schedule| vec![schedule]);

    let is_cancelled = trip.text("zrus") == Some("true");
    for part in &parts {
        change(batch, part, "cancel_trip", None, is_cancelled);
        if is_train {
            move_platforms(batch, part, calls);
        }
    }
    // Word of a cancellation or a platform may come with no vehicle at all.
    if trip.text("lat").is_none() && (trip.text("zrus").is_some() || is_train) && !parts.is_empty()
    {
        return Ok(());
    }
    let time = time_of_day(trip.required("cpoz")?, batch)
        .ok_or(Refusal { field: "cpoz", fault: Fault::Malformed })?;
    let id = match trip.text("vuzevc") {
        _ if is_train => format!("train-{number}"),
        Some(fleet_number) => format!("service-{}-{fleet_number}", mode(trip)),
        None => format!("service-{}-{}-{number}", mode(trip), line.unwrap_or_default()),
    };
    let traits = Traits {
        fleet_number: trip.text("vuzevc"),
        is_low_floor: trip.text("np").map(|it| it == "true"),
        operator: trip.text("doprSkut").or(trip.text("dopr")),
    };
    batch.report(&id, time, &traits, |name| match name {
        "latitude" => trip.value("lat"),
        "longitude" => trip.value("lng"),
        "speed" => trip.value("rychl").times(KMH),
        // It has been through a signed byte.
        "bearing" => trip
            .number("azimut")
            .map_or(Value::Absent, |it| Value::Integer(if it < 0 { it + 256 } else { it })),
        "trip_id" => by_start.map_or(Value::Absent, |it| Value::Text(&it.trip.id)),
        "line" => line.map_or(Value::Absent, Value::Text),
        "trip_number" => Value::Integer(number.into()),
        _ => Value::Absent,
    });
    Ok(())
}

fn mode(trip: &Element) -> u16 {
    match trip.number("t") {
        Some(0 | 13) => Route::RAIL,
        Some(1) => Route::METRO,
        Some(2 | 6 | 15) => Route::TRAM,
        Some(8) => Route::FUNICULAR,
        Some(12) => Route::FERRY,
        Some(18) => Route::TROLLEYBUS,
        _ => Route::BUS,
    }
}

/// A bus is known by its line, its first stop and the time that it leaves there, if only one trip fits.
fn by_start<'a>(
    trip: &Element,
    calls: &[Element],
    batch: &Batch,
    timetable: &'a Timetable,
) -> Option<Schedule<'a>> {
    let (line, first) = (trip.text("alias")?, calls.first()?);
    let leaves = first.text("odj")?.parse::<ServiceTime>().ok()?.secs();
    let nodes = stops_of(first, batch)
        .into_iter()
        .flat_map(|stop| &timetable.nodes[timetable.stops[stop].node].stops);
    let patterns = nodes
        .flat_map(|&stop| &timetable.stops[stop].calls)
        .filter(|(_, call)| *call == 0)
        .map(|&(pattern, _)| &timetable.patterns[pattern]);
    let starts = patterns
        .filter(|pattern| *timetable.routes[pattern.route].name == *line)
        .flat_map(|pattern| &pattern.starts);
    let on_time = |start: ServiceTime, trip: TripIdx| {
        (start.secs() + i64::from(timetable.timings[timetable.trips[trip].timing][0].departure)
            - leaves)
            .rem_euclid(DAY_SECS)
            < 60
    };
    let mut trips: Vec<_> =
        starts.filter(|&&(start, trip)| on_time(start, trip)).map(|&(_, trip)| trip).collect();
    trips.sort_unstable();
    trips.dedup();
    let mut fits = timetable.nearest_day(batch.now, NEAR_SECS, |date| {
        trips.iter().copied().filter(|&trip| timetable.runs_on(trip, date)).collect()
    });
    if fits.len() > 1 {
        fits.retain(|it| {
            timetable.stops[it.pattern.first().stop].platform_code.as_deref() == first.text("stan")
        });
    }
    (fits.len() == 1).then(|| fits[0])
}

/// `asw` is the node times 10,000, plus the post.
fn stops_of(call: &Element, batch: &Batch) -> Vec<StopIdx> {
    let numbers =
        ["asw", "zast"].map(|name| call.number(name).and_then(|it| u32::try_from(it).ok()));
    let by_asw = numbers[0]
        .map(|asw| stops_at_post(asw / 10_000, None, &batch.timetable))
        .filter(|stops| !stops.is_empty());
    by_asw
        .or_else(|| Some(batch.side.data.stops_of_cis(numbers[1]?, &batch.timetable)))
        .unwrap_or_default()
}

fn move_platforms(batch: &mut Batch, part: &Schedule<'_>, calls: &[Element]) {
    let timetable = batch.timetable.clone();
    for call in calls {
        // Of `2/5 A`, the platform and the track, or `-/3`, the first that is given counts.
        let platform = call.text("stan").and_then(|it| {
            it.split(['/', ' ']).find(|token| token.chars().any(char::is_alphanumeric))
        });
        let nodes: Vec<_> =
            stops_of(call, batch).into_iter().map(|stop| timetable.stops[stop].node).collect();
        let stops = part
            .pattern
            .calls
            .iter()
            .map(|it| &timetable.stops[it.stop])
            .filter(|stop| nodes.contains(&stop.node));
        for (stop, platform) in stops.zip(platform) {
            let is_moved = stop.platform_code.as_deref() != Some(platform);
            change(batch, part, "change_platform", Some((&stop.id, platform)), is_moved);
        }
    }
}

/// Makes a change to a trip, or withdraws it.
fn change(
    batch: &mut Batch,
    part: &Schedule<'_>,
    kind: &str,
    place: Option<(&str, &str)>,
    holds: bool,
) {
    let (date, trip_id, (stop_id, platform)) =
        (part.dated.date.to_string(), &*part.trip.id, place.unzip());
    let id = format!("{SOURCE}:{kind}:{date}:{trip_id}:{}", stop_id.unwrap_or_default());
    let platform = platform.map(|it| format!("{it:.16}"));
    let change = json!({"source": SOURCE, "kind": kind, "trip_id": trip_id, "start_date": date, "stop_id": stop_id, "platform": platform});
    batch.changes.push((id, holds.then(|| fields::document(change))));
}

/// A local time with no date is the nearest such time.
fn time_of_day(text: &str, batch: &Batch) -> Option<UnixTime> {
    let (time, zone) = (text.parse::<Time>().ok()?, &batch.timetable.zone);
    let today = ServiceDate::at(batch.now, zone);
    let local = today
        .plus_days(-1)
        .through(today.plus_days(1))
        .map(|date| zone.to_ambiguous_timestamp(date.civil().to_datetime(time)));
    local
        .flat_map(|it| [it.earlier(), it.later()])
        .flatten()
        .map(UnixTime::from)
        .min_by_key(|&time| (time - batch.now).abs())
}
