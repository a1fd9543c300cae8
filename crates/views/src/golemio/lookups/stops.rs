//! Stops as `GeoJSON`: by id, by name, by nearness, or by a search that ignores case and accents.

use timepoint_timetable::geometry::Position;
use timepoint_timetable::{Stop, StopIdx, Timetable};

use super::page;
use crate::golemio::json::{self, Encode, code, object};
use crate::golemio::params::Params;
use crate::golemio::{ApiError, Reply, Request, Scene, selectors};

/// Each is found only as a page asks for it.
type Stops<'a> = Box<dyn Iterator<Item = StopIdx> + 'a>;

pub fn stops(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let (selected, text) = (selectors::select(&params, false, scene)?, params.text("search")?);
    // Riders look for stops and stations, and not for their stairs and doors.
    let is_for_riders = |stop: &StopIdx| timetable.stops[*stop].location_type <= 1;
    let named: Option<Stops<'_>> = match (text, &selected) {
        (Some(text), selected) => {
            let is_wanted = move |stop: &StopIdx| {
                selected.as_ref().map_or(is_for_riders(stop), |it| it.contains(stop))
            };
            let found = [false, true].into_iter().flat_map(move |is_in_station| {
                let stops = timetable.nodes.search(text).filter(is_wanted);
                stops.filter(move |&stop| timetable.stops[stop].parent.is_some() == is_in_station)
            });
            Some(Box::new(found))
        }
        (None, Some(selected)) => Some(Box::new(selected.iter().copied())),
        (None, None) => None,
    };
    let stops: Stops<'_> = match (place(&params)?, named) {
        (None, named) => named.unwrap_or_else(|| Box::new(timetable.stops.indices())),
        (Some(here), named) => {
            let range_m = params.count("range")?.unwrap_or(usize::MAX);
            let distance_m = move |stop: &StopIdx| {
                timetable.stops[*stop].position.map(|it| it.distance_m(here) as usize)
            };
            let nearest_first: Stops<'_> = match named.map(Vec::from_iter) {
                Some(mut stops) => {
                    stops.sort_by_cached_key(|stop| (distance_m(stop), *stop));
                    Box::new(stops.into_iter())
                }
                None => Box::new(timetable.stops_near(here).filter(is_for_riders)),
            };
            Box::new(nearest_first.take_while(move |stop| distance_m(stop) <= Some(range_m)))
        }
    };
    let placed = stops.filter_map(|stop| stop_feature(&timetable.stops[stop], timetable));
    json::reply(&json::collection(page(&params, placed)?.collect()))
}

fn place(params: &Params<'_>) -> Result<Option<Position>, ApiError> {
    let read = |text: &str| {
        let (a, b) = text.split_once(',')?;
        let place =
            Position { latitude: a.trim().parse().ok()?, longitude: b.trim().parse().ok()? };
        Some(place).filter(|it| it.latitude.abs() <= 90.0 && it.longitude.abs() <= 180.0)
    };
    let bad = || ApiError::bad_parameter("latlng", "must be a latitude and a longitude");
    params.text("latlng")?.map(|text| read(text).ok_or_else(bad)).transpose()
}

pub fn stop(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let timetable = scene.timetable();
    let found = timetable
        .stops
        .find(request.id)
        .and_then(|stop| stop_feature(&timetable.stops[stop], timetable));
    json::reply(&found.ok_or_else(|| ApiError::not_found("stop"))?)
}

/// `None` for a part of a station that has no place of its own.
pub fn stop_feature<'a>(stop: &'a Stop, timetable: &'a Timetable) -> Option<impl Encode> {
    Some(json::feature(
        stop.position?,
        object! {
            location_type: stop.location_type,
            parent_station: stop.parent.map(|parent| &*timetable.stops[parent].id),
            platform_code: stop.platform_code.as_deref().unwrap_or_default(),
            stop_id: &*stop.id,
            stop_name: &*stop.name,
            wheelchair_boarding: code(stop.wheelchair_boarding),
            zone_id: stop.zone_id.as_deref().unwrap_or_default(),
            level_id: stop.level_id.as_deref(),
            asw_id: object! { node: timetable.nodes[stop.node].number, stop: stop.post },
        },
    ))
}
