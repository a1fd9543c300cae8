//! The leader's side: writes what replicas need and Databús's keys lack, and announces it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use timepoint_engine::Snapshot;

use super::entities::{Trip, Vehicle, trip_name};
use super::{ANNOUNCEMENT, Announcement, FORMAT, Leader, News, Place, timetable};
use crate::golemio::side_files::SideFiles;
use crate::redis::keys;
use crate::redis::records::Changes;
use crate::registry::Registry;
use crate::registry::kinds::{ALERT, PRESET, SERVICE_CHANGE, TOKEN, VEHICLE};
use crate::server::{Front, Live};

/// With no news, replicas still hear from their leader this often.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// Fifteen seconds of news. A replica that is further behind reads everything again.
const ANNOUNCEMENTS_KEPT: usize = 100;

#[derive(Default)]
pub struct Publisher {
    written: Option<Written>,
    files: timetable::WrittenFiles,
}

struct Written {
    place: Place,
    announced: Option<Instant>,
    label: timetable::Label,
    snapshot: Arc<Snapshot>,
    registry: Arc<Registry>,
    side: Option<Arc<SideFiles>>,
}

impl Publisher {
    /// Starts afresh if nothing is written, or it was written for another timetable.
    pub fn begin(
        &mut self,
        snapshot: &Snapshot,
        live: &Live,
        changes: &mut Changes,
    ) -> anyhow::Result<()> {
        if self
            .written
            .as_ref()
            .is_some_and(|it| Arc::ptr_eq(&it.snapshot.timetable, &snapshot.timetable))
        {
            return Ok(());
        }
        let own = [keys::LEADER, keys::NEWS, keys::VEHICLES, keys::TRIPS, keys::RESOURCES];
        let own = own.map(|key| changes.claim(key));
        changes.commands().unlink(&own);
        self.written = Some(Written {
            place: Place { epoch: getrandom::u32()?, serial: 0 },
            announced: None,
            label: timetable::write(
                &live.version(),
                &snapshot.timetable,
                &mut self.files,
                changes,
            )?,
            snapshot: Arc::new(Snapshot::new(snapshot.timetable.clone())),
            registry: Arc::default(),
            side: None,
        });
        Ok(())
    }

    /// Returns whether there is anything to write.
    pub fn follow(
        &mut self,
        snapshot: &Arc<Snapshot>,
        front: &Front,
        live: &Live,
        changes: &mut Changes,
    ) -> anyhow::Result<bool> {
        let Some(written) = &mut self.written else { return Ok(false) };
        let (before, policy) = (
            std::mem::replace(&mut written.snapshot, snapshot.clone()),
            front.access.rider_policy(),
        );
        let (timetable, has_moved) = (&*snapshot.timetable, !Arc::ptr_eq(&before, snapshot));
        let mut news = News::default();
        if has_moved {
            let vehicles = snapshot.vehicles_changed_since(&before).map(|(id, live)| {
                (id.into(), live.map(|(slot, live)| Vehicle::new(slot, live, timetable)))
            });
            news.vehicles = write_fields(keys::VEHICLES, vehicles, changes)?;
            let trips = snapshot.trips_changed_since(&before);
            let trips =
                trips.map(|(dated, live)| (trip_name(dated, timetable), live.map(Trip::new)));
            news.trips = write_fields(keys::TRIPS, trips, changes)?;
        }

        let registry = front.registrar.current();
        let kinds = [&VEHICLE, &ALERT, &SERVICE_CHANGE, &PRESET].into_iter();
        let resources = kinds.chain(policy.needs_token().then_some(&TOKEN)).flat_map(|kind| {
            let edited = registry.changed_since(&written.registry, kind);
            edited.map(|(id, document)| (format!("{} {id}", kind.name), document))
        });
        news.resources = write_fields(keys::RESOURCES, resources, changes)?;
        written.registry = registry;

        let side = front.side.load_full();
        news.has_side_files =
            written.side.replace(side.clone()).is_none_or(|it| !Arc::ptr_eq(&it, &side));
        for name in SideFiles::NAMES.into_iter().filter(|_| news.has_side_files) {
            self.files.replace(&keys::static_file(name), side.files.get(name), changes);
        }

        match written.announced {
            // Replicas read the first of an epoch as news of everything.
            None => news = News::default(),
            Some(time) if !has_moved && news == News::default() && time.elapsed() < HEARTBEAT => {
                return Ok(false);
            }
            Some(_) => {}
        }
        (written.place, written.announced) = (written.place.next(), Some(Instant::now()));
        let (place, timetable) = (written.place, written.label.clone());
        let leader = Leader {
            format: FORMAT,
            epoch: place.epoch,
            timetable,
            clock: live.clock(),
            side_files: side.files.keys().map(|&name| name.into()).collect(),
            policy,
        };
        let [leader_key, news_key] = [keys::LEADER, keys::NEWS].map(|key| changes.key(key));
        changes.commands().set(leader_key, serde_json::to_vec(&leader)?);
        changes.commands().cmd("XADD").arg(news_key).arg(("MAXLEN", ANNOUNCEMENTS_KEPT, "*"));
        changes
            .commands()
            .arg(ANNOUNCEMENT)
            .arg(serde_json::to_vec(&Announcement { place, news })?);
        Ok(true)
    }
}

/// Sets or deletes fields of a hash, and returns their names.
fn write_fields(
    key: &str,
    fields: impl Iterator<Item = (String, Option<impl Serialize>)>,
    changes: &mut Changes,
) -> serde_json::Result<Vec<String>> {
    let (key, mut names, mut json) = (changes.key(key), Vec::new(), Vec::new());
    for (name, value) in fields {
        changes.end_group();
        if let Some(value) = value {
            json.clear();
            serde_json::to_writer(&mut json, &value)?;
            changes.commands().hset(&key, &name, &json);
        } else {
            changes.commands().hdel(&key, &name);
        }
        names.push(name);
    }
    Ok(names)
}
