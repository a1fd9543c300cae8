//! Rebuilding the slow caches on request. Requests go through Redis, so they reach whichever server
//! leads, and those that come together are met by one rebuild.

use std::time::Duration;

use anyhow::ensure;
use redis::AsyncCommands;
use redis::aio::MultiplexedConnection;

use super::{DelayComputations, TimetableCaches, keys};
use crate::redis::Redis;
use crate::redis::keys::writer;
use crate::redis::link::Link;
use crate::redis::mirror::Lane;
use crate::server::{Hub, Live};

const LANES: [&str; 2] = [DelayComputations::INFIX, TimetableCaches::INFIX];
/// Far longer than a rebuild takes. It only clears up after a server that has gone.
const REQUEST_SECS: i64 = 3600;
const POLL_EVERY: Duration = Duration::from_millis(100);

pub(super) trait SlowLane: Lane {
    /// The next pass writes everything.
    fn rebuild(&mut self);
}

/// A lane that takes requests.
pub(super) struct Ensured<L>(pub L);

impl<L: SlowLane> Lane for Ensured<L> {
    const NAME: &str = L::NAME;
    const INFIX: &str = L::INFIX;
    const PASS_EVERY: Duration = L::PASS_EVERY;

    fn forget_written(&mut self) {
        self.0.forget_written();
    }

    async fn pass(&mut self, link: &mut Link, hub: &Hub, live: &Live) -> anyhow::Result<()> {
        let mut changes = link.changes();
        let key = changes.key(&keys::requests(L::INFIX));
        let requests: Vec<Vec<u8>> = link.connection.smembers(&key).await?;
        if requests.is_empty() {
            return self.0.pass(link, hub, live).await;
        }
        self.0.rebuild();
        self.0.pass(link, hub, live).await?;
        changes.commands().srem(key, requests);
        link.write(changes).await
    }
}

/// Returns once it is done.
pub async fn rebuild(redis: &Redis) -> anyhow::Result<()> {
    let mut connection = redis.connect().await?;
    let request = ask(redis, &mut connection).await?;
    for lane in LANES {
        while connection.sismember(redis.key(&keys::requests(lane)), request).await? {
            let is_kept: bool = connection.exists(redis.key(&writer(lane))).await?;
            ensure!(is_kept, "no server keeps Golemio's caches in that Redis, under that prefix");
            tokio::time::sleep(POLL_EVERY).await;
        }
    }
    Ok(())
}

/// Returns the request's id.
pub(super) async fn ask(
    redis: &Redis,
    connection: &mut MultiplexedConnection,
) -> anyhow::Result<u64> {
    let (request, mut writes) = (getrandom::u64()?, redis::pipe());
    for key in LANES.map(|lane| redis.key(&keys::requests(lane))) {
        writes.sadd(&key, request).expire(&key, REQUEST_SECS);
    }
    writes.atomic().exec_async(connection).await?;
    Ok(request)
}
