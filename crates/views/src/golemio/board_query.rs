//! The parameters of `/v2/pid/departureboards`.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use timepoint_timetable::{StopIdx, Timetable, UnixTime};

use super::ApiError;
use super::params::Params;
use crate::departures::{Mode, platforms};

const STOPS_LIMIT: usize = 100;
const ROWS_LIMIT: usize = 1000;
const DEFAULT_ROWS: usize = 20;
const TIME_FROM_SECS: RangeInclusive<i64> = -6 * 3600..=48 * 3600;

pub struct BoardQuery {
    /// In the order of their ids.
    pub stops: Vec<StopIdx>,
    pub period: RangeInclusive<UnixTime>,
    pub zone: TimeZone,
    pub mode: Mode,
    pub by_timetable: bool,
    pub skips: Vec<Skip>,
    pub filter: Option<Filter>,
    pub total: usize,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    Canceled,
    AtStop,
    Untracked,
    Missing,
}

/// Keeps the first row for each key; `fills` then tops the board up with the others.
#[derive(Clone, Copy)]
pub struct Filter {
    pub key: FilterKey,
    pub fills: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FilterKey {
    Route,
    RouteHeading,
    RouteHeadingNoGap,
}

impl BoardQuery {
    pub fn parse(query: &str, timetable: &Timetable, now: UnixTime) -> Result<Self, ApiError> {
        let params = Params::new(query);
        let zone = zone(&params)?.unwrap_or_else(|| timetable.zone.clone());
        let from = time_from(&params, &zone, now)?.unwrap_or(now);
        let before = params.integer("minutesBefore", -4320..=30)?.unwrap_or(0);
        let after = params.integer("minutesAfter", -4350..=4320)?.unwrap_or(180);
        let count = |name| {
            params.integer(name, 0..=i32::MAX.into()).map(|count| count.map(|count| count as usize))
        };
        let (limit, offset) =
            (count("limit")?.unwrap_or(DEFAULT_ROWS), count("offset")?.unwrap_or(0));
        if limit > ROWS_LIMIT {
            return Err(ApiError::too_large(format!("limit must be at most {ROWS_LIMIT}")));
        }
        let modes = [
            ("departures", Mode::Departures),
            ("arrivals", Mode::Arrivals),
            ("mixed", Mode::Mixed),
        ];
        let skips = [
            ("canceled", Skip::Canceled),
            ("atStop", Skip::AtStop),
            ("untracked", Skip::Untracked),
            ("missing", Skip::Missing),
        ];
        let filter = |key, fills| Some(Filter { key, fills });
        let filters = [
            ("none", None),
            ("routeOnce", filter(FilterKey::Route, false)),
            ("routeOnceFill", filter(FilterKey::Route, true)),
            ("routeHeadingOnce", filter(FilterKey::RouteHeading, false)),
            ("routeHeadingOnceFill", filter(FilterKey::RouteHeading, true)),
            ("routeHeadingOnceNoGap", filter(FilterKey::RouteHeadingNoGap, false)),
            ("routeHeadingOnceNoGapFill", filter(FilterKey::RouteHeadingNoGap, true)),
        ];
        Ok(Self {
            period: from - 60 * before..=from + 60 * after,
            zone,
            mode: params.choice("mode", &modes)?.unwrap_or(Mode::Departures),
            by_timetable: params
                .choice("order", &[("real", false), ("timetable", true)])?
                .unwrap_or(false),
            skips: params.choices("skip", &skips)?,
            filter: params.choice("filter", &filters)?.flatten(),
            total: count("total")?.unwrap_or(limit + offset),
            offset,
            limit,
            stops: stops(&params, timetable)?,
        })
    }
}

fn stops(params: &Params<'_>, timetable: &Timetable) -> Result<Vec<StopIdx>, ApiError> {
    if params.list("ids").next().is_none() {
        return Err(ApiError::bad_parameter("ids", "at least one stop id is required"));
    }
    let known = params.list("ids").filter_map(|id| timetable.stops.find(id));
    let mut stops: Vec<StopIdx> = known.flat_map(|stop| platforms(stop, timetable)).collect();
    stops.sort_unstable_by_key(|&stop| &timetable.stops[stop].id);
    stops.dedup();
    match stops.len() {
        0 => Err(ApiError::not_found("no such stop")),
        1..=STOPS_LIMIT => Ok(stops),
        _ => Err(ApiError::too_large(format!("a board may have at most {STOPS_LIMIT} stops"))),
    }
}

/// Displays that cannot send a slash write `Europe_Prague`.
fn zone(params: &Params<'_>) -> Result<Option<TimeZone>, ApiError> {
    const NAME: &str = "preferredTimezone";
    let read = |name: &str| {
        let zone = TimeZone::get(name).or_else(|_| TimeZone::get(&name.replacen('_', "/", 1)));
        zone.map_err(|_| ApiError::bad_parameter(NAME, "must be a zone such as Europe/Prague"))
    };
    params.text(NAME)?.map(read).transpose()
}

fn time_from(
    params: &Params<'_>,
    zone: &TimeZone,
    now: UnixTime,
) -> Result<Option<UnixTime>, ApiError> {
    const NAME: &str = "timeFrom";
    let Some(text) = params.text(NAME)? else { return Ok(None) };
    let time = text.parse::<Timestamp>().or_else(|_| zone.to_timestamp(text.parse::<DateTime>()?));
    let time = UnixTime::from(
        time.map_err(|_| ApiError::bad_parameter(NAME, "must be an ISO 8601 time"))?,
    );
    if !TIME_FROM_SECS.contains(&(time - now)) {
        return Err(ApiError::bad_parameter(NAME, "must be from 6 hours ago to 48 hours ahead"));
    }
    Ok(Some(time))
}
