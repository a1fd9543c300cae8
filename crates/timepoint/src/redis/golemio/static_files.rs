//! Each table of the timetable's zip, as it was published.

use std::collections::BTreeSet;
use std::io::Read;

use timepoint_timetable::Archive;
use zip::ZipArchive;

use super::keys;
use super::lifetimes::SET_SECS;
use super::pieces::PIECE_BYTES;
use crate::redis::link::Link;

/// The most that Redis holds in a string.
const LIMIT_BYTES: u64 = 512 << 20;

/// Returns the keys that it wrote.
pub async fn write(link: &mut Link, zip: &Archive) -> anyhow::Result<BTreeSet<String>> {
    let (mut zip, mut written) = (ZipArchive::new(zip.clone())?, BTreeSet::new());
    let paths: Vec<String> = zip.file_names().flatten().map(String::from).collect();
    for path in paths {
        // A Mac adds a file of its own for each one that it zips.
        if !path.to_lowercase().ends_with(".txt") || path.starts_with("__MACOSX/") {
            continue;
        }
        let key = keys::static_file(&path);
        let copied = match zip.by_name(&path) {
            Ok(file) if file.size() > LIMIT_BYTES => Err("it is too large for Redis".into()),
            Ok(file) => copy(link, file.take(LIMIT_BYTES), &key).await?,
            Err(error) => Err(error.to_string()),
        };
        match copied {
            Ok(()) => drop(written.insert(key)),
            Err(cause) => tracing::warn!("{path} is left out of Golemio's caches: {cause}"),
        }
    }
    Ok(written)
}

/// A reader finds the whole of the old file or of the new. The inner error is the file's, and costs
/// no other.
async fn copy(
    link: &mut Link,
    mut file: impl Read,
    key: &str,
) -> anyhow::Result<Result<(), String>> {
    let mut changes = link.changes();
    let partial = changes.key(keys::PARTIAL_FILE);
    changes.commands().unlink(&partial);
    loop {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        if let Err(error) = file.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut piece) {
            return Ok(Err(error.to_string()));
        }
        changes.commands().append(&partial, &piece).expire(&partial, SET_SECS);
        if piece.len() < PIECE_BYTES {
            let key = changes.claim(key);
            changes.commands().rename(&partial, &key).persist(&key);
            return link.write(changes).await.map(Ok);
        }
        link.write(std::mem::replace(&mut changes, link.changes())).await?;
    }
}
