//! `/v2/public/vehiclepositions`: a point for each vehicle, written once for each of its fixes.

use std::sync::Arc;

use timepoint_engine::{LiveVehicle, Snapshot};
use timepoint_timetable::geometry::{Plane, Position};
use timepoint_timetable::{RouteIdx, UnixTime};

use super::json::{self, object};
use super::params::Params;
use super::{ApiError, Scene, names};
use crate::workings::{Standing, Working};

/// As far as a web map goes.
pub(super) const LATITUDE_LIMIT: f64 = 85.051_128_78;

#[derive(Default)]
pub struct Map {
    /// What the markers were made from.
    snapshot: Option<Arc<Snapshot>>,
    /// By the vehicle's slot in the snapshot. Holding each vehicle keeps its address from being reused.
    vehicles: Vec<Option<Arc<LiveVehicle>>>,
    markers: Vec<Option<Marker>>,
    /// Each marker's again, close together, so that a search by area reads little memory.
    positions: Vec<Position>,
}

#[derive(Clone)]
pub struct Marker {
    position: Position,
    live_until: UnixTime,
    route: RouteIdx,
    /// It waits for a connection, so its delay can change without a fix of its own.
    may_be_held: bool,
    pub vehicle_id: Arc<str>,
    /// A `GeoJSON` feature.
    pub json: Arc<[u8]>,
}

pub struct MapQuery {
    /// The north-west and south-east corners.
    area: Option<(Position, Position)>,
    lines: Vec<String>,
    route_types: Vec<u16>,
}

impl MapQuery {
    pub fn parse(query: &str) -> Result<Self, ApiError> {
        let params = Params::new(query);
        let area = |text: &str| match text
            .split(',')
            .map(|it| it.trim().parse().ok())
            .collect::<Option<Vec<f64>>>()?[..]
        {
            [top, left, bottom, right]
                if [top, bottom].iter().all(|it| it.abs() <= LATITUDE_LIMIT)
                    && [left, right].iter().all(|it| it.abs() <= 180.0) =>
            {
                Some((
                    Position { latitude: top.max(bottom), longitude: left },
                    Position { latitude: top.min(bottom), longitude: right },
                ))
            }
            _ => None,
        };
        let bad = || {
            ApiError::bad_parameter(
                "boundingBox",
                "must be top latitude, left longitude, bottom latitude, right longitude",
            )
        };
        Ok(Self {
            area: params.text("boundingBox")?.map(|text| area(text).ok_or_else(bad)).transpose()?,
            lines: params.list("routeShortName").map(String::from).collect(),
            route_types: params.choices("routeType", &names::MODES)?,
        })
    }

    /// A box whose left is east of its right crosses the date line.
    fn covers(&self, Position { latitude, longitude }: Position) -> bool {
        self.area.is_none_or(|(a, b)| {
            let (is_east, is_west) = (longitude >= a.longitude, longitude <= b.longitude);
            // Counting is quicker than branching on what cannot be foreseen.
            let sides = [is_east, is_west, latitude >= b.latitude, latitude <= a.latitude];
            let wanted = if a.longitude <= b.longitude { 4 } else { 3 };
            sides.into_iter().map(u8::from).sum::<u8>() >= wanted
        })
    }
}

impl Map {
    /// The nearest to the middle of the box first.
    pub fn markers(&mut self, query: &MapQuery, scene: Scene<'_>) -> Vec<&Marker> {
        self.follow(scene.snapshot);
        let is_wanted = |marker: &&Marker| {
            let route = || &scene.timetable().routes[marker.route];
            scene.now <= marker.live_until
                && (query.lines.is_empty()
                    || query.lines.iter().any(|line| **line == *route().name))
                && (query.route_types.is_empty() || query.route_types.contains(&route().route_type))
        };
        let inside = self
            .positions
            .iter()
            .zip(&self.markers)
            .filter(|(position, _)| query.covers(**position));
        let mut markers: Vec<_> = inside.flat_map(|(_, marker)| marker).filter(is_wanted).collect();
        if let Some((corner, opposite)) = query.area {
            let middle = corner.moved(corner.to(opposite) * 0.5);
            let plane = Plane::at(middle, middle.latitude);
            markers.sort_by_cached_key(|marker| plane.locate(marker.position).length() as u32);
        }
        markers
    }

    fn follow(&mut self, snapshot: &Arc<Snapshot>) {
        match self.snapshot.replace(snapshot.clone()) {
            Some(before) if Arc::ptr_eq(&before, snapshot) => return,
            Some(before) if Arc::ptr_eq(&before.changes, &snapshot.changes) => {}
            _ => (self.vehicles, self.markers, self.positions) = Default::default(),
        }
        for (slot, vehicle) in snapshot.vehicle_slots().enumerate() {
            if slot == self.vehicles.len() {
                self.vehicles.push(None);
                self.markers.push(None);
                self.positions.push(Position { latitude: 0.0, longitude: 0.0 });
            }
            if self.vehicles[slot].as_ref().map(Arc::as_ptr) != vehicle.map(Arc::as_ptr)
                || self.markers[slot].as_ref().is_some_and(|marker| marker.may_be_held)
            {
                self.vehicles[slot] = vehicle.cloned();
                self.positions[slot] = vehicle.map_or(self.positions[slot], |it| it.fix.position);
                self.markers[slot] = vehicle.and_then(|vehicle| marker(vehicle, snapshot));
            }
        }
    }
}

fn marker(vehicle: &LiveVehicle, snapshot: &Snapshot) -> Option<Marker> {
    let working =
        Working::current(vehicle, snapshot).filter(|it| it.standing() != Standing::Cancelled)?;
    let properties = object! {
        gtfs_trip_id: working.schedule.trip_id(),
        route_type: names::mode(working.route),
        gtfs_route_short_name: &*working.route.name,
        bearing: working.bearing().map(|bearing| bearing.round() as u16),
        delay: working.delay_secs(),
        vehicle_id: &*vehicle.id,
        state_position: names::state(&working),
    };
    Some(Marker {
        position: vehicle.fix.position,
        live_until: vehicle.live_until,
        route: working.schedule.pattern.route,
        may_be_held: !working.has_begun()
            && snapshot.timetable.feeders(working.schedule.dated).next().is_some(),
        vehicle_id: vehicle.id.clone(),
        json: json::bytes(&json::feature(vehicle.fix.position, properties)).into(),
    })
}

/// `more` is further members of the collection, each after a comma.
pub fn feature_collection(markers: &[&Marker], more: &str) -> Vec<u8> {
    let mut parts: Vec<&[u8]> = vec![br#"{"features":["#];
    parts.extend(markers.iter().flat_map(|marker| [&b","[..], &marker.json]).skip(1));
    parts.extend([br#"],"type":"FeatureCollection""#, more.as_bytes(), b"}"]);
    parts.concat()
}
