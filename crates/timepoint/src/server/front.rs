//! What riders' requests are answered from. A leader and a replica each have one.

use std::sync::Arc;

use arc_swap::ArcSwap;
use timepoint_engine::Snapshot;
use timepoint_timetable::{ServiceDate, UnixTime};
use tokio::sync::{SetOnce, watch};

use super::leading::Term;
use super::metrics::Metrics;
use super::watchers::Watchers;
use super::{Clock, Stopping};
use crate::access::Access;
use crate::cli::ServerOptions;
use crate::console::Console;
use crate::golemio::side_files::SideFiles;
use crate::http::Editions;
use crate::registry::Registrar;
use crate::timetables::Version;

pub struct Front {
    /// Set once the timetable is loaded, and the runs are back.
    pub live: SetOnce<Arc<Live>>,
    pub term: Term,
    pub registrar: Arc<Registrar>,
    pub access: Access,
    pub console: Console,
    pub side: ArcSwap<SideFiles>,
    pub editions: Editions,
    pub metrics: Metrics,
    pub stopping: Stopping,
}

impl Front {
    pub fn new(options: &ServerOptions, registrar: Arc<Registrar>, term: Term) -> Arc<Self> {
        Arc::new(Self {
            live: SetOnce::new(),
            term,
            access: Access::new(registrar.clone(), options),
            console: Console::new(options),
            registrar,
            side: ArcSwap::default(),
            editions: Editions::new(),
            metrics: Metrics::new(),
            stopping: Stopping::default(),
        })
    }
}

pub struct Live {
    snapshot: ArcSwap<Snapshot>,
    pub version: ArcSwap<Version>,
    pub clock: ArcSwap<Clock>,
    /// Changes with each new snapshot.
    pub published: watch::Sender<()>,
    pub watchers: Watchers,
}

impl Live {
    pub fn new(snapshot: Snapshot, version: Arc<Version>, clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            snapshot: ArcSwap::from_pointee(snapshot),
            version: ArcSwap::new(version),
            clock: ArcSwap::from_pointee(clock),
            published: watch::Sender::new(()),
            watchers: Watchers::default(),
        })
    }

    pub fn publish(&self, snapshot: Snapshot) {
        let next = Arc::new(snapshot);
        self.watchers.tell(&self.snapshot(), &next, || self.snapshot.store(next.clone()));
        if !self.published.is_closed() {
            self.published.send_replace(());
        }
    }

    /// The clock is read second, so that nothing in the snapshot is newer than the time.
    pub fn now(&self) -> (Arc<Snapshot>, UnixTime) {
        (self.snapshot(), self.clock().now())
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    pub fn version(&self) -> Arc<Version> {
        self.version.load_full()
    }

    pub fn clock(&self) -> Clock {
        **self.clock.load()
    }

    pub fn today(&self) -> ServiceDate {
        ServiceDate::at(self.clock().now(), &self.snapshot().timetable.zone)
    }
}
