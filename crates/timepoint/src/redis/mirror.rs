//! Keeps one lane of keys up to date.
//!
//! It has a task of its own, and queues nothing: each pass writes how the present state differs
//! from what was last written. So a slow Redis gets fewer passes, and holds nothing else back.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::Redis;
use super::link::Link;
use crate::server::{Hub, Live};

const RETRY: Duration = Duration::from_secs(1);

pub trait Lane: Send {
    /// What it writes, for the log.
    const NAME: &str;
    /// What tells its mark and its list of keys from another lane's.
    const INFIX: &str;
    const PASS_EVERY: Duration;

    /// Nothing is known of what Redis holds, so the next pass writes everything.
    fn forget_written(&mut self);

    fn pass(
        &mut self,
        link: &mut Link,
        hub: &Hub,
        live: &Live,
    ) -> impl Future<Output = anyhow::Result<()>> + Send;
}

pub async fn keep<L: Lane>(
    mut lane: L,
    redis: Redis,
    hub: Arc<Hub>,
    live: Arc<Live>,
) -> anyhow::Result<()> {
    loop {
        let note = |passed: anyhow::Result<()>| {
            hub.front.metrics.set_redis_failing(L::NAME, passed.is_err());
            redis.health.note(L::NAME, passed);
        };
        let Err(error): anyhow::Result<Infallible> = async {
            let mut link = Link::open(&redis, L::INFIX, hub.front.term.clone()).await?;
            loop {
                lane.pass(&mut link, &hub, &live).await?;
                note(Ok(()));
                tokio::time::sleep(L::PASS_EVERY).await;
            }
        }
        .await;
        note(Err(error));
        lane.forget_written();
        tokio::time::sleep(RETRY).await;
    }
}
