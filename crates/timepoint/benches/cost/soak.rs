//! Three service days in a few minutes. libfaketime speeds up all of the server's clocks and timers.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use timepoint_timetable::{DAY_SECS, UnixTime};

use crate::network::Network;
use crate::rig::{Server, batch};
use crate::storage::bytes_in;
use crate::table::row;

const SPEED: u32 = 600;
/// The fleet's fixes are sent in batches of this many of its seconds.
const BATCH_SECS: usize = 15;
const DAYS: i64 = 3;
const LOOKS_A_DAY: i64 = 2;

pub async fn measure(network: &Network) -> anyhow::Result<()> {
    let (data, start) = (tempfile::tempdir()?, network.start);
    let mut command = Server::leader(network.zip.path(), data.path());
    command.args(["--keep-reports", "1", "--keep-runs", "1"]).env("TZ", "UTC");
    let clock = format!("@{} x{SPEED}", start.timestamp().strftime("%F %T"));
    command.env("LD_PRELOAD", library()?).env("FAKETIME", clock);
    let (launched, server) = (Instant::now(), Server::launch(&mut command)?);
    let now = || start + (launched.elapsed() * SPEED).as_secs() as i64;
    let mut seconds = network.seconds_from(now());
    for look in 1..=DAYS * LOOKS_A_DAY {
        let (until, mut time) = (start + look * DAY_SECS / LOOKS_A_DAY, UnixTime::default());
        while time < until {
            let mut reports = Vec::new();
            // A sender that has fallen behind sends all that is due.
            while reports.is_empty() || time < now() {
                for second in seconds.by_ref().take(BATCH_SECS) {
                    time = second.0;
                    reports.extend(second.1);
                }
            }
            tokio::time::sleep(Duration::from_secs((time - now()).max(0) as u64) / SPEED).await;
            // The server's patience with an idle connection is sped up too.
            while server.telemetry(batch(&reports)).send().await.is_err() {}
        }
        let hours = look * 24 / LOOKS_A_DAY;
        row(&format!("Memory after {hours} hours"), server.process.memory_mb(), "MB");
        let work = format!("Disk after {hours} hours, keeping a day");
        row(&work, bytes_in(data.path())? as f64 / 1e6, "MB");
    }
    let (live, refused) = ("timepoint_live_vehicles", "timepoint_reports_refused");
    ensure!(
        server.metric(live).await? > 0.0 && server.metric(refused).await? == 0.0,
        "the fleet was lost"
    );
    Ok(())
}

/// Where Debian keeps it.
fn library() -> anyhow::Result<String> {
    let path = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    Path::new(&path).exists().then_some(path).context("this part needs libfaketime")
}
