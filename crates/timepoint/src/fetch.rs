//! Downloads, bounded in time and size.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use indicatif::ProgressBar;
use reqwest::header::{self, HeaderMap};
use reqwest::{Client, StatusCode, Url};

pub const UNASKED_304: &str = "it answered 304 to a request with no condition";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// A shorter answer is left to its reader, which can say better what is wrong with it.
const DOUBT_AFTER_BYTES: usize = 16 << 20;

pub struct Fetcher {
    client: Client,
    limit_bytes: usize,
    is_zip: bool,
}

impl Fetcher {
    pub fn new(timeout: Duration, limit_bytes: usize) -> anyhow::Result<Self> {
        let client = Client::builder()
            .user_agent(concat!("timepoint/", env!("CARGO_PKG_VERSION")))
            // It would hand a key in the query on to wherever a redirect leads.
            .referer(false)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(STALL_TIMEOUT)
            .timeout(timeout);
        Ok(Self { client: client.build()?, limit_bytes, is_zip: false })
    }

    /// Gives up early on a long answer that is something else.
    pub fn of_zips(self) -> Self {
        Self { is_zip: true, ..self }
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
        let fits = |length: u64| {
            ensure!(
                length <= self.limit_bytes as u64,
                "it is larger than {} MiB",
                self.limit_bytes >> 20
            );
            Ok(())
        };
        let (mut body, promised) = (Vec::new(), response.content_length().unwrap_or(0));
        fits(promised)?;
        progress.set_length(promised);
        while let Some(chunk) = response.chunk().await.map_err(bare)? {
            fits((body.len() + chunk.len()) as u64)?;
            let is_in_doubt = self.is_zip && body.len() > DOUBT_AFTER_BYTES;
            ensure!(!is_in_doubt || body.starts_with(b"PK"), "it is not a zip");
            body.try_reserve(chunk.len()).ok().context("it is too large for the memory")?;
            body.extend_from_slice(&chunk);
            progress.inc(chunk.len() as u64);
        }
        Ok(Some((body.into(), conditions)))
    }
}

/// A URL fit for a log: without the credentials and the query, where keys are put.
pub fn redacted(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
