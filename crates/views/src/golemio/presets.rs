//! Saved displays, and `/v3/pid/departurepresets`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::json::{self, list, object};
use super::params::Params;
use super::{Reply, Request, Scene, board_query};

#[derive(Clone, Debug, Deserialize)]
pub struct Preset {
    #[serde(default)]
    pub name: String,
    query: String,
    #[serde(default)]
    note: String,
    #[serde(default)]
    is_testing: bool,
}

impl Preset {
    pub fn sets(&self, parameter: &'static str) -> bool {
        Params::new(self.query()).has(parameter)
    }

    pub(super) fn query(&self) -> &str {
        self.query.trim_start_matches('?')
    }
}

pub fn presets(scene: Scene<'_>, _: Request<'_>) -> Reply {
    let timetable = scene.timetable();
    json::reply(&list(scene.presets, |preset| {
        let stops = list(
            board_query::stops(&Params::new(preset.query()), scene).unwrap_or_default(),
            |stop| &timetable.stops[stop],
        );
        object! {
            note: &preset.note,
            route_name: &preset.name,
            is_testing: preset.is_testing,
            stops: list(&stops, |&stop| &*stop.id),
            stops_routes: list(stops.into_iter().filter(|stop| !stop.calls.is_empty()), |stop| {
                let routes = stop.calls.iter().map(|&(pattern, _)| &timetable.routes[timetable.patterns[pattern].route]);
                let routes: BTreeMap<_, _> = routes.map(|route| (&*route.id, route)).collect();
                object! { stop_id: &*stop.id, routes: list(routes, |(id, it)| object! { id: id, r#type: it.route_type, name: &*it.name }) }
            }),
        }
    }))
}
