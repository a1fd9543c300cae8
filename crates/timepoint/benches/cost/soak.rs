//! A long time in a few minutes: three service days for up to 80 vehicles, and less for more.
//! libfaketime speeds up all of the server's clocks and timers.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use timepoint_timetable::UnixTime;

use crate::network::Network;
use crate::rig::{Server, batch};
use crate::storage::bytes_in;
use crate::table::row;

const TOP_SPEED: usize = 720;
/// The speed times the vehicles, which one core can keep up with.
const LOAD: usize = 80 * TOP_SPEED;
/// The fleet's fixes are sent in batches of this many of its seconds.
const BATCH_SECS: usize = 15;
const LOOKS: i64 = 6;
const LOOK_EVERY_SECS: i64 = 60;

pub async fn measure(network: &Network) -> anyhow::Result<()> {
    let (data, start) = (tempfile::tempdir()?, network.start);
    let speed = (LOAD / network.vehicles.max(1)).clamp(1, TOP_SPEED) as u32;
    let mut command = Server::leader(network.zip.path(), data.path());
    command.args(["--keep-reports", "1", "--keep-runs", "1"]).env("TZ", "UTC");
    let clock = format!("@{} x{speed}", start.timestamp().strftime("%F %T"));
    command.env("LD_PRELOAD", library()?).env("FAKETIME", clock);
    let (launched, server) = (Instant::now(), Server::launch(&mut command)?);
    let now = || start + (launched.elapsed() * speed).as_secs() as i64;
    let mut seconds = network.seconds_from(now());
    for look in 1..=LOOKS {
        let (until, mut time) =
            (start + look * LOOK_EVERY_SECS * i64::from(speed), UnixTime::default());
        while time < until {
            let mut reports = Vec::new();
            // A sender that has fallen behind sends all that is due.
            while reports.is_empty() || time < now() {
                for second in seconds.by_ref().take(BATCH_SECS) {
                    time = second.0;
                    reports.extend(second.1);
                }
            }
            tokio::time::sleep(Duration::from_secs((time - now()).max(0) as u64) / speed).await;
            // The server's patience with an idle connection is sped up too.
            while server.telemetry(batch(&reports)).send().await.is_err() {}
        }
        let hours = (until - start) as f64 / 3600.0;
        row(&format!("Memory after {hours:.1} hours"), server.process.memory_mb(), "MB");
        let work = format!("Disk after {hours:.1} hours, keeping a day");
        row(&work, bytes_in(data.path())? as f64 / 1e6, "MB");
    }
    row("Peak memory in all that time", server.process.peak_mb(), "MB");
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
