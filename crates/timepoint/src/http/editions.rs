//! The feeds as of one second. All of an edition's feeds come from one snapshot, so they agree,
//! and each is built only if somebody asks for it.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use foldhash::HashMap;
use timepoint_engine::Snapshot;
use timepoint_timetable::UnixTime;
use timepoint_views::alerts::Alerts;
use timepoint_views::gtfs_realtime::{FeedKind, FeedWriter, Format};
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::gzip;
use crate::server::Live;

/// An unchanged feed gets a new timestamp this often. Consumers want one within 20 or 30 s.
const REFRESH_SECS: i64 = 10;
/// A clock set back by less than this is waited for, since a feed's time must never go back.
const CLOCK_STEP_SECS: i64 = 60;

pub type FeedFile = (FeedKind, Format);

fn for_each_file<T>(make: impl Fn(FeedFile) -> T) -> HashMap<FeedFile, T> {
    let files =
        FeedKind::ALL.into_iter().flat_map(|kind| [(kind, Format::Protobuf), (kind, Format::Json)]);
    files.map(|file| (file, make(file))).collect()
}

pub struct Editions {
    current: Mutex<Option<Arc<Edition>>>,
    writers: HashMap<FeedFile, Mutex<FeedWriter>>,
}

pub struct Edition {
    pub time: UnixTime,
    pub snapshot: Arc<Snapshot>,
    alerts: Arc<Alerts>,
    /// Until when it holds if the engine publishes nothing new.
    good_until: UnixTime,
    bodies: HashMap<FeedFile, Body>,
}

#[derive(Default)]
struct Body {
    plain: OnceCell<Bytes>,
    gzipped: OnceCell<Bytes>,
}

impl Editions {
    pub fn new() -> Self {
        let writers = for_each_file(|(kind, format)| Mutex::new(FeedWriter::new(kind, format)));
        Self { current: Mutex::default(), writers }
    }

    pub fn current(&self, live: &Live, alerts: &Arc<Alerts>) -> Arc<Edition> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let (snapshot, now) = live.now();
        let holds = |edition: &Arc<Edition>| {
            let is_unchanged = Arc::ptr_eq(&edition.snapshot, &snapshot)
                && Arc::ptr_eq(&edition.alerts, alerts)
                && now <= edition.good_until;
            now > edition.time - CLOCK_STEP_SECS && (now <= edition.time || is_unchanged)
        };
        current.take_if(|edition| !holds(edition));
        current.get_or_insert_with(|| Arc::new(Edition::new(snapshot, alerts.clone(), now))).clone()
    }

    /// Lets go of an edition that nobody has asked to replace, and so of its timetable.
    pub fn tidy(&self, now: UnixTime) {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|edition| now > edition.time + CLOCK_STEP_SECS);
    }

    /// One that no request is held to, so that making it delays no news.
    pub fn private(live: &Live, alerts: Arc<Alerts>) -> Edition {
        let (snapshot, now) = live.now();
        Edition::new(snapshot, alerts, now)
    }

    pub async fn body(
        &self,
        edition: &Edition,
        file: FeedFile,
        gzipped: bool,
    ) -> std::io::Result<Bytes> {
        let body = &edition.bodies[&file];
        let write = || {
            let mut writer = self.writers[&file].lock().unwrap_or_else(PoisonError::into_inner);
            Bytes::from(writer.write(&edition.snapshot, &edition.alerts, edition.time))
        };
        let plain = body.plain.get_or_init(async || block_in_place(write)).await;
        if gzipped {
            body.gzipped
                .get_or_try_init(async || block_in_place(|| gzip::compress(plain)))
                .await
                .cloned()
        } else {
            Ok(plain.clone())
        }
    }
}

impl Edition {
    fn new(snapshot: Arc<Snapshot>, alerts: Arc<Alerts>, time: UnixTime) -> Self {
        let vehicles = snapshot.vehicles(time).map(|vehicle| vehicle.live_until);
        let lapses = vehicles.chain(snapshot.trips(time).map(|trip| trip.live_until));
        let good_until = lapses.fold(time + REFRESH_SECS - 1, UnixTime::min);
        Self { time, snapshot, alerts, good_until, bodies: for_each_file(|_| Body::default()) }
    }
}
