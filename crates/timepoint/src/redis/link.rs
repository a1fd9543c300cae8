//! A connection whose writes count only while no other writer has been at the keys.
//!
//! Each transaction leaves this link's mark, and runs only if the mark has not changed since it was
//! read. Any other mark, or none, means that Redis was flushed, restored or written by another.

use std::time::Duration;

use anyhow::{Context, ensure};
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, AsyncConnectionConfig, Client};

use super::keys;
use super::records::Changes;

const TIMEOUT: Duration = Duration::from_secs(4);
/// A mark lapses, so that a term from another database does not shut us out for good.
const MARK_SECS: u64 = 8;

pub struct Link {
    connection: MultiplexedConnection,
    writer_key: String,
    written_key: String,
    term: i64,
    name: u64,
    /// How many transactions it has made, which shows a Redis that has gone back to an earlier state.
    count: u64,
}

impl Link {
    pub async fn open(client: &Client, prefix: &str, term: i64) -> anyhow::Result<Self> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        Ok(Self {
            connection: client.get_multiplexed_async_connection_with_config(&config).await?,
            writer_key: [prefix, keys::WRITER].concat(),
            written_key: [prefix, keys::WRITTEN].concat(),
            term,
            name: getrandom::u64()?,
            count: 0,
        })
    }

    /// Begins a pass. Where Redis is not as this link left it, returns every key of ours that it has.
    pub async fn watch(&mut self) -> anyhow::Result<Option<Vec<String>>> {
        let mut watch = redis::pipe();
        watch.cmd("WATCH").arg(&self.writer_key).ignore().get(&self.writer_key);
        let (mark,): (Option<String>,) = watch.query_async(&mut self.connection).await?;
        if mark == Some(self.mark()) {
            return Ok(None);
        }
        let term = mark.and_then(|mark| mark.split(' ').next()?.parse().ok());
        ensure!(term <= Some(self.term), "a later leader is writing there");
        Ok(Some(self.connection.smembers(&self.written_key).await?))
    }

    pub async fn write(&mut self, changes: Changes<'_>) -> anyhow::Result<()> {
        self.count += 1;
        let mut transaction = redis::pipe();
        transaction.atomic().set_ex(&self.writer_key, self.mark(), MARK_SECS).ignore();
        changes.add_to(&mut transaction);
        let done: Option<()> = transaction.query_async(&mut self.connection).await?;
        done.context("another server is writing there")
    }

    fn mark(&self) -> String {
        format!("{} {:x} {}", self.term, self.name, self.count)
    }
}
