//! What Prague keeps beside its timetable. All of it is optional.

use foldhash::{HashMap, HashSet};
use regex::Regex;
use timepoint_engine::LiveVehicle;
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{Route, StopIdx, Timetable};

use super::names::fleet_number;
use super::selectors::by_post;
use crate::departures::platforms;

#[derive(Clone, Debug, Default)]
pub struct SideData {
    /// Each national station number's nodes and posts.
    pub cis_stops: HashMap<u32, Vec<(u32, u32)>>,
    /// By the stop of the departure, in the order of the rules.
    pub directions: HashMap<String, Vec<DirectionRule>>,
    /// By line and track circuit.
    pub track_circuits: HashMap<(String, String), Position>,
    pub not_public: NotPublic,
}

#[derive(Clone, Debug)]
pub struct DirectionRule {
    pub next_stop_id: Regex,
    /// An arrow, such as `top-left`.
    pub direction: String,
}

/// Works and replacement vehicles, which have no trips.
#[derive(Clone, Debug, Default)]
pub struct NotPublic {
    pub trams: HashSet<String>,
    pub road_vehicles: HashSet<String>,
    pub lines: HashSet<String>,
}

impl SideData {
    pub fn stops_of_cis(&self, number: u32, timetable: &Timetable) -> Vec<StopIdx> {
        if !self.cis_stops.is_empty() {
            let posts = self.cis_stops.get(&number).into_iter().flatten();
            return posts.flat_map(|&(node, post)| by_post(node, Some(post), timetable)).collect();
        }
        match timetable.nodes.stops_coded(&number.to_string()) {
            [] => by_post(number, None, timetable),
            coded => coded.iter().flat_map(|&stop| platforms(stop, timetable)).collect(),
        }
    }

    /// The last rule that matches wins.
    pub(super) fn direction(&self, stop_id: &str, next_stop_id: &str) -> Option<&str> {
        let rule = self
            .directions
            .get(stop_id)?
            .iter()
            .rfind(|rule| rule.next_stop_id.is_match(next_stop_id))?;
        Some(&rule.direction)
    }
}

impl NotPublic {
    pub fn has(&self, route_type: u16, fleet_number: &str, line: Option<&str>) -> bool {
        let numbers = if route_type == Route::TRAM { &self.trams } else { &self.road_vehicles };
        numbers.contains(fleet_number) || line.is_some_and(|line| self.lines.contains(line))
    }

    /// A listed vehicle's mode, unless it has a run after all.
    pub(super) fn mode_of(&self, vehicle: &LiveVehicle) -> Option<u16> {
        let route_type =
            if vehicle.id.starts_with("service-0-") { Route::TRAM } else { Route::BUS };
        (vehicle.run.is_none()
            && self.has(route_type, fleet_number(&vehicle.id), vehicle.line.as_deref()))
        .then_some(route_type)
    }
}
