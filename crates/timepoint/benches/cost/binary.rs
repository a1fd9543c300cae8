//! The real binary, as a child process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use timepoint_timetable::UnixTime;

use crate::network::Network;
use crate::row;

const BINARY: &str = env!("CARGO_BIN_EXE_timepoint");
pub const TOKEN: &str = "a-token-for-the-benchmark";

/// It is ended when this is dropped.
pub struct Process(pub Child);

pub struct Server {
    process: Process,
    pub url: String,
    /// A replica has none.
    pub mqtt_port: Option<u16>,
    pub client: reqwest::Client,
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
        Self::serve(|command| {
            command.args(options).args(["--admin-token", TOKEN, "--now", &now.0.to_string()]);
            command.args(["--gtfs".as_ref(), &*network.path, "--data".as_ref(), data]);
        })
    }

    pub fn replica(redis_url: &str) -> anyhow::Result<Self> {
        Self::serve(|command| _ = command.args(["--replica", "--redis", redis_url]))
    }

    fn serve(add_options: impl FnOnce(&mut Command)) -> anyhow::Result<Self> {
        let mut command = Command::new(BINARY);
        add_options(command.args(["serve", "--http", "127.0.0.1:0", "--mqtt", "127.0.0.1:0"]));
        let mut process = Process(
            command.env("TIMEPOINT_LOG", "error,mqtt5=off").stdout(Stdio::piped()).spawn()?,
        );
        let lines = BufReader::new(process.0.stdout.as_mut().context("no output")?).lines();
        let banner: Vec<_> =
            lines.map_while(Result::ok).take_while(|line| !line.contains("Ctrl-C")).collect();
        let port = |scheme: &str| {
            let mut words = banner.iter().flat_map(|line| line.split(' '));
            let url =
                words.find(|word| word.starts_with(scheme)).context("the server did not start")?;
            reqwest::Url::parse(url)?.port().context("no port")
        };
        let (url, mqtt_port) =
            (format!("http://127.0.0.1:{}", port("http://")?), port("mqtt://").ok());
        let client = reqwest::Client::builder().no_proxy().no_gzip().build()?;
        Ok(Self { process, url, mqtt_port, client })
    }

    pub fn telemetry(&self, body: String) -> reqwest::RequestBuilder {
        self.client.post(format!("{}/api/telemetry/", self.url)).bearer_auth(TOKEN).body(body)
    }

    /// Only Linux tells.
    pub fn peak_memory_mb(&self) -> Option<f64> {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).ok()?;
        let kibibytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
        Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
    }

    /// The sum of a metric's series.
    pub async fn metric(&self, name: &str) -> anyhow::Result<f64> {
        let text = self.client.get(format!("{}/metrics", self.url)).send().await?.text().await?;
        let series = text.lines().filter(|line| line.starts_with(name));
        Ok(series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum())
    }

    /// Prints the server's CPU time for each of the operations that `work` says it did.
    pub async fn cost(
        &self,
        name: &str,
        work: impl Future<Output = anyhow::Result<usize>>,
    ) -> anyhow::Result<()> {
        let before = self.metric("process_cpu_seconds").await?;
        let count = work.await?;
        let secs = self.metric("process_cpu_seconds").await? - before;
        row(name, secs * 1e6 / count as f64, "µs");
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}
