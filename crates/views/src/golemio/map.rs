//! `/v2/public/vehiclepositions`: a point for each vehicle, written once for each of its fixes.

use std::sync::{Arc, Weak};

use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};
use timepoint_engine::{Changes, LiveVehicle, Snapshot};
use timepoint_timetable::geometry::{Plane, Position};
use timepoint_timetable::{RouteIdx, UnixTime};

use super::json::{self, Encode, object};
use super::params::Params;
use super::{ApiError, Scene, names};
use crate::workings::{Standing, Working};

/// As far as a web map goes.
pub(super) const LATITUDE_LIMIT: f64 = 85.051_128_78;

#[derive(Default)]
pub struct Map {
    /// What the markers were made from. A map that nobody looks at must not keep an old timetable.
    snapshot: Weak<Snapshot>,
    changes: Weak<Changes>,
    /// By the vehicle's slot in the snapshot. Holding each vehicle keeps its address from being reused.
    vehicles: Vec<Option<Arc<LiveVehicle>>>,
    markers: Vec<Option<Marker>>,
    /// The slots that have a marker, by its longitude and latitude.
    places: RTree<GeomWithData<[f64; 2], usize>>,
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
}

/// A box whose left is east of its right crosses the date line, and so is two.
fn rectangles((a, b): (Position, Position)) -> impl Iterator<Item = AABB<[f64; 2]>> {
    let (left, right) = (a.longitude, b.longitude);
    let spans = if left <= right {
        [Some((left, right)), None]
    } else {
        [Some((left, 180.0)), Some((-180.0, right))]
    };
    spans
        .into_iter()
        .flatten()
        .map(move |(west, east)| AABB::from_corners([west, b.latitude], [east, a.latitude]))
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
        let Some((corner, opposite)) = query.area else {
            return self.markers.iter().flatten().filter(is_wanted).collect();
        };
        let middle = corner.moved(corner.to(opposite) * 0.5);
        let plane = Plane::at(middle, middle.latitude);
        let inside =
            rectangles((corner, opposite)).flat_map(|it| self.places.locate_in_envelope(it));
        let mut found: Vec<_> = inside
            .map(|place| {
                let &[longitude, latitude] = place.geom();
                let distance_m = plane.locate(Position { latitude, longitude }).length();
                // One number sorts faster than a pair.
                (distance_m as u64) << 32 | place.data as u64
            })
            .collect();
        found.sort_unstable();
        let markers = found.into_iter().flat_map(|key| &self.markers[key as u32 as usize]);
        markers.filter(is_wanted).collect()
    }

    fn follow(&mut self, snapshot: &Arc<Snapshot>) {
        if std::mem::replace(&mut self.snapshot, Arc::downgrade(snapshot)).ptr_eq(&self.snapshot) {
            return;
        }
        if !std::mem::replace(&mut self.changes, Arc::downgrade(&snapshot.changes))
            .ptr_eq(&self.changes)
        {
            (self.vehicles, self.markers, self.places) = Default::default();
        }
        for (slot, vehicle) in snapshot.vehicle_slots().enumerate() {
            if slot == self.vehicles.len() {
                self.vehicles.push(None);
                self.markers.push(None);
            }
            if self.vehicles[slot].as_ref().map(Arc::as_ptr) != vehicle.map(Arc::as_ptr)
                || self.markers[slot].as_ref().is_some_and(|marker| marker.may_be_held)
            {
                self.vehicles[slot] = vehicle.cloned();
                let marker = vehicle.and_then(|vehicle| marker(vehicle, snapshot));
                let place = |Marker { position, .. }: &Marker| {
                    GeomWithData::new([position.longitude, position.latitude], slot)
                };
                let (from, to) =
                    (self.markers[slot].as_ref().map(place), marker.as_ref().map(place));
                if from != to {
                    from.and_then(|it| self.places.remove(&it));
                    if let Some(place) = to {
                        self.places.insert(place);
                    }
                }
                self.markers[slot] = marker;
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

impl Encode for Marker {
    fn encode(&self, json: &mut Vec<u8>) {
        json.extend_from_slice(&self.json);
    }
}

/// `more` is further members of the collection, each after a comma.
pub fn feature_collection(markers: &[&Marker], more: &str) -> Vec<u8> {
    let bytes: usize = markers.iter().map(|marker| marker.json.len() + 1).sum();
    let mut json = Vec::with_capacity(bytes + more.len() + 64);
    json.extend_from_slice(br#"{"features":"#);
    markers.encode(&mut json);
    json.extend([r#","type":"FeatureCollection""#, more, "}"].into_iter().flat_map(str::bytes));
    json
}
