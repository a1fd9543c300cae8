//! The engine alone, and the views of it.

use std::hint::black_box;
use std::time::Duration;

use cpu_time::ThreadTime;
use timepoint_engine::{Engine, Hints, Report};
use timepoint_views::alerts::Alerts;
use timepoint_views::gtfs_realtime::{FeedKind, FeedWriter, Format};

use crate::network::Network;
use crate::table::row;

const FIXES: usize = 500_000;
/// The longer is enough for trips to end and others to begin.
const SECONDS: (usize, usize) = (60, 900);

pub fn measure(network: &Network) -> anyhow::Result<()> {
    let (tracking_us, building_ms) = drive(network, |_| {})?;
    row("The engine alone: a fix, tracked and predicted", tracking_us, "µs");
    // The whole fleet starts unknown and under way, which is the most that there is to search.
    let (searching_us, _) = drive(network, |report| report.hints = Hints::default())?;
    row("The engine alone: a fix with no hints, while searching", searching_us, "µs");
    row("Building `trip_updates.pb`, once a second", building_ms, "ms");
    Ok(())
}

/// Returns the microseconds of a fix, and the milliseconds of a feed.
fn drive(network: &Network, alter: impl Fn(&mut Report)) -> anyhow::Result<(f64, f64)> {
    let mut engine = Engine::new(network.timetable.clone(), 0);
    let mut writer = FeedWriter::new(FeedKind::TripUpdates, Format::Protobuf);
    let (mut fixes, mut tracking, mut building) = (0, Duration::ZERO, Duration::ZERO);
    // Holding the last snapshot, as a server's readers do, makes the engine copy what it changes.
    let mut published = engine.snapshot().clone();
    let seconds = network.secs_for(FIXES, SECONDS.0, SECONDS.1);
    for (now, mut reports) in network.seconds().take(seconds) {
        reports.iter_mut().for_each(&alter);
        let started = ThreadTime::now();
        engine.tick(now);
        for report in &reports {
            engine.report(report, now)?;
        }
        black_box(engine.drain_events().count());
        published.clone_from(engine.snapshot());
        tracking += started.elapsed();
        fixes += reports.len();

        let started = ThreadTime::now();
        black_box(writer.write(&published, &Alerts::default(), now));
        building += started.elapsed();
    }
    Ok((tracking.as_secs_f64() * 1e6 / fixes as f64, building.as_secs_f64() * 1e3 / seconds as f64))
}
