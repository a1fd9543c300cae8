//! The replica's side: keeps a copy of the leader's snapshot and registry, and shows it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, FromRedisValue, Value};
use serde::de::DeserializeOwned;
use timepoint_engine::Snapshot;

use super::entities::{Trip, Vehicle, trip_named};
use super::{ANNOUNCEMENT, Announcement, FORMAT, Leader, News, Place, timetable};
use crate::golemio::side_files::{Files, SideFiles};
use crate::outage::Outage;
use crate::redis::{Redis, keys};
use crate::registry::Registry;
use crate::server::{Front, Live};
use crate::timetables::Version;

/// What was heard is live for this long. A standby takes over sooner.
const TRUSTED: Duration = Duration::from_secs(15);
const WAIT_MILLIS: u32 = 1000;
const RETRY: Duration = Duration::from_millis(500);
/// So many entities are read at once, while Redis serves nobody else.
const BATCH: usize = 1000;

/// A stream's entries: each one's id, and its fields.
type Entries = Vec<(String, Vec<Vec<u8>>)>;

pub async fn follow(redis: Redis, front: Arc<Front>) -> anyhow::Result<()> {
    let (mut outage, mut copy) = (Outage::default(), None);
    loop {
        let mut note = |followed: anyhow::Result<()>| {
            front.metrics.set_redis_failing("", followed.is_err());
            outage.note("follow the leader through Redis", followed);
            withdraw_if_stale(&front);
        };
        let Err(error): anyhow::Result<Infallible> = async {
            let mut reader =
                Reader { connection: redis.connect().await?, redis: &redis, front: &front };
            let mut cursor = None;
            loop {
                reader.step(&mut cursor, &mut copy).await?;
                note(front.term.is_certain().then_some(()).context("no leader is writing there"));
            }
        }
        .await;
        note(Err(error));
        tokio::time::sleep(RETRY).await;
    }
}

/// Boards fall back to the timetable.
fn withdraw_if_stale(front: &Front) {
    let Some(live) = front.live.get().filter(|_| !front.term.is_certain()) else { return };
    let shown = live.snapshot();
    if shown.vehicle_slots().next().is_some() {
        live.publish(shown.without_vehicles());
    }
}

struct Copy {
    leader: Leader,
    /// Of the last announcement that it has all of.
    place: Option<Place>,
    version: Arc<Version>,
    snapshot: Snapshot,
    registry: Registry,
}

struct Reader<'a> {
    redis: &'a Redis,
    connection: MultiplexedConnection,
    front: &'a Front,
}

