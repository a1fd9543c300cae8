//! Where a timetable comes from: a zip, a folder or a URL.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use reqwest::Url;
use timepoint_timetable::gtfs::{self, Feed, LoadError, LoadOptions, Loaded};

use crate::cli::TextOptions;
use crate::fetch::{Fetcher, redacted};
use crate::progress;

/// Several times the size of a national feed, and long enough to fetch one slowly.
const DOWNLOAD_LIMIT_BYTES: usize = 2 << 30;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone)]
pub enum FeedSource {
    Path(PathBuf),
    Url(Url),
}

impl FeedSource {
    pub async fn load(&self, text: TextOptions) -> anyhow::Result<(Feed, Loaded)> {
        let place = || format!("cannot load the timetable {self}");
        let feed = self.fetch().await.with_context(place)?;
        let loaded = load(&feed, text).with_context(place)?;
        Ok((feed, loaded))
    }

    async fn fetch(&self) -> anyhow::Result<Feed> {
        Ok(match self {
            Self::Path(path) if path.is_dir() => Feed::Folder(path.clone()),
            Self::Path(path) => Feed::Zip(std::fs::read(path)?.into()),
            Self::Url(url) => {
                let fetcher = Fetcher::new(DOWNLOAD_TIMEOUT, DOWNLOAD_LIMIT_BYTES)?;
                Feed::Zip(fetcher.get(url, &progress::bar("Downloading", 0)).await?)
            }
        })
    }
}

pub fn load(feed: &Feed, text: TextOptions) -> Result<Loaded, LoadError> {
    let bar = progress::bar("Reading the timetable", 0);
    let progress = |file: &str, read, size| {
        bar.set_length(size);
        bar.set_position(read);
        bar.set_message(format!("Reading {file}"));
    };
    gtfs::load(feed, LoadOptions { encoding: text.encoding, progress: Some(&progress) })
}

impl FromStr for FeedSource {
    type Err = <Url as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_url = text.starts_with("http://") || text.starts_with("https://");
        Ok(if is_url { Self::Url(text.parse()?) } else { Self::Path(text.into()) })
    }
}

impl fmt::Display for FeedSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Url(url) => f.write_str(&redacted(url)),
        }
    }
}
