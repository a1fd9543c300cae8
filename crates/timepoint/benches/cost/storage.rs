//! What storing adds to a report, and how long a restart takes after a day of it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::ensure;
use cpu_time::ProcessTime;
use timepoint_engine::{Engine, Outcome, Reason, Report};
use timepoint_store::{Facts, Store};
use timepoint_timetable::{DAY_SECS, UnixTime};

use crate::network::{FIX_EVERY_SECS, Network};
use crate::rig::Server;
use crate::table::row;

/// Three filings of the journal, and nearly a fourth, which leaves a restart the most to read.
const MEASURED_SECS: i64 = 1190;
/// To make the day before quickly, the engine sees one fix in this many. All are stored.
const THINNED: i64 = 6;

pub async fn measure(network: &Network, with_history: bool) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    // A first start stores the timetable, whose id the runs must carry.
    drop(Server::start(network, folder.path(), network.start)?);
    let mut recorder = Recorder::open(network, folder.path()).await?;
    let history_secs = if with_history { DAY_SECS } else { 0 };
    let mut seconds = network.seconds_from(network.start - history_secs);
    for (now, reports) in seconds.by_ref().take(history_secs as usize) {
        recorder.take(&reports, now, now.0 / FIX_EVERY_SECS as i64 % THINNED == 0)?;
        if now.0 % 60 == 59 {
            recorder.commit(now).await?;
        }
    }
    let (earlier, mut spent) = (recorder.reports, Duration::ZERO);
    for (now, reports) in seconds.take(MEASURED_SECS as usize) {
        spent += recorder.take(&reports, now, true)?;
        let started = ProcessTime::now();
        recorder.commit(now).await?;
        spent += started.elapsed();
    }
    row(
        "Storing alone: a report, with its runs and stop visits",
        spent.as_secs_f64() * 1e6 / (recorder.reports - earlier) as f64,
        "µs",
    );
    recorder.store.close().await;
    if !with_history {
        return Ok(());
    }

    let bytes = bytes_in(folder.path())?;
    row("Disk for each report of a day", bytes as f64 / recorder.reports as f64, "bytes");
    let now = network.start + MEASURED_SECS;
    let server = Server::start(network, folder.path(), now)?;
    let name =
        format!("A restart after {} million reports, by the clock", recorder.reports / 1_000_000);
    row(&name, server.starting.as_secs_f64(), "s");
    let live = recorder.engine.snapshot().vehicles(now).count() as f64;
    ensure!(
        server.metric("timepoint_live_vehicles").await? >= live * 0.99,
        "vehicles were not brought back"
    );
    Ok(())
}

pub fn bytes_in(folder: &Path) -> std::io::Result<u64> {
    Ok(std::fs::read_dir(folder)?
        .flatten()
        .flat_map(|file| file.metadata())
        .map(|it| it.len())
        .sum())
}

/// Does what a server's engine thread does with reports that nobody waits for.
struct Recorder<'a> {
    network: &'a Network,
    timetable_id: String,
    engine: Engine,
    facts: Facts,
    store: Store,
    reports: usize,
}

impl<'a> Recorder<'a> {
    async fn open(network: &'a Network, folder: &Path) -> anyhow::Result<Self> {
        let store = Store::open_existing(folder).await?;
        let timetable_id = store.timetables().await?.remove(0).id;
        let engine = Engine::new(network.timetable.clone(), network.seed);
        Ok(Self { network, timetable_id, engine, facts: Facts::default(), store, reports: 0 })
    }

    /// Returns the time that went on the facts, by the clock, which is quick enough to read.
    fn take(
        &mut self,
        reports: &[Report],
        now: UnixTime,
        is_tracked: bool,
    ) -> anyhow::Result<Duration> {
        let (timetable, mut spent) = (&*self.network.timetable, Duration::ZERO);
        self.engine.tick(now);
        for report in reports {
            let untracked =
                Outcome { reason: Reason::OldFix, run: None, occupancy: None, trips: &[] };
            let outcome = if is_tracked { self.engine.report(report, now)? } else { untracked };
            let started = Instant::now();
            self.facts.add_report(report, now, &outcome, timetable);
            spent += started.elapsed();
        }
        let started = Instant::now();
        for event in self.engine.drain_events() {
            self.facts.add_event(event, now.timestamp(), timetable, &self.timetable_id);
        }
        self.reports += reports.len();
        Ok(spent + started.elapsed())
    }

    async fn commit(&mut self, now: UnixTime) -> anyhow::Result<()> {
        self.store.commit(std::mem::take(&mut self.facts)).await?;
        if now.0 % 60 == 59 {
            self.store.file_reports(now).await?;
        }
        Ok(())
    }
}
