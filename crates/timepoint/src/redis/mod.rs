//! Keeps Redis a copy of the present snapshot, for other programs to read.
//!
//! It has a task of its own, and queues nothing: each pass writes how the newest snapshot differs
//! from what was last written. So a slow Redis gets fewer passes, and holds nothing else back.

mod databus;
mod keys;
mod link;
mod records;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use link::Link;
use records::Changes;

use crate::outage::Outage;
use crate::server::{Hub, Live};

const PASS_EVERY: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);

pub struct Mirror {
    client: redis::Client,
    prefix: String,
    link: Option<Link>,
    databus: databus::Layout,
}

impl Mirror {
    /// The error leaves the URL out, since it holds a password.
    pub fn new(url: &str, prefix: &str) -> anyhow::Result<Self> {
        let client = redis::Client::open(url).ok();
        let client =
            client.context("--redis must be a URL such as redis://:password@host:6379/0")?;
        Ok(Self { client, prefix: prefix.into(), link: None, databus: databus::Layout::default() })
    }

    pub async fn follow(mut self, hub: Arc<Hub>, live: Arc<Live>) -> anyhow::Result<()> {
        let mut outage = Outage::default();
        loop {
            let passed = self.pass(&hub, &live).await;
            hub.metrics.set_redis_failing(passed.is_err());
            let has_passed = outage.note("write to Redis", passed).is_some();
            tokio::time::sleep(if has_passed { PASS_EVERY } else { RETRY }).await;
        }
    }

    /// After a failure the link is gone, and with it what is known of Redis.
    async fn pass(&mut self, hub: &Hub, live: &Live) -> anyhow::Result<()> {
        let mut link = match self.link.take() {
            Some(link) => link,
            None => Link::open(&self.client, &self.prefix, hub.term.number).await?,
        };
        let leftovers = link.watch().await?;
        anyhow::ensure!(hub.term.is_certain(), "this server may no longer lead");
        if leftovers.is_some() {
            self.databus.forget_written();
        }
        let mut changes = Changes::new(&self.prefix, leftovers.unwrap_or_default());
        self.databus.follow(&live.snapshot(), &mut changes);
        link.write(changes).await?;
        self.link = Some(link);
        Ok(())
    }
}
