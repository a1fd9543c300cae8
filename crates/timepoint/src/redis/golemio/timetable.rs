//! The lane of what follows the timetable, the side files and the alerts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use timepoint_timetable::{StopIdx, Timetable, TripIdx, UnixTime};
use timepoint_views::golemio::Scene;
use timepoint_views::golemio::caches::{Fields, Json, config, departures, duties, stops, trips};

use super::ensure::SlowLane;
use super::lifetimes::{self, DEPARTURES_SECS, TRIP_STOPS_SECS};
use super::pieces::in_pieces;
use super::sets::ActiveSet;
use super::{keys, static_files};
use crate::golemio::Moment;
use crate::golemio::side_files::SideFiles;
use crate::redis::link::Link;
use crate::redis::mirror::Lane;
use crate::redis::records::Changes;
use crate::server::{Hub, Live};

const REFRESH_SECS: i64 = 3600;
/// What expires at night is written again so long before.
const MARGIN_SECS: i64 = 60;

#[derive(Default)]
pub struct TimetableCaches {
    stops: ActiveSet,
    infotexts: ActiveSet,
    written: Written,
    /// What a new timetable or a new day may leave over.
    claimed: BTreeSet<String>,
    claimed_files: BTreeSet<String>,
}

/// What Redis's keys were made from.
#[derive(Default)]
struct Written {
    infotexts: Option<[Fields; 2]>,
    source: Option<(Arc<Timetable>, Arc<SideFiles>)>,
    changes: Arc<timepoint_engine::Changes>,
    good_until: Option<UnixTime>,
    version_id: Option<String>,
}

impl Lane for TimetableCaches {
    const NAME: &str = "Golemio's timetable caches";
    const INFIX: &str = "golemio:timetable:";
    const PASS_EVERY: Duration = Duration::from_secs(1);

    fn forget_written(&mut self) {
        self.rebuild();
        self.stops.forget_written();
        self.infotexts.forget_written();
        // The next link finds in Redis what is still ours.
        (self.claimed, self.claimed_files) = Default::default();
    }

    async fn pass(&mut self, link: &mut Link, hub: &Hub, live: &Live) -> anyhow::Result<()> {
        let moment = Moment::now(&hub.front, live);
        let (scene, timetable, written) =
            (moment.scene(), &moment.snapshot.timetable, &mut self.written);
        let infotexts = config::infotexts(scene);
        if written.infotexts.as_ref() != Some(&infotexts) {
            self.infotexts.swap(link, keys::INFOTEXTS, keys::INFOTEXTS_PARTS, &infotexts).await?;
            written.infotexts = Some(infotexts);
        }
        let mut last = link.changes();
        let before = written.source.replace((timetable.clone(), moment.side.clone()));
        if !before
            .is_some_and(|it| Arc::ptr_eq(&it.0, timetable) && Arc::ptr_eq(&it.1, &moment.side))
        {
            let (mut changes, stops) = (link.changes(), stops::all(scene));
            let key = changes.key(keys::NOT_PUBLIC);
            changes.commands().set(key, config::not_public(&scene.side.not_public));
            link.write(changes).await?;
            self.stops.swap(link, keys::STOPS, keys::STOPS_PARTS, &stops).await?;
            written.good_until = None;
        }
        let changes_before =
            std::mem::replace(&mut written.changes, moment.snapshot.changes.clone());
        if written.good_until < Some(scene.now) {
            let nightly_secs = lifetimes::nightly_secs(scene.now, &timetable.zone);
            let mut claimed = BTreeSet::new();
            let own =
                trips::current(scene).into_iter().map(|it| ((*timetable.trips[it].id).into(), it));
            write_trip_stops(link, scene, own.chain(trips::added(scene)).collect()).await?;
            let stops: Vec<_> =
                timetable.stops.named().filter_map(|(id, _)| timetable.stops.find(id)).collect();
            write_boards(link, scene, &stops, &mut claimed).await?;
            write_duties(link, scene, nightly_secs, &mut claimed).await?;
            replace(&mut self.claimed, claimed, &mut last);
            written.good_until = Some(scene.now + REFRESH_SECS.min(nightly_secs - MARGIN_SECS));
        } else if !Arc::ptr_eq(&changes_before, &written.changes) {
            let mut stops = changes_before.stops_altered(timetable);
            stops.append(&mut written.changes.stops_altered(timetable));
            write_boards(link, scene, &Vec::from_iter(stops), &mut self.claimed).await?;
            write_trip_stops(link, scene, trips::added(scene)).await?;
        }
        let version = live.version();
        if written.version_id.as_ref() != Some(&version.id) {
            let claimed = static_files::write(link, &version.zip).await?;
            replace(&mut self.claimed_files, claimed, &mut last);
            written.version_id = Some(version.id.clone());
        }
        link.finish(last).await
    }
}

