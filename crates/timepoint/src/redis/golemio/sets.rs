//! Hashes that are replaced together, by writing them under a new id and announcing that.

use redis::AsyncCommands;
use timepoint_views::golemio::caches::Fields;

use super::keys;
use super::lifetimes::SET_SECS;
use crate::redis::link::Link;

/// The set that readers are to use.
#[derive(Default)]
pub struct ActiveSet {
    id: Option<u32>,
    keeps_id: bool,
}

impl ActiveSet {
    /// Readers may have been cut off too, and miss the announcement. So the set comes back as it was named.
    pub fn forget_written(&mut self) {
        self.keeps_id = true;
    }

    pub async fn swap<const PARTS: usize>(
        &mut self,
        link: &mut Link,
        family: &str,
        parts: [&str; PARTS],
        hashes: &[Fields; PARTS],
    ) -> anyhow::Result<()> {
        let mut changes = link.changes();
        let id = self.id.filter(|_| self.keeps_id).map_or_else(getrandom::u32, Ok)?;
        let [name, own, active, channel] =
            [&keys::set(family, id), &keys::own_set(family), &keys::active_set(family), family]
                .map(|key| changes.key(key));
        let before: Option<String> = link.connection.get(&own).await?;
        let writes = changes.commands();
        for (part, fields) in parts.into_iter().zip(hashes) {
            if let Some(before) = &before {
                writes.expire(keys::part(before, part), SET_SECS);
            }
            let key = keys::part(&name, part);
            writes.unlink(&key);
            // Redis has no empty hash. The set is announced all the same.
            if !fields.is_empty() {
                writes.cmd("HSET").arg(&key).arg(fields);
            }
        }
        writes.set(own, &name).set(active, &name).publish(channel, &name);
        link.write(changes).await?;
        (self.id, self.keeps_id) = (Some(id), false);
        Ok(())
    }
}
