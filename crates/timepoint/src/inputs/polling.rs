//! Polls somebody else's GTFS-Realtime VehiclePositions feed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};

use prost::Message;
use reqwest::Url;
use timepoint_views::gtfs_realtime::proto::{FeedHeader, VehiclePosition};
use tokio::time::MissedTickBehavior;

use super::contract::{self, Checked, ITEMS_LIMIT, Records, Value};
use crate::fetch::Fetcher;
use crate::outage::Outage;
use crate::server::{Hub, Input};

const TIMEOUT: Duration = Duration::from_secs(20);
/// Several times a country's positions.
const FEED_LIMIT_BYTES: usize = 64 << 20;

/// The part of a `FeedMessage` that is read. Trip updates in the same feed then cost no memory.
#[derive(Message)]
struct Feed {
    #[prost(message, required, tag = "1")]
    header: FeedHeader,
    #[prost(message, repeated, tag = "2")]
    entities: Vec<Entity>,
}

#[derive(Message)]
struct Entity {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(bool, tag = "2")]
    is_deleted: bool,
    #[prost(message, optional, boxed, tag = "4")]
    vehicle: Option<Box<VehiclePosition>>,
}

/// Counts a feed's entities without keeping them.
#[derive(Message)]
struct Count {
    #[prost(message, repeated, tag = "2")]
    entities: Vec<()>,
}

/// A failed poll harms nothing. It is counted, and logged when the cause changes.
pub async fn poll(url: Url, every: Duration, hub: Arc<Hub>) -> anyhow::Result<()> {
    let fetcher = Fetcher::new(TIMEOUT, FEED_LIMIT_BYTES)?;
    // Some providers put the key in the path.
    let work = format!("poll the positions at {}", url.origin().ascii_serialization());
    let mut ticks = tokio::time::interval(every);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut previous, mut outage) = (None, Outage::default());
    loop {
        ticks.tick().await;
        let polled = fetcher.get(&url).await.and_then(|body| {
            // A frozen feed with no timestamps would otherwise look fresh for ever.
            let fresh = if previous.as_ref() == Some(&body) { Vec::new() } else { reports(&body)? };
            previous = Some(body);
            Ok(fresh)
        });
        match outage.note(&work, polled) {
            Some(reports) => hub.send(Input::Poll, reports).await,
            None => hub.front.metrics.count_failed_poll(),
        }
    }
}

fn reports(body: &[u8]) -> anyhow::Result<Vec<Checked>> {
    const RUBBISH: &str = "it is not a GTFS-Realtime feed";
    let count = Count::decode(body).context(RUBBISH)?.entities.len();
    ensure!(count <= ITEMS_LIMIT, "it has over {ITEMS_LIMIT} entities");
    let feed = Feed::decode(body).context(RUBBISH)?;
    // An empty reply decodes, since the decoder does not insist on required fields.
    ensure!(!feed.header.gtfs_realtime_version.is_empty(), "{RUBBISH}: it has no header");
    Ok(feed.entities.iter().filter_map(|entity| report(entity, feed.header.timestamp)).collect())
}

fn report(entity: &Entity, feed_timestamp: Option<u64>) -> Option<Checked> {
    let vehicle = entity.vehicle.as_ref().filter(|_| !entity.is_deleted)?;
    let (position, trip) = (vehicle.position.as_ref()?, vehicle.trip.as_ref());
    let names = vehicle.vehicle.iter().flat_map(|vehicle| [vehicle.id(), vehicle.label()]);
    let id = names.into_iter().find(|name| !name.is_empty()).unwrap_or(&entity.id);
    let timestamp =
        vehicle.timestamp.filter(|&time| time > 0).or(feed_timestamp.filter(|&time| time > 0));
    let number = |number: Option<f64>| number.map_or(Value::Absent, Value::Number);
    Some(contract::check(Records::Either, |name| match (name, trip) {
        ("vehicle_id", _) => Value::Text(id),
        ("timestamp", _) => number(timestamp.map(|time| time as f64)),
        ("latitude", _) => Value::Number(position.latitude.into()),
        ("longitude", _) => Value::Number(position.longitude.into()),
        ("speed", _) => number(position.speed.map(f64::from)),
        ("bearing", _) => number(position.bearing.map(f64::from)),
        ("odometer", _) => number(position.odometer),
        ("occupancy_percentage", _) => number(vehicle.occupancy_percentage.map(f64::from)),
        ("trip_id", Some(trip)) => Value::Text(trip.trip_id()),
        ("route_id", Some(trip)) => Value::Text(trip.route_id()),
        ("start_date", Some(trip)) => Value::Text(trip.start_date()),
        ("start_time", Some(trip)) => Value::Text(trip.start_time()),
        _ => Value::Absent,
    }))
}
