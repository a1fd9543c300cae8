//! The lane of what changes with every fix: Databús's keys, and what replicas need beside them.
//! They share transactions, since a replica reads both.

use std::time::Duration;

use super::databus::Layout;
use super::link::Link;
use super::mirror::Lane;
use super::replication::Publisher;
use crate::server::{Hub, Live};

#[derive(Default)]
pub struct LiveKeys {
    databus: Layout,
    publisher: Publisher,
}

impl Lane for LiveKeys {
    const NAME: &str = "the live state";
    const INFIX: &str = "";
    const PASS_EVERY: Duration = Duration::from_millis(150);

    fn forget_written(&mut self) {
        self.databus.forget_written();
        self.publisher = Publisher::default();
    }

    async fn pass(&mut self, link: &mut Link, hub: &Hub, live: &Live) -> anyhow::Result<()> {
        let (snapshot, mut changes) = (live.snapshot(), link.changes());
        let is_due = tokio::task::block_in_place(|| {
            self.publisher.begin(&snapshot, live, &mut changes)?;
            self.databus.follow(&snapshot, &mut changes);
            self.publisher.follow(&snapshot, &hub.front, live, &mut changes)
        });
        if is_due? { link.finish(changes).await } else { Ok(()) }
    }
}
