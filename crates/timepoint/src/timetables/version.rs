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
use crate::cli::TextOptions;

pub struct Version {
    pub id: String,
    pub zip: Bytes,
    pub text: TextOptions,
    /// A file is read when somebody first asks for its rows.
    sheets: Mutex<HashMap<&'static str, Arc<Sheet>>>,
}

impl Version {
    pub fn new(zip: Bytes, text: TextOptions) -> Self {
        let id = hex::encode(&block_in_place(|| Sha256::digest(&zip))[..12]);
        Self { id, zip, text, sheets: Mutex::default() }
    }

    pub async fn stored(
        store: &Store,
        id: &str,
        text: TextOptions,
    ) -> anyhow::Result<(Self, Timetable)> {
        let version = Self::new(store.timetable_zip(id).await?, text);
        let timetable = source::load(&version.zip, text)?.timetable;
        Ok((version, timetable))
    }

    /// Loads one that has just been published, and logs what is wrong with it.
    pub fn load(&self) -> Result<Timetable, LoadError> {
        let Loaded { timetable, problems } = source::load(&self.zip, self.text)?;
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
            let options = LoadOptions { encoding: self.text.encoding, progress: None };
            sheets.insert(
                file,
                Arc::new(block_in_place(|| Sheet::read(&self.zip, file, key, options))?),
            );
        }
        Ok(sheets[file].clone())
    }
}
