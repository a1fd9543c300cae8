//! The present, held for as long as views are made from it.

use std::sync::Arc;

use timepoint_engine::Snapshot;
use timepoint_timetable::UnixTime;
use timepoint_views::golemio::Scene;

use super::side_files::SideFiles;
use crate::registry::Registry;
use crate::server::{Front, Live};

pub struct Moment {
    pub snapshot: Arc<Snapshot>,
    pub side: Arc<SideFiles>,
    pub now: UnixTime,
    registry: Arc<Registry>,
}

impl Moment {
    pub fn now(front: &Front, live: &Live) -> Self {
        let (snapshot, now) = live.now();
        Self { snapshot, side: front.side.load_full(), now, registry: front.registrar.current() }
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene {
            snapshot: &self.snapshot,
            alerts: &self.registry.alerts,
            presets: &self.registry.presets,
            side: &self.side.data,
            now: self.now,
        }
    }
}
