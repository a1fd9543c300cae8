//! `--streets`: the map styles that a browser may fetch from elsewhere.

use std::str::FromStr;

use reqwest::Url;

/// These need no key.
const OPEN_FREE_MAP: &str =
    "https://tiles.openfreemap.org/styles/positron,https://tiles.openfreemap.org/styles/dark";

/// A light style, and perhaps a dark one.
#[derive(Clone)]
pub struct Streets(Vec<Url>);

impl Streets {
    pub const OFF: Self = Self(Vec::new());

    pub(super) fn styles(&self) -> Vec<&str> {
        self.0.iter().map(Url::as_str).collect()
    }

    pub(super) fn origins(&self) -> String {
        self.0.iter().map(|url| url.origin().ascii_serialization()).collect::<Vec<_>>().join(" ")
    }
}

impl Default for Streets {
    fn default() -> Self {
        OPEN_FREE_MAP.parse().unwrap_or(Self::OFF)
    }
}

impl FromStr for Streets {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "off" {
            return Ok(Self::OFF);
        }
        let url = |text| Url::parse(text).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let urls: Option<Vec<Url>> = text.split(',').map(url).collect();
        urls.filter(|urls| urls.len() <= 2).map(Self).ok_or("expected one or two URLs, or off")
    }
}
