//! The parameters of `/v2/pid/departureboards`.

use std::ops::RangeInclusive;

use jiff::tz::TimeZone;
use timepoint_timetable::{Stop, StopIdx, UnixTime};

use super::params::Params;
use super::selectors::{self, SELECTORS};
use super::{ApiError, Scene};
use crate::departures::Mode;

const STOPS_LIMIT: usize = 100;
const ROWS_LIMIT: usize = 1000;
const DEFAULT_ROWS: usize = 20;

pub struct BoardQuery {
    /// In the order of their ids.
    pub stops: Vec<StopIdx>,
    /// The time that the period counts from.
    pub from: UnixTime,
    pub period: RangeInclusive<UnixTime>,
    pub zone: TimeZone,
    pub mode: Mode,
    pub by_timetable: bool,
    pub skips: Vec<Skip>,
    pub filter: Option<Filter>,
    pub total: usize,
    pub offset: usize,
    pub limit: usize,
    pub shows_air_conditioning: bool,
    /// Within this many stops of a change of headsign, the next one is shown too.
    pub headsign_reach: usize,
    pub preset: Option<String>,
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
    /// A preset that is named with no stops stands for its saved query.
    pub fn parse<'a>(query: &'a str, scene: Scene<'a>) -> Result<Self, ApiError> {
        let mut params = Params::new(query);
        let preset = params.text("preset")?.map(String::from);
        if let Some(name) =
            preset.as_ref().filter(|_| !SELECTORS.iter().any(|name| params.has(name)))
        {
            let saved = scene
                .presets
                .iter()
                .find(|preset| preset.name == *name)
                .ok_or_else(|| ApiError::not_found("preset"))?;
            params.fall_back_on(saved.query());
        }
        let zone = params.zone(&scene.timetable().zone)?;
        let from = params.time_from(&zone, scene.now)?;
        let before = params.integer("minutesBefore", -4320..=30)?.unwrap_or(0);
        let after = params.integer("minutesAfter", -4350..=4320)?.unwrap_or(180);
        let total = params.count("total")?;
        let (offset, limit) = params.page(DEFAULT_ROWS, ROWS_LIMIT)?;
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
            total: total.unwrap_or(limit + offset),
            offset,
            limit,
            shows_air_conditioning: params.flag("airCondition")?.unwrap_or(true),
            headsign_reach: params.integer("appendHeadsignsLimit", 0..=100)?.unwrap_or(0) as usize,
            preset,
            from,
            stops: stops(&params, scene)?,
        })
    }
}

pub fn stops(params: &Params<'_>, scene: Scene<'_>) -> Result<Vec<StopIdx>, ApiError> {
    let needed =
        || ApiError::bad_parameter("ids", "one of ids, aswIds, cisIds and names is required");
    let mut stops = selectors::select(params, true, scene)?.ok_or_else(needed)?;
    if params.flag("includeMetroTrains")? == Some(true) {
        stops.extend(selectors::neighbours(&stops, Stop::is_trunk_post, scene.timetable()));
        selectors::in_order(&mut stops, scene.timetable());
    }
    match stops.len() {
        0 => Err(ApiError::not_found("stop")),
        1..=STOPS_LIMIT => Ok(stops),
        _ => Err(ApiError::too_large(&format!("a board may have at most {STOPS_LIMIT} stops"))),
    }
}
