//! The JSON of `/v2/pid/departureboards`. Clients index every key, so an unknown value is null.

use jiff::tz::TimeZone;
use serde::{Serialize, Serializer};
use timepoint_timetable::{self as gtfs, Timetable, UnixTime};

use super::board_query::BoardQuery;
use crate::departures::{Departure, Mode};

/// A little more than a row usually takes, so that the reply is allocated once.
const ROW_BYTES: usize = 768;

pub fn write(
    query: &BoardQuery,
    rows: &[&Departure<'_>],
    timetable: &Timetable,
    now: UnixTime,
) -> Vec<u8> {
    let board = Board {
        stops: query
            .stops
            .iter()
            .map(|&stop| Stop::new(&timetable.stops[stop], timetable))
            .collect(),
        departures: rows.iter().map(|row| Row::new(row, query, timetable, now)).collect(),
        infotexts: [],
    };
    let mut json = Vec::with_capacity(ROW_BYTES * (rows.len() + query.stops.len()));
    // These types have only text keys, so writing them to memory cannot fail.
    drop(serde_json::to_writer(&mut json, &board));
    json
}

#[derive(Serialize)]
struct Board<'a> {
    stops: Vec<Stop<'a>>,
    departures: Vec<Row<'a>>,
    infotexts: [(); 0],
}

#[derive(Serialize)]
#[expect(clippy::struct_field_names, reason = "Golemio's keys")]
struct Stop<'a> {
    location_type: u8,
    parent_station: Option<&'a str>,
    platform_code: Option<&'a str>,
    stop_id: &'a str,
    stop_lat: Option<f64>,
    stop_lon: Option<f64>,
    stop_name: &'a str,
    wheelchair_boarding: u8,
    zone_id: Option<&'a str>,
    level_id: Option<&'a str>,
    asw_id: Option<()>,
}

impl<'a> Stop<'a> {
    fn new(stop: &'a gtfs::Stop, timetable: &'a Timetable) -> Self {
        Self {
            location_type: stop.location_type,
            parent_station: stop.parent.map(|parent| &*timetable.stops[parent].id),
            platform_code: stop.platform_code.as_deref(),
            stop_id: &stop.id,
            stop_lat: stop.position.map(|position| position.latitude),
            stop_lon: stop.position.map(|position| position.longitude),
            stop_name: &stop.name,
            wheelchair_boarding: stop.wheelchair_boarding.map_or(0, |yes| if yes { 1 } else { 2 }),
            zone_id: stop.zone_id.as_deref(),
            level_id: stop.level_id.as_deref(),
            asw_id: None,
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    arrival_timestamp: Arrival<'a>,
    delay: Delay,
    departure_timestamp: Leaving<'a>,
    last_stop: LastStop<'a>,
    route: Route<'a>,
    stop: Platform<'a>,
    trip: Trip<'a>,
}

#[derive(Serialize)]
struct Arrival<'a> {
    predicted: Option<LocalTime<'a>>,
    scheduled: Option<LocalTime<'a>>,
}

#[derive(Serialize)]
struct Leaving<'a> {
    predicted: Option<LocalTime<'a>>,
    scheduled: Option<LocalTime<'a>>,
    minutes: Option<Minutes>,
}

#[derive(Serialize)]
struct Delay {
    is_available: bool,
    minutes: Option<i64>,
    seconds: Option<i64>,
}

#[derive(Serialize)]
struct LastStop<'a> {
    id: Option<&'a str>,
    name: Option<&'a str>,
}

#[derive(Serialize)]
struct Route<'a> {
    short_name: &'a str,
    r#type: u16,
    is_night: bool,
    is_regional: bool,
    is_substitute_transport: bool,
}

#[derive(Serialize)]
struct Platform<'a> {
    id: &'a str,
    platform_code: Option<&'a str>,
}

#[derive(Serialize)]
struct Trip<'a> {
    direction: Option<()>,
    headsign: &'a str,
    id: &'a str,
    is_at_stop: bool,
    is_canceled: bool,
    is_wheelchair_accessible: bool,
    is_air_conditioned: Option<bool>,
    short_name: Option<&'a str>,
}

impl<'a> Row<'a> {
    fn new(
        row: &Departure<'a>,
        query: &'a BoardQuery,
        timetable: &'a Timetable,
        now: UnixTime,
    ) -> Self {
        let Departure { schedule, predicted, scheduled, .. } = *row;
        let (route, stop) =
            (&timetable.routes[schedule.pattern.route], &timetable.stops[row.stop_call().stop]);
        let (arrives, leaves) = (row.call > 0, row.call < schedule.last_call());
        let local = |time, exists: bool| exists.then_some(LocalTime(time, &query.zone));
        let mode = if leaves { query.mode } else { Mode::Arrivals };
        let delay_secs = row.live.map(|_| predicted.of(mode) - scheduled.of(mode));
        let last_stop = row.last_stop().map(|stop| &timetable.stops[stop]);
        // Every metro train is level with the platform, so it is the station that decides.
        let is_metro = route.route_type == gtfs::Route::METRO;
        let accessible =
            if is_metro { stop.wheelchair_boarding } else { schedule.trip.wheelchair_accessible };
        Self {
            arrival_timestamp: Arrival {
                predicted: local(predicted.arrival, arrives),
                scheduled: local(scheduled.arrival, arrives),
            },
            delay: Delay {
                is_available: delay_secs.is_some(),
                minutes: delay_secs.map(|secs| secs / 60),
                seconds: delay_secs,
            },
            departure_timestamp: Leaving {
                predicted: local(predicted.departure, leaves),
                scheduled: local(scheduled.departure, leaves),
                minutes: leaves.then_some(Minutes((predicted.departure - now + 30).div_euclid(60))),
            },
            last_stop: LastStop {
                id: last_stop.map(|stop| &*stop.id),
                name: last_stop.map(|stop| &*stop.name),
            },
            route: Route {
                short_name: &route.name,
                r#type: route.route_type,
                is_night: route.is_night,
                is_regional: route.is_regional,
                is_substitute_transport: route.is_substitute,
            },
            stop: Platform { id: &stop.id, platform_code: stop.platform_code.as_deref() },
            trip: Trip {
                direction: None,
                headsign: row.headsign(timetable),
                id: &schedule.trip.id,
                is_at_stop: row.is_at_stop(),
                is_canceled: false,
                is_wheelchair_accessible: accessible == Some(true),
                is_air_conditioned: None,
                short_name: schedule.trip.short_name.as_deref(),
            },
        }
    }
}

/// ISO 8601 with the zone's offset.
struct LocalTime<'a>(UnixTime, &'a TimeZone);

impl Serialize for LocalTime<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let timestamp = self.0.timestamp();
        serializer.collect_str(&timestamp.display_with_offset(self.1.to_offset(timestamp)))
    }
}

/// Text, because the shortest wait is `<1`.
struct Minutes(i64);

impl Serialize for Minutes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 < 1 { serializer.serialize_str("<1") } else { serializer.collect_str(&self.0) }
    }
}
