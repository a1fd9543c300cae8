//! Joins entities into a feed. An entity is encoded once, and kept for as long as it is unchanged.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use timepoint_engine::{Changes, Descriptions, LiveTrip, LiveVehicle, Snapshot, Stage};
use timepoint_timetable::UnixTime;

use super::proto::feed_header::Incrementality;
use super::proto::{FeedEntity, FeedHeader};
use super::{alert, modifications, trip_update, vehicle_position};
use crate::alerts::Alerts;

const HEADER_FIELD: u32 = 1;
const ENTITY_FIELD: u32 = 2;
/// A field's number and length.
const LONGEST_PREFIX_BYTES: usize = 6;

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
    /// What else the pieces were made from. A feed that nobody reads must not keep an old timetable.
    source: (Weak<Changes>, Descriptions),
}

impl FeedWriter {
    pub fn new(kind: FeedKind, format: Format) -> Self {
        Self {
            kind,
            format,
            vehicles: Pieces(HashMap::default()),
            trips: Pieces(HashMap::default()),
            source: Default::default(),
        }
    }

    pub fn write(&mut self, snapshot: &Snapshot, alerts: &Alerts, now: UnixTime) -> Vec<u8> {
        let (timetable, format) = (&*snapshot.timetable, self.format);
        let source = (Arc::downgrade(&snapshot.changes), snapshot.descriptions.clone());
        let (changes, descriptions) = std::mem::replace(&mut self.source, source);
        if !changes.ptr_eq(&self.source.0) || !descriptions.ptr_eq(&self.source.1) {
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
struct Pieces<T>(HashMap<usize, Piece<T>>);

struct Piece<T> {
    _source: Arc<T>,
    /// Empty for a source that makes no entity.
    bytes: Vec<u8>,
    is_in_use: bool,
}

impl<T> Pieces<T> {
    fn renew(
        &mut self,
        sources: &[&Arc<T>],
        entity: fn(&T, &Snapshot) -> Option<FeedEntity>,
        snapshot: &Snapshot,
        format: Format,
    ) -> Vec<&[u8]> {
        let address = |source: &Arc<T>| Arc::as_ptr(source).addr();
        for &source in sources {
            let piece = self.0.entry(address(source)).or_insert_with(|| {
                let bytes = entity(source, snapshot).map(|it| encode(&it, ENTITY_FIELD, format));
                Piece { _source: source.clone(), bytes: bytes.unwrap_or_default(), is_in_use: true }
            });
            piece.is_in_use = true;
        }
        self.0.retain(|_, piece| std::mem::take(&mut piece.is_in_use));
        let pieces = sources.iter().map(|source| &*self.0[&address(source)].bytes);
        pieces.filter(|bytes| !bytes.is_empty()).collect()
    }
}

fn encode(message: &(impl Message + serde::Serialize), field: u32, format: Format) -> Vec<u8> {
    match format {
        Format::Protobuf => {
            // The library would measure the message once more, or grow the bytes several times.
            let length = message.encoded_len();
            let mut bytes = Vec::with_capacity(length + LONGEST_PREFIX_BYTES);
            encode_key(field, WireType::LengthDelimited, &mut bytes);
            encode_varint(length as u64, &mut bytes);
            message.encode_raw(&mut bytes);
            bytes
        }
        // These messages have only text keys, so writing them to memory cannot fail.
        Format::Json => serde_json::to_vec(message).unwrap_or_default(),
    }
}
