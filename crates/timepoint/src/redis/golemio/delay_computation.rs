//! The lane of each live trip's times and path, which are large and seldom change.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use timepoint_timetable::{DatedTrip, Schedule, Timetable};
use timepoint_views::golemio::Scene;
use timepoint_views::golemio::caches::{Json, trips, vehicles};

use super::ensure::SlowLane;
use super::keys;
use super::lifetimes::DELAY_COMPUTATION_SECS;
use super::pieces::in_pieces;
use crate::golemio::Moment;
use crate::redis::link::Link;
use crate::redis::mirror::Lane;
use crate::redis::records::Changes;
use crate::server::{Hub, Live};

const RENEW_EVERY: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct DelayComputations {
    timetable: Option<Arc<Timetable>>,
    /// When each one's lifetime was last set.
    renewed: HashMap<DatedTrip, Instant>,
    has_json: Option<bool>,
}

impl Lane for DelayComputations {
    const NAME: &str = "Golemio's live trips";
    const INFIX: &str = "golemio:trips:";
    const PASS_EVERY: Duration = Duration::from_secs(1);

    fn forget_written(&mut self) {
        *self = Self::default();
    }

    async fn pass(&mut self, link: &mut Link, hub: &Hub, live: &Live) -> anyhow::Result<()> {
        let moment = Moment::now(&hub.front, live);
        let (timetable, mut before) =
            (&moment.snapshot.timetable, std::mem::take(&mut self.renewed));
        if self.timetable.replace(timetable.clone()).is_some_and(|it| !Arc::ptr_eq(&it, timetable))
        {
            before.clear();
        }
        let has_json = match self.has_json {
            Some(known) => known,
            None => *self.has_json.insert(has_json(link).await?),
        };
        let now = Instant::now();
        in_pieces(link, &wanted(moment.scene()), |changes, schedule| {
            let renewed = before.remove(&schedule.dated);
            let recent = renewed.filter(|&time| now < time + RENEW_EVERY);
            self.renewed.insert(schedule.dated, recent.unwrap_or(now));
            if recent.is_none() {
                let value =
                    renewed.is_none().then(|| trips::delay_computation(schedule, timetable));
                write(changes, &schedule.trip_id(), value.as_ref().map(|it| &it[..]), has_json);
            }
        })
        .await?;
        link.write(link.changes()).await
    }
}

impl SlowLane for DelayComputations {
    fn rebuild(&mut self) {
        self.forget_written();
    }
}

/// The earliest first, and one for each trip id, however many laps are live.
fn wanted(scene: Scene<'_>) -> Vec<Schedule<'_>> {
    let mut trips: Vec<_> = vehicles::workings(scene).iter().map(|it| it.schedule).collect();
    trips.sort_unstable_by_key(|it| it.dated);
    let mut ids = HashSet::default();
    trips.retain(|it| ids.insert(it.trip_id()));
    trips
}

async fn has_json(link: &mut Link) -> anyhow::Result<bool> {
    let [key, _] = keys::delay_computation("");
    let mut probe = redis::cmd("JSON.GET");
    match probe.arg(link.changes().key(&key)).exec_async(&mut link.connection).await {
        Ok(()) => Ok(true),
        Err(refusal) if matches!(refusal.code(), Some("ERR" | "NOPERM")) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// With no properties, it only renews the lifetime.
fn write(changes: &mut Changes, trip_id: &str, properties: Option<&[(&str, Json)]>, as_json: bool) {
    for key in keys::delay_computation(trip_id).map(|key| changes.key(&key)) {
        let writes = changes.commands();
        match properties {
            Some(all) if as_json => {
                writes.unlink(&key).cmd("JSON.SET").arg(&key).arg("$").arg(object(all))
            }
            Some(all) => writes.unlink(&key).hset_multiple(&key, all),
            None => writes,
        }
        .expire(&key, DELAY_COMPUTATION_SECS);
    }
}

fn object(properties: &[(&str, Json)]) -> Json {
    let members =
        properties.iter().map(|(name, json)| [b"\"", name.as_bytes(), b"\":", json].concat());
    [&b"{"[..], &members.collect::<Vec<_>>().join(&b','), b"}"].concat()
}
