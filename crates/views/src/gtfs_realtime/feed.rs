//! Joins entities into a feed. An entity is encoded once, and kept for as long as it is unchanged.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use prost::Message;
use timepoint_engine::{LiveTrip, LiveVehicle, Snapshot, Stage};
use timepoint_timetable::UnixTime;

use super::proto::feed_header::Incrementality;
use super::proto::{FeedEntity, FeedHeader};
use super::{alert, modifications, trip_update, vehicle_position};
use crate::alerts::Alerts;

const HEADER_FIELD: u32 = 1;
const ENTITY_FIELD: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FeedKind {
    VehiclePositions,
    TripUpdates,
    Alerts,
    /// Trip updates, each with its vehicle's position.
    Combined,
    DisplayAlerts,
}

impl FeedKind {
    pub const ALL: [Self; 5] = [
        Self::VehiclePositions,
        Self::TripUpdates,
        Self::Alerts,
        Self::Combined,
        Self::DisplayAlerts,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::VehiclePositions => "vehicle_positions",
            Self::TripUpdates => "trip_updates",
            Self::Alerts => "alerts",
            Self::Combined => "pid_feed",
            Self::DisplayAlerts => "pid_display_alerts",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Protobuf,
    Json,
}

/// Writes one feed in one format, again and again.
pub struct FeedWriter {
    kind: FeedKind,
    format: Format,
    vehicles: Pieces<LiveVehicle>,
    trips: Pieces<LiveTrip>,
    /// What the pieces were made from.
    source: Option<Snapshot>,
}

impl FeedWriter {
    pub fn new(kind: FeedKind, format: Format) -> Self {
        Self {
            kind,
            format,
            vehicles: Pieces(HashMap::default()),
            trips: Pieces(HashMap::default()),
            source: None,
        }
    }

    pub fn write(&mut self, snapshot: &Snapshot, alerts: &Alerts, now: UnixTime) -> Vec<u8> {
        let (timetable, format) = (&*snapshot.timetable, self.format);
        let is_alike = |old: &Snapshot| {
            Arc::ptr_eq(&old.changes, &snapshot.changes)
                && old.descriptions.ptr_eq(&snapshot.descriptions)
        };
        if !self.source.replace(snapshot.clone()).as_ref().is_some_and(is_alike) {
            (self.vehicles.0, self.trips.0) = Default::default();
        }
        // These are few, and depend on the time, so they are written afresh.
        let others = match self.kind {
            FeedKind::VehiclePositions => Vec::new(),
            FeedKind::TripUpdates => {
                [modifications::entities(snapshot, now), trip_update::changed(snapshot, now)]
                    .concat()
            }
            FeedKind::Combined => trip_update::changed(snapshot, now),
            FeedKind::Alerts => alert::for_planners(alerts, timetable, now),
            FeedKind::DisplayAlerts => alert::for_displays(alerts, timetable, now),
        };
        let others: Vec<_> =
            others.iter().map(|entity| encode(entity, ENTITY_FIELD, format)).collect();
        let trips = || trips_in_order(snapshot, now);
        let kept = match self.kind {
            FeedKind::VehiclePositions => self.vehicles.renew(
                &vehicles_in_order(snapshot, now),
                vehicle_position::entity,
                snapshot,
                format,
            ),
            FeedKind::TripUpdates => {
                self.trips.renew(&trips(), trip_update::entity, snapshot, format)
            }
            FeedKind::Combined => {
                self.trips.renew(&trips(), trip_update::combined_entity, snapshot, format)
            }
            FeedKind::Alerts | FeedKind::DisplayAlerts => Vec::new(),
        };
        let pieces = others.iter().map(Vec::as_slice).chain(kept);
        let header = FeedHeader {
            gtfs_realtime_version: "2.0".into(),
            incrementality: Some(Incrementality::FullDataset.into()),
            timestamp: Some(now.0 as u64),
            feed_version: timetable.version.clone(),
        };
        let header = encode(&header, HEADER_FIELD, format);
        let (open, between, close): (&[u8], &[u8], &[u8]) = match format {
            Format::Protobuf => (b"", b"", b""),
            Format::Json => (br#"{"header":"#, br#","entity":["#, b"]}"),
        };
        let mut parts = vec![open, &header, between];
        for (place, piece) in pieces.enumerate() {
            if format == Format::Json && place > 0 {
                parts.push(b",");
            }
            parts.push(piece);
        }
        parts.push(close);
        parts.concat()
    }
}

// Consumers that index a feed by trip or by vehicle keep the last entity for each. So both feeds
// end with the current trips and their leading vehicles, in one order.

fn trips_in_order(snapshot: &Snapshot, now: UnixTime) -> Vec<&Arc<LiveTrip>> {
    let mut trips: Vec<_> = snapshot.trips(now).collect();
    trips.sort_by_cached_key(|trip| {
        (!matches!(trip.stage, Stage::Upcoming | Stage::Held), trip.dated)
    });
    trips
}

fn vehicles_in_order(snapshot: &Snapshot, now: UnixTime) -> Vec<&Arc<LiveVehicle>> {
    let leads: HashSet<_> =
        snapshot.trips(now).map(|trip| (trip.dated, &trip.vehicle_id)).collect();
    let mut vehicles: Vec<_> = snapshot.vehicles(now).collect();
    vehicles.sort_by_cached_key(|vehicle| {
        vehicle.run.map(|run| run.trip).filter(|&trip| leads.contains(&(trip, &vehicle.id)))
    });
    vehicles
}

/// Encoded entities by the address of their source, which is held so that it cannot be reused.
struct Pieces<T>(HashMap<usize, (Arc<T>, Option<Vec<u8>>)>);

impl<T> Pieces<T> {
    fn renew(
        &mut self,
        sources: &[&Arc<T>],
        entity: fn(&T, &Snapshot) -> Option<FeedEntity>,
        snapshot: &Snapshot,
        format: Format,
    ) -> Vec<&[u8]> {
        let address = |source: &Arc<T>| Arc::as_ptr(source).addr();
        let mut before = std::mem::take(&mut self.0);
        self.0.extend(sources.iter().map(|&source| {
            let piece = before.remove(&address(source)).unwrap_or_else(|| {
                (
                    source.clone(),
                    entity(source, snapshot).map(|entity| encode(&entity, ENTITY_FIELD, format)),
                )
            });
            (address(source), piece)
        }));
        sources.iter().filter_map(|source| self.0[&address(source)].1.as_deref()).collect()
    }
}

fn encode(message: &(impl Message + serde::Serialize), field: u32, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    match format {
        Format::Protobuf => prost::encoding::message::encode(field, message, &mut bytes),
        // These messages have only text keys, so writing them to memory cannot fail.
        Format::Json => drop(serde_json::to_writer(&mut bytes, message)),
    }
    bytes
}
