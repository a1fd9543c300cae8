//! What keys hold, and the commands that turn one group of them into another.

use std::collections::{BTreeMap, BTreeSet};

use redis::Pipeline;

use super::keys;

#[derive(PartialEq, Eq)]
pub enum Record {
    Text(String),
    /// It lasts for so many seconds from each writing.
    Fleeting(String, u64),
    Hash(Vec<(&'static str, String)>),
    /// Never empty, since Redis has no such thing.
    Set(BTreeSet<String>),
}

pub type Records = BTreeMap<String, Record>;

impl Record {
    /// Absent fields are left out.
    pub fn hash(fields: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Self {
        Self::Hash(fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }
}

/// One transaction. Its deletions go first, since a key may pass from one group to another.
pub struct Changes<'a> {
    prefix: &'a str,
    gone: Vec<String>,
    added: Vec<String>,
    writes: Pipeline,
}

impl<'a> Changes<'a> {
    /// `leftovers` are whole keys of ours, whose contents are not known.
    pub fn new(prefix: &'a str, leftovers: Vec<String>) -> Self {
        Self { prefix, gone: leftovers, added: Vec::new(), writes: redis::pipe() }
    }

    pub fn replace(&mut self, written: &mut Records, wanted: Records) {
        let whole = |key: &str| [self.prefix, key].concat();
        self.gone
            .extend(written.keys().filter(|key| !wanted.contains_key(*key)).map(|key| whole(key)));
        for (key, record) in &wanted {
            let before = written.get(key);
            if before == Some(record) && !matches!(record, Record::Fleeting(..)) {
                continue;
            }
            let (key, writes) = (whole(key), &mut self.writes);
            match (record, before) {
                (Record::Text(text), _) => writes.set(&key, text),
                (Record::Fleeting(text, secs), _) => writes.set_ex(&key, text, *secs),
                // A record is replaced whole, so that a field that is no longer sent does not linger.
                (Record::Hash(fields), _) => writes.del(&key).hset_multiple(&key, fields),
                (Record::Set(members), Some(Record::Set(before))) => {
                    let writes =
                        members.difference(before).fold(writes, |it, new| it.sadd(&key, new));
                    before.difference(members).fold(writes, |it, old| it.srem(&key, old))
                }
                (Record::Set(members), _) => writes.del(&key).sadd(&key, members),
            };
            self.added.extend(before.is_none().then_some(key));
        }
        *written = wanted;
    }

    pub fn add_to(self, transaction: &mut Pipeline) {
        let index = [self.prefix, keys::WRITTEN].concat();
        if !self.gone.is_empty() {
            transaction.del(&self.gone).ignore().srem(&index, &self.gone).ignore();
        }
        if !self.added.is_empty() {
            transaction.sadd(&index, &self.added).ignore();
        }
        for command in self.writes.cmd_iter() {
            transaction.add_command(command.clone()).ignore();
        }
    }
}
