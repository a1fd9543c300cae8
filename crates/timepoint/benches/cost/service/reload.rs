//! What a new timetable does to riders' waits and to memory, and how long a restart takes.

use std::io::{Cursor, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::ensure;
use tokio::task::JoinSet;
use tokio::time::sleep;
use zip::write::SimpleFileOptions;

use super::Service;
use crate::rig::{Server, p99_ms};
use crate::table::row;

/// Boards are asked for this often, whether or not the last has come.
const ASK_EVERY: Duration = Duration::from_millis(4);
const QUIET: Duration = Duration::from_secs(5);

pub async fn new_timetable(service: &Service<'_>) -> anyhow::Result<()> {
    let Service { network, server, .. } = service;
    let quiet = async {
        sleep(QUIET).await;
        Ok(())
    };
    row("The wait for a board, at p99", board_wait_ms(service, quiet).await?, "ms");

    // One more file makes it a new timetable.
    let mut zip = zip::ZipWriter::new_append(Cursor::new(std::fs::read(&network.zip)?))?;
    zip.start_file("notes.txt", SimpleFileOptions::default())?;
    write!(zip, "{}", fastrand::u64(..))?;
    std::fs::write(&network.zip, zip.finish()?.into_inner())?;
    server.process.forget_peak()?;
    let started = Instant::now();
    let reloaded = async {
        server.post("/api/timetable/reload/", String::new()).send().await?.error_for_status()?;
        row("A reload, by the clock", started.elapsed().as_secs_f64(), "s");
        // What was held up meanwhile, and the old timetable's freeing, count too.
        sleep(Duration::from_secs(2)).await;
        Ok(())
    };
    let wait_ms = board_wait_ms(service, reloaded).await?;
    row("The wait for a board during a reload, at p99", wait_ms, "ms");
    row("Peak memory during a reload", server.process.peak_mb(), "MB");
    Ok(())
}

async fn board_wait_ms(
    service: &Service<'_>,
    during: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<f64> {
    let (Service { server, requests, .. }, mut waits) = (service, JoinSet::new());
    let asking = async {
        loop {
            let request = server.client.get(format!("{}{}", server.url, requests.board()));
            waits.spawn(async {
                let asked = Instant::now();
                request.send().await?.error_for_status()?.bytes().await?;
                anyhow::Ok(asked.elapsed())
            });
            sleep(ASK_EVERY).await;
        }
    };
    tokio::select! {
        ended = during => ended?,
        () = asking => {}
    }
    Ok(p99_ms(waits.join_all().await.into_iter().collect::<Result<_, _>>()?))
}

pub async fn restart(service: Service<'_>, data: &Path) -> anyhow::Result<()> {
    let Service { network, server, traffic, .. } = service;
    drop(traffic);
    let live = server.metric("timepoint_live_vehicles").await?;
    let now = network.start + server.ready.elapsed().as_secs() as i64;
    server.process.stop()?;
    let server = Server::start(network, data, now)?;
    row("A restart, by the clock", server.starting.as_secs_f64(), "s");
    let recalled = server.metric("timepoint_live_vehicles").await?;
    ensure!(recalled >= 0.9 * live.min(network.vehicles as f64), "vehicles were not brought back");
    Ok(())
}
