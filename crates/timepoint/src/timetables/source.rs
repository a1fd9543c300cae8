//! Where a timetable comes from: a zip, a folder or a URL.

use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use reqwest::Url;
use reqwest::header::HeaderMap;
use timepoint_timetable::Archive;
use timepoint_timetable::gtfs::{self, LoadOptions, Loaded};
use tokio::task::block_in_place;

use crate::cli::ReadingOptions;
use crate::fetch::{Fetcher, UNASKED_304, redacted};
use crate::files::{self, Glance, glance};
use crate::progress;

/// Several times the size of a national feed, and long enough to fetch one slowly.
const ZIP_LIMIT_BYTES: u64 = 2 << 30;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone)]
pub enum Source {
    Path(PathBuf),
    Url(Url),
    /// The demo's own town.
    Made(Bytes),
}

/// What a source looked like, by which a change in it is told.
#[derive(Clone, Default, PartialEq)]
pub struct Stamp {
    files: Vec<Glance>,
    conditions: HeaderMap,
}

impl Source {
    pub async fn load(&self, reading: &ReadingOptions) -> anyhow::Result<Loaded> {
        let loaded =
            async { load(&self.fetch().await?.0, runs_file(reading)?.as_deref(), reading) };
        loaded.await.with_context(|| format!("cannot load the timetable {self}"))
    }

    pub async fn fetch(&self) -> anyhow::Result<(Archive, Stamp)> {
        self.fetch_changed(&Stamp::default()).await?.context(UNASKED_304)
    }

    /// `None` if a URL says that it has not changed.
    pub async fn fetch_changed(&self, known: &Stamp) -> anyhow::Result<Option<(Archive, Stamp)>> {
        let stamp = self.stamp();
        let zip = match self {
            Self::Path(path) if path.is_dir() => block_in_place(|| gtfs::zip_folder(path))?.into(),
            Self::Path(path) if path.is_file() => {
                files::check_size(path.metadata()?.len(), ZIP_LIMIT_BYTES)?;
                Archive::in_file(File::open(path)?)?
            }
            // A pipe can be read only once, and a zip is read from its end.
            Self::Path(path) => block_in_place(|| files::read(path, ZIP_LIMIT_BYTES))?.into(),
            Self::Made(zip) => zip.clone().into(),
            Self::Url(url) => {
                let fetcher = Fetcher::new(DOWNLOAD_TIMEOUT, ZIP_LIMIT_BYTES as usize)?.of_zips();
                let news = fetcher
                    .get_afresh(url, &known.conditions, &progress::bar("Downloading", 0))
                    .await?;
                return Ok(
                    news.map(|(zip, conditions)| (zip.into(), Stamp { conditions, ..stamp }))
                );
            }
        };
        Ok(Some((zip, stamp)))
    }

    /// Of a zip or a folder, as it is now.
    pub fn stamp(&self) -> Stamp {
        let files = match self {
            Self::Path(path) if path.is_dir() => gtfs::tables_in(path).unwrap_or_default(),
            Self::Path(path) => vec![path.clone()],
            Self::Url(_) | Self::Made(_) => Vec::new(),
        };
        Stamp { files: files.iter().map(|path| glance(path)).collect(), ..Stamp::default() }
    }
}

pub fn runs_path(reading: &ReadingOptions) -> Option<PathBuf> {
    reading.side_files.as_ref().map(|folder| folder.join(gtfs::RUNS_FILE))
}

pub fn runs_file(reading: &ReadingOptions) -> anyhow::Result<Option<Bytes>> {
    runs_path(reading).map_or(Ok(None), |path| files::read_if_there(&path))
}

pub fn load(
    zip: &Archive,
    runs_file: Option<&[u8]>,
    reading: &ReadingOptions,
) -> anyhow::Result<Loaded> {
    let bar = progress::bar("Reading the timetable", 0);
    let progress = |file: &str, read, size| {
        bar.set_length(size);
        bar.set_position(read);
        bar.set_message(format!("Reading {file}"));
    };
    let options = LoadOptions {
        encoding: reading.text.encoding,
        progress: Some(&progress),
        runs_file,
        guaranteed_wait_secs: reading.guaranteed_wait,
    };
    Ok(block_in_place(|| gtfs::load_archive(zip.clone(), options))?)
}

impl FromStr for Source {
    type Err = <Url as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_url = text.starts_with("http://") || text.starts_with("https://");
        Ok(if is_url { Self::Url(text.parse()?) } else { Self::Path(text.into()) })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Url(url) => f.write_str(&redacted(url)),
            Self::Made(_) => f.write_str("of the built-in town"),
        }
    }
}
