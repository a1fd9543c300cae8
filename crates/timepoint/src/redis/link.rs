//! A connection whose writes count only while no other writer has been at the keys.
//!
//! Each transaction leaves this link's mark, and runs only if the mark has not changed since it was
//! read. Any other mark, or none, means that Redis was flushed, restored or written by another.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use redis::AsyncCommands;
use redis::aio::MultiplexedConnection;

use super::records::{Changes, Transaction};
use super::{Redis, keys};
use crate::server::leading::Term;

/// A mark lapses, so that a term from another database does not shut us out for good.
const MARK_SECS: u64 = 8;

pub struct Link {
    redis: Redis,
    pub connection: MultiplexedConnection,
    writer_key: String,
    written_key: String,
    term: Term,
    name: u64,
    /// How many transactions it has made, which shows a Redis that has gone back to an earlier state.
    count: u64,
    /// Keys that were ours before this link, and that it has yet to write.
    leftovers: BTreeSet<String>,
}

impl Link {
    /// Links of different lanes write different keys, and do not wait for each other.
    pub async fn open(redis: &Redis, lane: &str, term: Term) -> anyhow::Result<Self> {
        let mut link = Self {
            redis: redis.clone(),
            connection: redis.connect().await?,
            writer_key: redis.key(&keys::writer(lane)),
            written_key: redis.key(&keys::written(lane)),
            term,
            name: getrandom::u64()?,
            count: 0,
            leftovers: BTreeSet::new(),
        };
        // The mark comes first, so that an earlier writer can add nothing to the list.
        link.transact(Transaction::default()).await?;
        link.leftovers = link.connection.smembers(&link.written_key).await?;
        Ok(link)
    }

    pub fn changes(&self) -> Changes {
        Changes::new(&self.redis.prefix)
    }

    /// It must be called every few seconds, even with no changes, or the mark lapses.
    pub async fn write(&mut self, changes: Changes) -> anyhow::Result<()> {
        let Changes { earlier, mut last, mut gone, .. } = changes;
        for key in earlier.iter().chain([&last]).flat_map(|it| &it.claimed) {
            gone.remove(key);
            self.leftovers.remove(key);
        }
        if !gone.is_empty() {
            last.commands.unlink(&gone).srem(&self.written_key, &gone);
        }
        for transaction in earlier.into_iter().chain([last]) {
            self.transact(transaction).await?;
        }
        Ok(())
    }

    /// With these changes all is written, so whatever else was ours is deleted.
    pub async fn finish(&mut self, mut changes: Changes) -> anyhow::Result<()> {
        changes.gone.append(&mut self.leftovers);
        self.write(changes).await
    }

    async fn transact(&mut self, transaction: Transaction) -> anyhow::Result<()> {
        let Transaction { mut commands, claimed } = transaction;
        let mut watch = redis::pipe();
        watch.cmd("WATCH").arg(&self.writer_key).ignore().get(&self.writer_key);
        let (mark,): (Option<String>,) = watch.query_async(&mut self.connection).await?;
        let term = mark.as_ref().and_then(|mark| mark.split(' ').next()?.parse().ok());
        ensure!(term <= Some(self.term.number), "a later leader is writing there");
        ensure!(self.count == 0 || mark == Some(self.mark()), "it has lost what was written");
        ensure!(self.term.is_certain(), "this server may no longer lead");
        self.count += 1;
        if !claimed.is_empty() {
            commands.sadd(&self.written_key, claimed);
        }
        commands.atomic().set_ex(&self.writer_key, self.mark(), MARK_SECS);
        let done: Option<redis::Value> = commands.query_async(&mut self.connection).await?;
        done.map(drop).context("another server is writing there")
    }

    fn mark(&self) -> String {
        format!("{} {:x} {}", self.term.number, self.name, self.count)
    }
}