impl SlowLane for TimetableCaches {
    fn rebuild(&mut self) {
        self.written = Written::default();
    }
}

fn replace(claimed: &mut BTreeSet<String>, wanted: BTreeSet<String>, changes: &mut Changes) {
    claimed.difference(&wanted).for_each(|key| changes.delete(key));
    *claimed = wanted;
}

async fn write_trip_stops(
    link: &mut Link,
    scene: Scene<'_>,
    trips: Vec<(String, TripIdx)>,
) -> anyhow::Result<()> {
    let timetable = &*scene.snapshot.timetable;
    in_pieces(link, &trips, |changes, &(ref id, trip)| {
        let key = changes.key(&keys::trip_stops(id));
        changes.commands().set_ex(key, trips::stops(trip, timetable), TRIP_STOPS_SECS as u64);
    })
    .await
}

async fn write_boards(
    link: &mut Link,
    scene: Scene<'_>,
    stops: &[StopIdx],
    claimed: &mut BTreeSet<String>,
) -> anyhow::Result<()> {
    let timetable = &*scene.snapshot.timetable;
    in_pieces(link, stops, |changes, &stop| {
        let (key, rows) =
            (keys::departures(&timetable.stops[stop].id), departures::at(stop, scene));
        let whole = changes.claim(&key);
        changes
            .commands()
            .unlink(&whole)
            .zadd_multiple(&whole, &rows)
            .expire(&whole, DEPARTURES_SECS);
        claimed.insert(key);
    })
    .await
}

async fn write_duties(
    link: &mut Link,
    scene: Scene<'_>,
    nightly_secs: i64,
    claimed: &mut BTreeSet<String>,
) -> anyhow::Result<()> {
    let timetable = &*scene.snapshot.timetable;
    let mut set = |changes: &mut Changes, entry: Option<(String, Json)>, secs: Option<i64>| {
        let Some((key, json)) = entry else { return };
        let whole = changes.claim(&key);
        match secs {
            Some(secs) => changes.commands().set_ex(whole, json, secs as u64),
            None => changes.commands().set(whole, json),
        };
        claimed.insert(key);
    };
    in_pieces(link, &Vec::from_iter(duties::runs(timetable)), |changes, &(route_id, number)| {
        let run = duties::run(route_id, number, scene);
        set(changes, run.map(|(line, json)| (keys::run(line, number), json)), Some(nightly_secs));
    })
    .await?;
    let cis = duties::CisNumbers::new(scene);
    let blocks: Vec<_> = timetable.blocks.named().collect();
    in_pieces(link, &blocks, |changes, (id, trips)| {
        let block = duties::block(trips, &cis, scene);
        set(changes, block.map(|json| (keys::block(id), json)), Some(nightly_secs));
    })
    .await?;
    in_pieces(link, &Vec::from_iter(duties::numbers(timetable)), |changes, &(licence, number)| {
        let trip = duties::numbered(licence, number, scene);
        set(changes, trip.map(|json| (keys::regional_trip(licence, number), json)), None);
    })
    .await
}
