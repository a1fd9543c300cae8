//! Downloads, bounded in time and size.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use bytes::{Bytes, BytesMut};
use indicatif::ProgressBar;
use reqwest::header::{self, HeaderMap};
use reqwest::{Client, StatusCode, Url};

pub const UNASKED_304: &str = "it answered 304 to a request with no condition";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Fetcher {
    client: Client,
    limit_bytes: usize,
}

impl Fetcher {
    pub fn new(timeout: Duration, limit_bytes: usize) -> anyhow::Result<Self> {
        let client = Client::builder()
            .user_agent(concat!("timepoint/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(STALL_TIMEOUT)
            .timeout(timeout);
        Ok(Self { client: client.build()?, limit_bytes })
    }

    /// Errors leave the URL out, since it may hold a key.
    pub async fn get(&self, url: &Url) -> anyhow::Result<Bytes> {
        let fetched = self.get_afresh(url, &HeaderMap::new(), &ProgressBar::hidden()).await?;
        Ok(fetched.context(UNASKED_304)?.0)
    }

    /// The body, with the conditions under which to ask next time. `None` if it is unchanged.
    pub async fn get_afresh(
        &self,
        url: &Url,
        conditions: &HeaderMap,
        progress: &ProgressBar,
    ) -> anyhow::Result<Option<(Bytes, HeaderMap)>> {
        let bare = |error: reqwest::Error| anyhow!(error.without_url());
        let sent = self.client.get(url.clone()).headers(conditions.clone()).send().await;
        let mut response = sent.and_then(reqwest::Response::error_for_status).map_err(bare)?;
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok(None);
        }
        let conditions = [
            (header::ETAG, header::IF_NONE_MATCH),
            (header::LAST_MODIFIED, header::IF_MODIFIED_SINCE),
        ];
        let conditions = conditions
            .into_iter()
            .filter_map(|(given, asked)| Some((asked, response.headers().get(given)?.clone())));
        let conditions = conditions.collect();
        progress.set_length(response.content_length().unwrap_or(0));
        let mut body = BytesMut::new();
        while let Some(chunk) = response.chunk().await.map_err(bare)? {
            ensure!(
                body.len() + chunk.len() <= self.limit_bytes,
                "it is larger than {} MiB",
                self.limit_bytes >> 20
            );
            body.extend_from_slice(&chunk);
            progress.inc(chunk.len() as u64);
        }
        Ok(Some((body.freeze(), conditions)))
    }
}

/// A URL fit for a log: without the credentials and the query, where keys are put.
pub fn redacted(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
