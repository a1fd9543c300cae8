//! The timetable's way to a replica: its files as they were published, and the trips that it has
//! taken over from an earlier one.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, ensure};
use bytes::Bytes;
use redis::AsyncCommands;
use redis::aio::MultiplexedConnection;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use timepoint_timetable::Timetable;
use timepoint_timetable::gtfs::RUNS_FILE;
use timepoint_timetable::table::Encoding;
use tokio::task::block_in_place;

use crate::cli::{ReadingOptions, TextOptions};
use crate::redis::records::Changes;
use crate::redis::{Redis, keys};
use crate::timetables::Version;

/// A file travels in pieces, so that none takes long even on a slow network.
const PIECE_BYTES: usize = 1 << 20;

/// Two timetables with the same label are the same.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    id: String,
    /// Of all three keys.
    sha256: String,
    has_runs: bool,
    encoding: Option<String>,
    guaranteed_wait: u32,
}

impl Label {
    pub fn encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_label(self.encoding.as_ref()?.as_bytes())
    }
}

fn file_keys() -> [String; 3] {
    [keys::static_file("gtfs.zip"), keys::static_file(RUNS_FILE), keys::RETIRED.into()]
}

fn sha256(files: &[Option<Bytes>]) -> String {
    hex::encode(files.iter().flatten().fold(Sha256::new(), Sha256::chain_update).finalize())
}

pub fn write(
    version: &Version,
    timetable: &Timetable,
    written: &mut WrittenFiles,
    changes: &mut Changes,
) -> anyhow::Result<Label> {
    let retired = serde_json::to_vec(&timetable.retirees())?;
    let files = [Some(version.zip.to_bytes()?), version.runs.clone(), Some(retired.into())];
    file_keys()
        .iter()
        .zip(&files)
        .for_each(|(key, file)| written.replace(key, file.as_ref(), changes));
    Ok(Label {
        id: version.id.clone(),
        sha256: sha256(&files),
        has_runs: version.runs.is_some(),
        encoding: version.reading.text.encoding.map(|it| it.name().into()),
        guaranteed_wait: version.reading.guaranteed_wait,
    })
}

pub async fn read(
    label: &Label,
    redis: &Redis,
    connection: &mut MultiplexedConnection,
) -> anyhow::Result<(Arc<Version>, Arc<Timetable>)> {
    let mut files = [None, None, None];
    for ((key, file), is_ours) in
        file_keys().iter().zip(&mut files).zip([true, label.has_runs, true])
    {
        if is_ours {
            *file = read_file(&redis.key(key), connection).await?;
        }
    }
    ensure!(block_in_place(|| sha256(&files)) == label.sha256, "the timetable there is not whole");
    let [zip, runs, retired] = files;
    let text = TextOptions { encoding: label.encoding() };
    let reading = ReadingOptions { side_files: None, guaranteed_wait: label.guaranteed_wait, text };
    let version = Version::known(label.id.clone(), zip.unwrap_or_default(), runs, reading)?;
    let mut timetable = version.load()?;
    let retirees = serde_json::from_slice(&retired.unwrap_or_default());
    timetable.take_retirees(retirees.context("cannot read the retired trips")?);
    Ok((Arc::new(version), Arc::new(timetable)))
}

/// The keys of the files that we have written. Another program may use the same names for those that we lack.
#[derive(Default)]
pub struct WrittenFiles(BTreeSet<String>);

impl WrittenFiles {
    pub fn replace(&mut self, key: &str, file: Option<&Bytes>, changes: &mut Changes) {
        let Some(file) = file else {
            if self.0.remove(key) {
                changes.delete(key);
            }
            return;
        };
        self.0.insert(key.into());
        let key = changes.claim(key);
        changes.commands().set(&key, "");
        for piece in file.chunks(PIECE_BYTES) {
            changes.commands().append(&key, piece);
            changes.end_transaction();
        }
    }
}

pub async fn read_file(
    key: &str,
    connection: &mut MultiplexedConnection,
) -> anyhow::Result<Option<Bytes>> {
    let mut file = Vec::new();
    loop {
        let from = file.len() as isize;
        let piece: Vec<u8> =
            connection.getrange(key, from, from + PIECE_BYTES as isize - 1).await?;
        file.extend_from_slice(&piece);
        if piece.len() < PIECE_BYTES {
            return Ok((!file.is_empty()).then(|| file.into()));
        }
    }
}
