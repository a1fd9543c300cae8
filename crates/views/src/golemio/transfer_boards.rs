//! The boards shown on board: `/v3/pid/transferboards` for a station, and `/v4` for a vehicle.

use foldhash::HashSet;
use serde_json::json;
use timepoint_engine::LiveVehicle;
use timepoint_timetable::{Route, StopIdx, Timetable};

use super::board::first_of_each;
use super::board_query::{Filter, FilterKey};
use super::icons::icons;
use super::json::{self, Encode, Minutes, list, object};
use super::params::Params;
use super::{ApiError, Reply, Request, Scene, infotexts, names, selectors};
use crate::alerts::Reach;
use crate::departures::{Departure, Mode, departures, platforms};
use crate::transfers::{Arrival, Transfer, onward};
use crate::workings::Working;

const STATION_ROWS: usize = 16;
const STATION_SECS: i64 = 3600;
/// For each line and direction.
const ROWS_EACH: usize = 2;

pub fn station_transfers(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let (from, own_number) = (
        params.time_from(&timetable.zone, scene.now)?,
        params.parse::<u32>("tripNumber", "a number")?,
    );
    let named = match params.text("stopId")? {
        Some(id) => Some(by_id(id, timetable)),
        None => params.text("cisId")?.and_then(|number| selectors::by_cis(number, scene)),
    };
    let stops = selectors::neighbours(
        &named.ok_or_else(|| ApiError::bad_parameter("cisId", "must be a number"))?,
        |_| true,
        timetable,
    );
    if stops.is_empty() {
        return Err(ApiError { status: 404, body: json!({"departures": [], "infotexts": []}) });
    }
    let found = departures(
        scene.snapshot,
        &stops,
        &(from..=from + STATION_SECS),
        Mode::Departures,
        scene.now,
    );
    let is_own = |row: &Departure<'_>| {
        own_number.is_some()
            && row.schedule.trip.number == own_number
            && row.schedule.trip.short_name.is_some()
    };
    let mut rows: Vec<_> = found.iter().filter(|row| !row.is_cancelled && !is_own(row)).collect();
    let order = |row: &&Departure<'_>| (row.predicted.departure, row.schedule.dated, row.call);
    rows.sort_by_key(order);
    rows =
        first_of_each(rows, Filter { key: FilterKey::RouteHeadingNoGap, fills: true }, timetable);
    rows.truncate(STATION_ROWS);
    rows.sort_by_key(order);
    json::reply(&object! {
        departures: list(rows, |row| object! {
            departure_timestamp: object! { minutes: Minutes(json::minutes(row, scene.now)) },
            route: object! { short_name: &*row.route(timetable).name, r#type: row.route(timetable).route_type },
            stop: object! { platform_code: row.platform(scene.snapshot) },
            trip: object! { headsign: names::plain_headsign(row.headsign(timetable)), id: row.schedule.trip_id() },
        }),
        infotexts: list(scene.alerts.shown(&stops, from, Reach::Now, |_| true, timetable), |it| infotexts::text(it.alert, timetable)),
    })
}

pub fn vehicle_transfers(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let (from, limit) = (
        params.time_from(&timetable.zone, scene.now)?,
        params.integer("limit", 1..=30)?.unwrap_or(8),
    );
    let (named, vehicle) = stop_and_vehicle(&params, scene)?;
    let Some(&stop) = named.first() else {
        let body = json!({"stop_name": null, "platform_code": null, "icons": [], "departures": [], "infotexts": []});
        return Err(ApiError { status: 404, body });
    };
    let node = timetable.stops[stop].node;
    let arrival =
        vehicle.and_then(|vehicle| Working::current(vehicle, scene.snapshot)).and_then(|working| {
            let calls = &working.schedule.pattern.calls;
            let there =
                (0..calls.len()).filter(|&call| timetable.stops[calls[call].stop].node == node);
            // A loop's first call at the stop may be long past.
            let call = there.min_by_key(|&call| {
                (Some(call) < working.last_call(), !named.contains(&calls[call].stop))
            })?;
            let time = working
                .trip
                .and_then(|trip| trip.call(call))
                .map_or(working.schedule.arrival(call), |live| live.arrival);
            Some(Arrival { schedule: working.schedule, call, time: time.max(from) })
        });
    let rows = arrival
        .as_ref()
        .map(|arrival| rows(onward(arrival, scene.snapshot, scene.now), limit as usize, timetable));
    let due = arrival.as_ref().map_or(from, |it| it.schedule.arrival(it.call).max(from));
    let mut shown =
        scene.alerts.shown(&timetable.nodes[node].stops, due, Reach::Now, |_| true, timetable);
    shown.sort_by_key(|it| (std::cmp::Reverse(it.alert.severity_level), it.alert.created()));
    json::reply(&object! {
        stop_name: &*timetable.stops[stop].name,
        platform_code: timetable.stops[stop].platform_code.as_deref(),
        icons: arrival.as_ref().map_or_else(Vec::new, |Arrival { schedule, call, .. }| {
            icons(schedule.pattern.calls[*call].stop_icons.as_deref(), stop, timetable.route_of(schedule.trip), timetable)
        }),
        departures: list(rows.unwrap_or_default(), |it| row(&it, scene)),
        infotexts: list(shown, |it| object! {
            text: it.alert.message().map(|text| infotexts::two_languages(text, timetable)),
            display_type: it.alert.display_type,
        }),
    })
}

