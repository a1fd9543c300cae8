//! Stops as `GeoJSON`: by id, by name, by nearness, or by a search that ignores case and accents.

use serde::Serialize;
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{Stop, StopIdx, Timetable};

use super::page;
use crate::golemio::json::{self, code, list, object};
use crate::golemio::params::Params;
use crate::golemio::{ApiError, Reply, Request, Scene, selectors};

pub fn stops(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let selected = selectors::select(&params, false, scene)?;
    // Riders look for stops and stations, and not for their stairs and doors.
    let is_for_riders = |stop: &StopIdx| timetable.stops[*stop].location_type <= 1;
    let mut stops = match (params.text("search")?, selected) {
        (Some(text), selected) => {
            let mut found = timetable.nodes.search(text);
            found.retain(|stop| {
                selected.as_ref().map_or(is_for_riders(stop), |it| it.contains(stop))
            });
            found.sort_by_key(|&stop| timetable.stops[stop].parent.is_some());
            found
        }
        (None, Some(selected)) => selected,
        (None, None) if params.has("latlng") => {
            timetable.stops.indices().filter(is_for_riders).collect()
        }
        (None, None) => timetable.stops.indices().collect(),
    };
    if let Some(text) = params.text("latlng")? {
        let read = text.split_once(',').and_then(|(a, b)| {
            Some(Position { latitude: a.trim().parse().ok()?, longitude: b.trim().parse().ok()? })
        });
        let here = read.filter(|it| it.latitude.abs() <= 90.0 && it.longitude.abs() <= 180.0);
        let here = here.ok_or_else(|| {
            ApiError::bad_parameter("latlng", "must be a latitude and a longitude")
        })?;
        let range_m = params.count("range")?.unwrap_or(usize::MAX);
        let near = stops.iter().filter_map(|&stop| {
            Some((timetable.stops[stop].position?.distance_m(here) as usize, stop))
        });
        let mut near: Vec<_> = near.filter(|&(distance_m, _)| distance_m <= range_m).collect();
        near.sort_unstable();
        stops = list(near, |(_, stop)| stop);
    }
    let placed =
        stops.into_iter().filter_map(|stop| stop_feature(&timetable.stops[stop], timetable));
    json::reply(&json::collection(page(&params, placed)?.collect()))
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
pub fn stop_feature<'a>(stop: &'a Stop, timetable: &'a Timetable) -> Option<impl Serialize> {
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
