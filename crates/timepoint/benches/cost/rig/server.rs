//! The real binary, as a child process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use bytes::Bytes;
use timepoint::inputs::json;
use timepoint_engine::Report;
use timepoint_timetable::UnixTime;
use tokio::task::JoinSet;

use super::Process;
use crate::network::Network;

pub const BINARY: &str = env!("CARGO_BIN_EXE_timepoint");
pub const TOKEN: &str = "a-token-for-the-benchmark";

pub struct Server {
    pub process: Process,
    banner: String,
    pub url: String,
    pub client: reqwest::Client,
    /// When it was ready, and how long that took.
    pub ready: Instant,
    pub starting: Duration,
}

impl Server {
    /// Returns once it is ready.
    pub fn start(network: &Network, data: &Path, now: UnixTime) -> anyhow::Result<Self> {
        Self::start_with(network, data, now, &[])
    }

    pub fn start_with(
        network: &Network,
        data: &Path,
        now: UnixTime,
        options: &[&str],
    ) -> anyhow::Result<Self> {
        Self::launch(
            Self::leader(network.zip.path(), data).args(options).arg(format!("--now={}", now.0)),
        )
    }

    pub fn replica(redis_url: &str) -> anyhow::Result<Self> {
        Self::launch(Self::command().args(["--replica", "--redis", redis_url]))
    }

    pub fn leader(feed: &Path, data: &Path) -> Command {
        let mut command = Self::command();
        command.args(["--admin-token", TOKEN]).arg("--gtfs").arg(feed).arg("--data").arg(data);
        command
    }

    fn command() -> Command {
        let mut command = Command::new(BINARY);
        command.args(["serve", "--http", "127.0.0.1:0", "--mqtt", "127.0.0.1:0"]);
        command.env("TIMEPOINT_LOG", "error").stdout(Stdio::piped());
        command
    }

    pub fn launch(command: &mut Command) -> anyhow::Result<Self> {
        let (launched, mut process) = (Instant::now(), Process::spawn(command)?);
        let lines = BufReader::new(process.0.stdout.as_mut().context("no output")?).lines();
        let lines = lines.map_while(Result::ok).take_while(|line| !line.contains("Ctrl-C"));
        let banner = lines.collect::<Vec<_>>().join(" ");
        let (ready, starting) = (Instant::now(), launched.elapsed());
        let client = reqwest::Client::builder().no_proxy().no_gzip().build()?;
        let server = Self { process, banner, url: String::new(), client, ready, starting };
        Ok(Self { url: format!("http://127.0.0.1:{}", server.port("http")?), ..server })
    }

    pub fn port(&self, scheme: &str) -> anyhow::Result<u16> {
        let mut urls = self.banner.split(' ').filter_map(|word| reqwest::Url::parse(word).ok());
        urls.find(|url| url.scheme() == scheme)
            .and_then(|url| url.port())
            .context("the server did not start")
    }

    pub fn post(&self, path: &str, body: String) -> reqwest::RequestBuilder {
        self.client.post(format!("{}{path}", self.url)).bearer_auth(TOKEN).body(body)
    }

    pub fn telemetry(&self, body: String) -> reqwest::RequestBuilder {
        self.post("/api/telemetry/", body)
    }

    pub async fn get(&self, path: &str) -> reqwest::Result<Bytes> {
        self.client
            .get(format!("{}{path}", self.url))
            .send()
            .await?
            .error_for_status()?
            .bytes()
            .await
    }

    /// The sum of a metric's series.
    pub async fn metric(&self, name: &str) -> anyhow::Result<f64> {
        let text = self.get("/metrics").await?;
        let series = str::from_utf8(&text)?.lines().filter(|line| line.starts_with(name));
        Ok(series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum())
    }

    pub async fn accepted(&self) -> anyhow::Result<usize> {
        Ok(self.metric("timepoint_reports_accepted").await? as usize)
    }

    /// Waits until it has accepted so many reports in all.
    pub async fn has_accepted(&self, count: usize) -> anyhow::Result<()> {
        let all = async {
            while self.accepted().await? < count {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Ok(())
        };
        tokio::time::timeout(Duration::from_mins(1), all).await.context("reports were lost")?
    }
}

/// The body for `/api/telemetry/`.
pub fn batch<'a>(reports: impl IntoIterator<Item = &'a Report>) -> String {
    reports.into_iter().map(json::write).collect::<serde_json::Value>().to_string()
}

pub async fn send(
    requests: impl IntoIterator<Item = reqwest::RequestBuilder>,
    at_a_time: usize,
) -> anyhow::Result<()> {
    let mut sent = JoinSet::new();
    for request in requests {
        if sent.len() == at_a_time {
            sent.join_next().await.transpose()?.transpose()?;
        }
        sent.spawn(async { request.send().await?.error_for_status()?.bytes().await });
    }
    Ok(sent.join_all().await.into_iter().try_for_each(|reply| reply.map(drop))?)
}
