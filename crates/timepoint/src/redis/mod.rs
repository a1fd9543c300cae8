//! Redis: the layouts that other programs read, and what replicas follow.

mod contracts;
mod databus;
pub mod golemio;
mod health;
mod keys;
mod link;
mod live;
mod mirror;
mod records;
pub mod replication;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult};

use crate::server::{Live, Server};

const TIMEOUT: Duration = Duration::from_secs(4);

/// A server, and our part of its keys.
#[derive(Clone)]
pub struct Redis {
    client: Arc<Client>,
    prefix: Arc<str>,
    health: Arc<health::Health>,
}

impl Redis {
    /// The error leaves the URL out, since it holds a password.
    pub fn new(url: &str, prefix: &str) -> anyhow::Result<Self> {
        let client = Client::open(url).ok();
        let client =
            client.context("--redis must be a URL such as redis://:password@host:6379/0")?;
        let health = Arc::new(health::Health::new(client.get_connection_info().addr()));
        Ok(Self { client: Arc::new(client), prefix: prefix.into(), health })
    }

    /// Keeps Redis a copy of what the server shows.
    pub fn mirror(&self, server: &mut Server, live: &Arc<Live>) {
        let hub = server.hub.clone();
        server.spawn(replication::questions::answer(self.clone(), hub.clone()));
        server.spawn(mirror::keep(live::LiveKeys::default(), self.clone(), hub, live.clone()));
    }

    fn key(&self, key: &str) -> String {
        [&self.prefix, key].concat()
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }
}
