//! What keys hold, and the commands that turn one group of them into another.

use std::collections::{BTreeMap, BTreeSet};

use redis::Pipeline;

/// Redis serves nobody else during a transaction. One of this many commands takes a few milliseconds.
const TRANSACTION_COMMANDS: usize = 4000;

#[derive(PartialEq, Eq)]
pub enum Record {
    Text(String),
    /// It lasts for so many seconds from each writing.
    Fleeting(String, u64),
    Hash(Vec<(&'static str, String)>),
}

pub type Records = BTreeMap<String, Record>;

impl Record {
    /// Absent fields are left out.
    pub fn hash(fields: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Self {
        Self::Hash(fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }
}

/// Commands in order. They make one transaction, or if they are many, several that split no group.
pub struct Changes {
    prefix: String,
    pub(super) earlier: Vec<Transaction>,
    pub(super) last: Transaction,
    /// Deleted at the end, unless another group has taken them over.
    pub(super) gone: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Transaction {
    pub commands: Pipeline,
    /// The keys that it makes ours.
    pub claimed: Vec<String>,
}

impl Changes {
    pub(super) fn new(prefix: &str) -> Self {
        let (earlier, last, gone) = Default::default();
        Self { prefix: prefix.into(), earlier, last, gone }
    }

    /// The whole key, with the prefix.
    pub fn key(&self, key: &str) -> String {
        [&self.prefix, key].concat()
    }

    /// The whole key, noted as ours to clean up. One that expires by itself needs no such note.
    pub fn claim(&mut self, key: &str) -> String {
        let key = self.key(key);
        self.last.claimed.push(key.clone());
        key
    }

    pub fn delete(&mut self, key: &str) {
        self.gone.insert(self.key(key));
    }

    /// For what is no [`Record`].
    pub fn commands(&mut self) -> &mut Pipeline {
        &mut self.last.commands
    }

    /// What follows need not change together with what came before.
    pub fn end_group(&mut self) {
        if self.last.commands.len() >= TRANSACTION_COMMANDS {
            self.end_transaction();
        }
    }

    pub fn end_transaction(&mut self) {
        self.earlier.push(std::mem::take(&mut self.last));
    }

    pub fn replace(&mut self, written: &mut Records, wanted: Records) {
        written.keys().filter(|key| !wanted.contains_key(*key)).for_each(|key| self.delete(key));
        for (key, record) in &wanted {
            let before = written.get(key);
            if before == Some(record) && !matches!(record, Record::Fleeting(..)) {
                continue;
            }
            let key = if before.is_none() { self.claim(key) } else { self.key(key) };
            let writes = self.commands();
            match record {
                Record::Text(text) => writes.set(&key, text),
                Record::Fleeting(text, secs) => writes.set_ex(&key, text, *secs),
                // A record is replaced whole, so that a field that is no longer sent does not linger.
                Record::Hash(fields) => writes.del(&key).hset_multiple(&key, fields),
            };
        }
        *written = wanted;
    }
}
