//! One timetable's own files.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use sha2::{Digest, Sha256};
use timepoint_store::Store;
use timepoint_timetable::gtfs::{LoadError, LoadOptions, Loaded, Sheet};
use timepoint_timetable::{Archive, Timetable};
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::source;
use crate::cli::ReadingOptions;

const PIECE_BYTES: usize = 1 << 16;

pub struct Version {
    pub id: String,
    pub zip: Archive,
    /// Prague's runs file, as it was when this was made.
    pub runs: Option<Bytes>,
    pub reading: ReadingOptions,
    /// A file is read when somebody first asks for its rows.
    sheets: Mutex<HashMap<&'static str, Arc<Sheet>>>,
}

impl Version {
    /// A new runs file makes a new version, since it changes the duties.
    pub fn new(zip: Archive, reading: &ReadingOptions) -> anyhow::Result<Self> {
        let (zip, runs) = (set_aside(zip)?, source::runs_file(reading)?);
        let add =
            |hash: Sha256, piece: io::Result<_>| piece.map(|it: Vec<_>| hash.chain_update(it));
        let hash = block_in_place(|| zip.pieces(PIECE_BYTES).try_fold(Sha256::new(), add))?;
        let id =
            hex::encode(&hash.chain_update(runs.as_deref().unwrap_or_default()).finalize()[..12]);
        Ok(Self { id, zip, runs, reading: reading.clone(), sheets: Mutex::default() })
    }

    pub fn known(
        id: String,
        zip: Bytes,
        runs: Option<Bytes>,
        reading: ReadingOptions,
    ) -> io::Result<Self> {
        let zip = set_aside(zip.into())?;
        Ok(Self { id, zip, runs, reading, sheets: Mutex::default() })
    }

    pub async fn stored(
        store: &Store,
        id: &str,
        reading: &ReadingOptions,
    ) -> anyhow::Result<(Self, Timetable)> {
        let (zip, runs) = (store.timetable_zip(id).await?, source::runs_file(reading)?);
        let version = Self::known(id.into(), zip, runs, reading.clone())?;
        let timetable = source::load(&version.zip, version.runs.as_deref(), reading)?.timetable;
        Ok((version, timetable))
    }

    /// Loads one that has just been published, and logs what is wrong with it.
    pub fn load(&self) -> anyhow::Result<Timetable> {
        let Loaded { timetable, problems } =
            source::load(&self.zip, self.runs.as_deref(), &self.reading)?;
        if let Some(first) = problems.listed.first() {
            let count = problems.count;
            tracing::warn!(
                "the timetable has {count} problems, which `timepoint check` lists; the first is {first}"
            );
        }
        Ok(timetable)
    }

    pub async fn sheet(
        &self,
        file: &'static str,
        key: &'static str,
    ) -> Result<Arc<Sheet>, LoadError> {
        let mut sheets = self.sheets.lock().await;
        if !sheets.contains_key(file) {
            let options =
                LoadOptions { encoding: self.reading.text.encoding, ..LoadOptions::default() };
            sheets.insert(
                file,
                Arc::new(block_in_place(|| Sheet::read(self.zip.clone(), file, key, options))?),
            );
        }
        Ok(sheets[file].clone())
    }
}

/// A copy in a file with no name, which takes no memory and which nobody can overwrite.
/// A full or read-only disk costs that memory, and does not keep a timetable from riders.
#[expect(clippy::needless_pass_by_value, reason = "the original is to be let go of")]
fn set_aside(zip: Archive) -> io::Result<Archive> {
    let copy = || {
        let mut file = tempfile::tempfile()?;
        io::copy(&mut zip.clone(), &mut file)?;
        Archive::in_file(file)
    };
    block_in_place(|| {
        copy().or_else(|error| {
            tracing::info!(
                "the timetable's zip stays in memory, for want of a temporary file: {error}"
            );
            Ok(zip.to_bytes()?.into())
        })
    })
}
