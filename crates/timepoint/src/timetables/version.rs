//! One timetable's own files.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use sha2::{Digest, Sha256};
use timepoint_store::Store;
use timepoint_timetable::Timetable;
use timepoint_timetable::gtfs::{LoadError, LoadOptions, Loaded, Sheet};
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::source;
use crate::cli::ReadingOptions;

pub struct Version {
    pub id: String,
    pub zip: Bytes,
    /// Prague's runs file, as it was when this was made.
    pub runs: Option<Bytes>,
    pub reading: ReadingOptions,
    /// A file is read when somebody first asks for its rows.
    sheets: Mutex<HashMap<&'static str, Arc<Sheet>>>,
}

impl Version {
    /// A new runs file makes a new version, since it changes the duties.
    pub fn new(zip: Bytes, reading: &ReadingOptions) -> anyhow::Result<Self> {
        let runs = source::runs_file(reading)?;
        let hash =
            || Sha256::new().chain_update(&zip).chain_update(runs.as_deref().unwrap_or_default());
        let id = hex::encode(&block_in_place(hash).finalize()[..12]);
        Ok(Self::known(id, zip, runs, reading.clone()))
    }

    pub fn known(id: String, zip: Bytes, runs: Option<Bytes>, reading: ReadingOptions) -> Self {
        Self { id, zip, runs, reading, sheets: Mutex::default() }
    }

    pub async fn stored(
        store: &Store,
        id: &str,
        reading: &ReadingOptions,
    ) -> anyhow::Result<(Self, Timetable)> {
        let (zip, runs) = (store.timetable_zip(id).await?, source::runs_file(reading)?);
        let timetable = source::load(&zip, runs.as_deref(), reading)?.timetable;
        Ok((Self::known(id.into(), zip, runs, reading.clone()), timetable))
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
                Arc::new(block_in_place(|| Sheet::read(&self.zip, file, key, options))?),
            );
        }
        Ok(sheets[file].clone())
    }
}