impl Reader<'_> {
    /// Waits a moment for announcements after `cursor`, and catches up with them.
    async fn step(
        &mut self,
        cursor: &mut Option<String>,
        copy: &mut Option<Copy>,
    ) -> anyhow::Result<()> {
        let mut read = redis::cmd("XREAD");
        read.arg((
            "BLOCK",
            WAIT_MILLIS,
            "STREAMS",
            self.redis.key(keys::NEWS),
            cursor.as_deref().unwrap_or("$"),
        ));
        let streams: Option<Vec<(String, Entries)>> =
            read.query_async(&mut self.connection).await?;
        let entries =
            streams.into_iter().flatten().next().map_or_else(Vec::new, |(_, entries)| entries);
        let heard = Instant::now();
        *cursor = entries.last().map(|(id, _)| id.clone());
        // With no leader, a new replica can still show the timetable that the last one left.
        if entries.is_empty() && self.front.live.initialized() {
            return Ok(());
        }

        let mut place = copy.as_mut().and_then(|copy| copy.place.take());
        let mut news = place.map(|_| News::default());
        for (_, fields) in &entries {
            let announcement: Option<Announcement> = match &fields[..] {
                [name, json] if name == ANNOUNCEMENT.as_bytes() => {
                    serde_json::from_slice(json).ok()
                }
                _ => None,
            };
            let before = std::mem::replace(&mut place, announcement.as_ref().map(|it| it.place));
            let next = announcement.filter(|it| before.map(Place::next) == Some(it.place));
            news = news.zip(next).map(|(news, next)| news.and(next.news));
        }
        let (copy, news) = match (copy, news) {
            (Some(copy), Some(news)) => (copy, news),
            (copy, _) => self.start_afresh(copy).await?,
        };
        self.catch_up(copy, &news).await?;
        copy.place = place;
        self.show(copy, (!entries.is_empty()).then_some(heard));
        Ok(())
    }

    /// Empties the copy, and returns everything as news.
    async fn start_afresh<'c>(
        &mut self,
        copy: &'c mut Option<Copy>,
    ) -> anyhow::Result<(&'c mut Copy, News)> {
        let leader = read_leader(self.connection.get(self.redis.key(keys::LEADER)).await?)?;
        let (version, timetable) = match copy {
            Some(copy) if copy.leader.timetable == leader.timetable => {
                (copy.version.clone(), copy.snapshot.timetable.clone())
            }
            _ => timetable::read(&leader.timetable, self.redis, &mut self.connection).await?,
        };
        let mut names = async |key| {
            let names: Vec<Vec<u8>> = self.connection.hkeys(self.redis.key(key)).await?;
            anyhow::Ok(names.into_iter().filter_map(|name| String::from_utf8(name).ok()).collect())
        };
        let news = News {
            vehicles: names(keys::VEHICLES).await?,
            trips: names(keys::TRIPS).await?,
            resources: names(keys::RESOURCES).await?,
            has_side_files: true,
        };
        let (snapshot, registry) = (Snapshot::new(timetable), Registry::default());
        Ok((copy.insert(Copy { leader, place: None, version, snapshot, registry }), news))
    }

    async fn catch_up(&mut self, copy: &mut Copy, news: &News) -> anyhow::Result<()> {
        let (timetable, epoch) = (copy.snapshot.timetable.clone(), copy.leader.epoch);
        for ids in news.vehicles.chunks(BATCH) {
            let beside = ids.iter().flat_map(|id| [keys::position(id), keys::occupancy(id)]);
            let (vehicles, hashes) =
                self.fetch::<Vehicle>(epoch, keys::VEHICLES, ids, beside).await?;
            let mut hashes = hashes
                .into_iter()
                .map(|it| FromRedisValue::from_redis_value(it).unwrap_or_default());
            for (id, vehicle) in ids.iter().zip(vehicles) {
                let records = [(); 2].map(|()| hashes.next().unwrap_or_default());
                copy.snapshot
                    .copy_vehicle(id, vehicle.and_then(|it| it.read(id, &records, &timetable)));
            }
        }
        for names in news.trips.chunks(BATCH) {
            let (trips, _) = self.fetch::<Trip>(epoch, keys::TRIPS, names, []).await?;
            for (name, trip) in names.iter().zip(trips) {
                if let Some(dated) = trip_named(name, &timetable) {
                    copy.snapshot.set_trip(dated, trip.and_then(|it| it.read(dated, &timetable)));
                }
            }
        }
        for names in news.resources.chunks(BATCH) {
            let (documents, _) = self.fetch(epoch, keys::RESOURCES, names, []).await?;
            for (name, document) in names.iter().zip(documents) {
                let (kind, id) = name.split_once(' ').unwrap_or_default();
                copy.registry.set(kind, id, document);
            }
        }
        if news.has_side_files {
            let mut files = Files::new();
            let listed =
                read_leader(self.connection.get(self.redis.key(keys::LEADER)).await?)?.side_files;
            for name in
                SideFiles::NAMES.into_iter().filter(|name| listed.iter().any(|it| it == name))
            {
                let file = timetable::read_file(
                    &self.redis.key(&keys::static_file(name)),
                    &mut self.connection,
                )
                .await?;
                files.extend(file.map(|file| (name, file)));
            }
            match SideFiles::read(files, copy.leader.timetable.encoding()) {
                Ok(side) => self.front.side.store(Arc::new(side)),
                Err(error) => tracing::warn!("cannot read the side files in Redis: {error:#}"),
            }
        }
        // The setting comes first, so that nothing is shown under an earlier one.
        self.front.access.follow(copy.leader.policy.clone());
        if news.has_side_files || !news.resources.is_empty() {
            copy.registry = self.front.registrar.adopt(copy.registry.clone());
            copy.snapshot.describe(&copy.registry.descriptions);
            copy.snapshot.change_service(&copy.registry.changes);
        }
        Ok(())
    }

    /// Fields of one of our hashes, and at the same moment some whole hashes `beside` it.
    async fn fetch<T: DeserializeOwned>(
        &mut self,
        epoch: u32,
        key: &str,
        names: &[String],
        beside: impl IntoIterator<Item = String>,
    ) -> anyhow::Result<(Vec<Option<T>>, Vec<Value>)> {
        let mut read = redis::pipe();
        read.atomic().ignore_errors();
        for key in beside {
            read.hgetall(self.redis.key(&key));
        }
        read.cmd("HMGET").arg(self.redis.key(key)).arg(names).get(self.redis.key(keys::LEADER));
        let mut values: Vec<Value> = read.query_async(&mut self.connection).await?;
        let own = Value::Array(values.split_off(values.len().saturating_sub(2)));
        let (fields, leader): (Vec<Option<Vec<u8>>>, _) = FromRedisValue::from_redis_value(own)?;
        ensure!(read_leader(leader)?.epoch == epoch, "its keys are being written afresh");
        Ok((fields.into_iter().map(|json| serde_json::from_slice(&json?).ok()).collect(), values))
    }

    fn show(&self, copy: &Copy, heard: Option<Instant>) {
        let (front, Copy { leader, version, .. }) = (self.front, copy);
        if let Some(heard) = heard {
            front.term.extend(heard + TRUSTED);
        }
        let snapshot = if front.term.is_certain() {
            copy.snapshot.clone()
        } else {
            copy.snapshot.without_vehicles()
        };
        let Some(live) = front.live.get() else {
            return drop(front.live.set(Live::new(snapshot, version.clone(), leader.clock)));
        };
        live.version.store(version.clone());
        live.clock.store(Arc::new(leader.clock));
        live.publish(snapshot);
    }
}

fn read_leader(json: Option<Vec<u8>>) -> anyhow::Result<Leader> {
    let json: serde_json::Value =
        serde_json::from_slice(&json.context("no leader has written there")?)?;
    ensure!(json["format"] == FORMAT, "the leader is of another version");
    Ok(serde_json::from_value(json)?)
}

impl News {
    fn and(mut self, later: Self) -> Self {
        for (names, later) in [
            (&mut self.vehicles, later.vehicles),
            (&mut self.trips, later.trips),
            (&mut self.resources, later.resources),
        ] {
            names.extend(later);
            names.sort_unstable();
            names.dedup();
        }
        Self { has_side_files: self.has_side_files || later.has_side_files, ..self }
    }
}
