//! Files that may be absent, or change while the server runs.

use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Context;
use bytes::Bytes;

/// A file's size and time, by which a change in it is told.
pub type Glance = Option<(u64, SystemTime)>;

pub fn glance(path: &Path) -> Glance {
    path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

pub fn read_if_there(path: &Path) -> anyhow::Result<Option<Bytes>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read
            .map(|bytes| Some(bytes.into()))
            .with_context(|| format!("cannot read {}", path.display())),
    }
}
