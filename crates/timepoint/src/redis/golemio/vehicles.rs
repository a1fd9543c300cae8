//! The lane of what changes with every fix: the vehicle set, stop times and the feeds.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use timepoint_timetable::Timetable;
use timepoint_views::golemio::Scene;
use timepoint_views::golemio::caches::vehicles as values;
use timepoint_views::workings::Working;

use super::lifetimes::{self, SET_SECS, STOP_TIMES_SECS};
use super::pieces::in_pieces;
use super::{feeds, keys};
use crate::golemio::Moment;
use crate::redis::link::Link;
use crate::redis::mirror::Lane;
use crate::redis::records::Changes;
use crate::server::{Hub, Live};

#[derive(Default)]
pub struct Vehicles {
    timetable: Option<Arc<Timetable>>,
    stop_times: Written,
    regional_buses: Written,
    /// Every other pass writes the set, and only such stop times as it would lack.
    is_light: bool,
}

impl Lane for Vehicles {
    const NAME: &str = "Golemio's vehicles and feeds";
    const INFIX: &str = "golemio:vehicles:";
    const PASS_EVERY: Duration = Duration::from_millis(2500);

    fn forget_written(&mut self) {
        *self = Self::default();
    }

    async fn pass(&mut self, link: &mut Link, hub: &Hub, live: &Live) -> anyhow::Result<()> {
        let moment = Moment::now(&hub.front, live);
        let (scene, timetable) = (moment.scene(), &moment.snapshot.timetable);
        let mut ended = Vec::new();
        if self.timetable.replace(timetable.clone()).is_some_and(|it| !Arc::ptr_eq(&it, timetable))
        {
            ended.extend(std::mem::take(&mut self.stop_times.0).into_keys());
        }
        let workings = in_order(scene);
        let nightly_secs = lifetimes::nightly_secs(scene.now, &timetable.zone);
        in_pieces(link, &workings, |changes, working| {
            let key = keys::stop_times(&working.vehicle.id, &working.schedule.trip_id());
            if !self.is_light || !self.stop_times.0.contains_key(&key) {
                let json = values::stop_times(working, scene);
                self.stop_times.set(changes, key, &json, STOP_TIMES_SECS);
            }
            if let Some((unit, json)) = values::regional_bus(working, scene) {
                self.regional_buses.set(changes, keys::regional_bus(unit), &json, nightly_secs);
            }
        })
        .await?;
        write_set(link, &workings, scene).await?;
        ended.retain(|key| !self.stop_times.0.contains_key(key));
        in_pieces(link, &ended, |changes, key| changes.delete(key)).await?;
        if !self.is_light {
            feeds::write(link, &hub.front, live).await?;
            self.stop_times.forget_expired();
            self.regional_buses.forget_expired();
        }
        self.is_light = !self.is_light;
        Ok(())
    }
}

/// Those that lead come first, and so are first in their trips' lists. Of a vehicle's laps of one
/// trip, which would share their keys, only the first is kept.
fn in_order(scene: Scene<'_>) -> Vec<Working<'_>> {
    let mut workings = values::workings(scene);
    workings.dedup_by_key(|it| (std::ptr::from_ref(it.vehicle), it.schedule.dated.trip));
    workings.sort_by_cached_key(|it| !it.leads(scene.snapshot));
    workings
}

/// Nobody knows of a set until it is announced, so it need not be written in one transaction.
async fn write_set(
    link: &mut Link,
    workings: &[Working<'_>],
    scene: Scene<'_>,
) -> anyhow::Result<()> {
    /// Of the points in one command.
    const POINTS: usize = 500;
    let mut last = link.changes();
    let set = last.key(&keys::set(keys::VEHICLES, getrandom::u32()?));
    in_pieces(link, workings, |changes, working| {
        let (vehicle_id, trip_id) = (&*working.vehicle.id, &*working.schedule.trip_id());
        let (writes, json) = (changes.commands(), values::working(working, scene));
        let (of_trip, own) = if working.run.is_some() {
            (keys::trip(&set, trip_id), keys::vehicle(&set, vehicle_id))
        } else {
            let (pair, trips) = (keys::pair(vehicle_id, trip_id), &scene.snapshot.timetable.trips);
            // Golemio's code looks for it among the trips' lists, where a trip may have that name.
            if trips.find(&pair).is_none() {
                writes.set_ex(keys::future_trip(&set, &pair), &json, SET_SECS as u64);
            }
            (keys::future_trip(&set, trip_id), keys::future_vehicle(&set, &pair))
        };
        writes.rpush(&of_trip, vehicle_id).expire(&of_trip, SET_SECS);
        writes.set_ex(own, json, SET_SECS as u64);
    })
    .await?;
    let points: Vec<_> = (workings.iter())
        .filter_map(|it| Some((values::map_position(it)?, &*it.vehicle.id)))
        .map(|(position, id)| (position.longitude, position.latitude, id))
        .collect();
    in_pieces(link, &points.chunks(POINTS).collect::<Vec<_>>(), |changes, points| {
        changes.commands().cmd("GEOADD").arg(&set).arg(points).expire(&set, SET_SECS);
    })
    .await?;
    for schedule in values::cancelled(scene) {
        let key = keys::cancelled_trip(&set, &schedule.trip_id());
        last.commands().set_ex(key, values::cancellation(&schedule, scene), SET_SECS as u64);
        last.end_group();
    }
    let channel = last.key(keys::VEHICLES);
    last.commands().publish(channel, &set);
    link.write(last).await
}

/// Keys that expire by themselves.
#[derive(Default)]
struct Written(HashMap<String, Writing>);

struct Writing {
    hash: u64,
    time: Instant,
    lasts: Duration,
}

impl Written {
    /// An unchanged value is written again only so often, to keep it alive.
    const RENEW_EVERY: Duration = Duration::from_mins(1);

    fn set(&mut self, changes: &mut Changes, key: String, value: &[u8], secs: i64) {
        let hash = foldhash::quality::FixedState::default().hash_one(value);
        let holds = |it: &Writing| it.hash == hash && it.time.elapsed() < Self::RENEW_EVERY;
        if !self.0.get(&key).is_some_and(holds) {
            let (whole, lasts) = (changes.key(&key), Duration::from_secs(secs as u64));
            changes.commands().set_ex(whole, value, lasts.as_secs());
            self.0.insert(key, Writing { hash, time: Instant::now(), lasts });
        }
    }

    fn forget_expired(&mut self) {
        let now = Instant::now();
        self.0.retain(|_, it| now < it.time + it.lasts);
    }
}