fn by_id(id: &str, timetable: &Timetable) -> Vec<StopIdx> {
    timetable.stops.find(id).into_iter().flat_map(|stop| platforms(stop, timetable)).collect()
}

/// Besides Golemio's numbers, a GTFS stop id and any vehicle id will do.
fn stop_and_vehicle<'a>(
    params: &Params<'_>,
    scene: Scene<'a>,
) -> Result<(Vec<StopIdx>, Option<&'a LiveVehicle>), ApiError> {
    const VEHICLE: &str = "vehicleRegistrationNumber";
    let (stop, number) = (
        params.text("aswId")?.or(params.text("stopId")?),
        params.text(VEHICLE)?.or(params.text("vehicleId")?),
    );
    let route_type = params.integer("routeType", 0..=1700)?;
    match (params.has("cisId") || params.has("tripNumber"), stop, number) {
        (true, None, None) if params.has("cisId") && params.has("tripNumber") => Err(ApiError {
            status: 501,
            body: json!({"message": "Asking by cisId and tripNumber is not implemented"}),
        }),
        (true, ..) => Err(ApiError::bad_parameter(
            "cisId",
            "goes with tripNumber, and with neither aswId nor a vehicle",
        )),
        (_, None, _) => Err(ApiError::bad_parameter("aswId", "is required")),
        (_, _, None) => Err(ApiError::bad_parameter(VEHICLE, "is required")),
        (_, Some(stop), Some(number)) => {
            let by_number = selectors::by_asw_id(stop, scene.timetable())
                .filter(|stops| params.has("aswId") && !stops.is_empty());
            // A trolleybus may call itself a bus.
            let types = route_type.into_iter().chain(
                route_type
                    .filter(|&it| it == i64::from(Route::BUS))
                    .map(|_| i64::from(Route::TROLLEYBUS)),
            );
            let mut ids = types.map(|it| format!("service-{it}-{number}")).chain([number.into()]);
            let vehicle =
                ids.find_map(|id| scene.snapshot.vehicle(&id, scene.now)).map(|vehicle| &**vehicle);
            Ok((by_number.unwrap_or_else(|| by_id(stop, scene.timetable())), vehicle))
        }
    }
}

/// Each line and direction gets two rows, or for the metro one row with two times. A guaranteed
/// connection always has a row of its own.
fn rows<'a>(
    transfers: impl Iterator<Item = Transfer<'a>>,
    limit: usize,
    timetable: &'a Timetable,
) -> Vec<Vec<Transfer<'a>>> {
    let line = |it: &Transfer<'a>| {
        (
            &it.departure.route(timetable).name,
            it.departure.route(timetable).route_type,
            it.departure.schedule.trip.direction,
        )
    };
    let (mut rows, mut seen) = (Vec::<Vec<Transfer<'a>>>::new(), HashSet::default());
    for transfer in transfers.filter(|it| seen.insert(it.departure.schedule.dated)) {
        let is_metro = line(&transfer).1 == Route::METRO;
        if rows.len() == limit && !is_metro {
            break;
        }
        let has_room = rows.len() < limit;
        let count = rows.iter().filter(|row| line(&row[0]) == line(&transfer)).count();
        // A line that branches must not give one branch's time under the other's name.
        let headsign = |it: &Transfer<'a>| it.departure.headsign(timetable);
        let is_twin =
            |it: &Transfer<'a>| line(it) == line(&transfer) && headsign(it) == headsign(&transfer);
        match rows.iter_mut().find(|row| is_twin(&row[0])) {
            Some(row) if is_metro && !transfer.is_guaranteed => {
                row.extend((row.len() < ROWS_EACH).then_some(transfer));
            }
            _ if has_room && (count < ROWS_EACH || transfer.is_guaranteed) => {
                rows.push(vec![transfer]);
            }
            _ => {}
        }
    }
    rows
}

fn row<'a>(transfers: &[Transfer<'a>], scene: Scene<'a>) -> impl Encode + use<'a> {
    let (Transfer { departure: row, is_guaranteed }, timetable) =
        (&transfers[0], scene.timetable());
    let route = row.route(timetable);
    object! {
        departure_timestamp: object! { minutes: list(transfers, |it| Minutes(json::minutes(&it.departure, scene.now))) },
        route: object! { short_name: &*route.name, r#type: route.route_type },
        stop: object! { platform_code: row.platform(scene.snapshot) },
        trip: object! {
            headsign: names::plain_headsign(row.headsign(timetable)),
            id: row.schedule.trip_id(),
            is_wheelchair_accessible: row.is_wheelchair_accessible(row.vehicle(scene.snapshot), timetable),
            is_guaranteed_transfer: *is_guaranteed,
        },
        icons: icons(row.headsign_icons(), row.destination(), route, timetable),
        substitution_text: (),
    }
}
