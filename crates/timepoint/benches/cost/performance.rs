//! How long a month's reports on performance take, and whether positions wait for them.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use timepoint_engine::{Errors, Snapshot, Tally};
use timepoint_performance::{Archive, Filing, Scores};
use timepoint_sim::past_runs;
use timepoint_store::{Facts, Store};
use timepoint_timetable::{DAY_SECS, ServiceDate, UnixTime};

use crate::network::Network;
use crate::rig::{Server, TOKEN, batch};
use crate::table::row;

const DAYS: i32 = 31;
const MEASURES: [&str; 5] =
    ["punctuality", "headways", "running-times", "service-delivered", "prediction-accuracy"];
const GROUPINGS: [&str; 4] = ["route", "stop", "hour", "date"];
/// Of the fleet's time: enough for every vehicle to have a live run with stop visits.
const WARM_UP_SECS: usize = 300;
const SEND_EVERY: Duration = Duration::from_millis(50);
const QUIET_SENDS: usize = 60;
/// For every visit. Only the size of the numbers matters.
const TALLY: Tally = Tally { published: ERRORS, timetable: ERRORS };
const ERRORS: Errors = Errors { count: 8, total_secs: 400, buckets: [(1, 1); 4] };

pub async fn measure(network: &Network) -> anyhow::Result<()> {
    let (folder, now) = (tempfile::tempdir()?, network.start + i64::from(DAYS) * DAY_SECS);
    let today = ServiceDate::at(now, &network.timetable.zone);
    let first = today.plus_days(1 - DAYS);
    let visits = record(network, folder.path(), first.through(today), now).await?;
    row("Stop visits in a month", visits as f64 / 1e6, "million");

    // The clock is ahead of the fleet, which sends its seconds faster than they pass.
    let server = Server::start(network, folder.path(), now + 2 * WARM_UP_SECS as i64)?;
    let mut seconds = network.seconds_from(now).map(|(_, reports)| batch(&reports));
    for body in seconds.by_ref().take(WARM_UP_SECS) {
        server.telemetry(body).send().await?.error_for_status()?;
    }
    let (mut quiet, mut busy) = (Vec::new(), Vec::new());
    send(&server, seconds.by_ref().take(QUIET_SENDS), &mut quiet).await?;
    tokio::select! {
        sent = send(&server, seconds, &mut busy) => sent?,
        asked = ask(&server, first) => asked?,
    }
    for (name, mut waits) in [("alone", quiet), ("during those reports", busy)] {
        waits.sort();
        let work = format!("The median wait to post positions, {name}");
        row(&work, waits[waits.len() / 2].as_secs_f64() * 1e3, "ms");
    }
    Ok(())
}

/// Stores the runs, and the sheets that a server would have filed by now. No report reads the
/// visits' own rows after that, so those are left out. Returns how many visits there are.
async fn record(
    network: &Network,
    folder: &Path,
    dates: impl Iterator<Item = ServiceDate>,
    now: UnixTime,
) -> anyhow::Result<usize> {
    let (timetable, store) = (&network.timetable, Store::open(folder).await?);
    let (archive, snapshot) = (Archive::new(store.clone()), Snapshot::new(timetable.clone()));
    let mut visit_count = 0;
    for date in dates {
        let (mut filing, mut facts) = (Filing::new(timetable, date), Facts::default());
        let mut scores = Scores::default();
        filing.plan(None, UnixTime(0), now);
        for (run, visits) in past_runs(timetable, date, now, network.seed) {
            filing.add_run(&run, &visits);
            let trip = run.trip.find_in(timetable).context("a run is of no trip")?;
            (1..visits.len()).for_each(|call| scores.add(trip, call, &TALLY, timetable));
            facts.add_run(run);
            visit_count += visits.len();
        }
        filing.add_scores(&scores, None);
        store.commit(facts).await?;
        archive.turn(&snapshot, now).await.save(filing, now).await?;
    }
    store.close().await;
    Ok(visit_count)
}

async fn send(
    server: &Server,
    bodies: impl Iterator<Item = String>,
    waits: &mut Vec<Duration>,
) -> anyhow::Result<()> {
    for body in bodies {
        let started = Instant::now();
        server.telemetry(body).send().await?.error_for_status()?;
        waits.push(started.elapsed());
        tokio::time::sleep(SEND_EVERY).await;
    }
    Ok(())
}

async fn ask(server: &Server, from: ServiceDate) -> anyhow::Result<()> {
    let mut longest = Duration::ZERO;
    for name in MEASURES {
        for by in GROUPINGS {
            let url = format!("{}/api/reports/{name}/?from={from}&by={by}", server.url);
            let started = Instant::now();
            let reply =
                server.client.get(url).bearer_auth(TOKEN).send().await?.error_for_status()?;
            let body = reply.bytes().await?;
            longest = longest.max(started.elapsed());
            let rows: Vec<serde_json::Value> = serde_json::from_slice(&body)?;
            ensure!(by != "date" || rows.len() >= DAYS as usize, "{name} lacks some days");
        }
    }
    row("The slowest of a month's reports, by the clock", longest.as_secs_f64() * 1e3, "ms");
    Ok(())
}
