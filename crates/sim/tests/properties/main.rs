//! Seeded property tests: random networks, reports, commands and clock jumps, thrown at an engine
//! and its store. `SEEDS=0..5000` runs more of them, and `SEEDS=17` one.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod dispatcher;
mod feed_rules;
mod network;
mod server;
mod trackers;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dispatcher::Dispatcher;
use fastrand::Rng;
use network::Network;
use server::Server;
use timepoint_timetable::DAY_SECS;
use trackers::Trackers;

const SECS: i64 = 5400;

fn for_each_seed(usual: Range<u64>, property: &impl AsyncFn(&mut Rng)) {
    let seeds = std::env::var("SEEDS").map_or(usual, |text| match text.split_once("..") {
        Some((first, end)) => first.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().map(|seed| seed..seed + 1).unwrap(),
    });
    let fails = |&seed: &u64| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let run = || runtime.block_on(property(&mut Rng::with_seed(seed)));
        let _entered = runtime.enter();
        catch_unwind(AssertUnwindSafe(run)).inspect_err(|_| eprintln!("SEEDS={seed}")).is_err()
    };
    let failed: Vec<_> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "these seeds failed, and SEEDS=N runs one again: {failed:?}");
}

/// [`Server`] checks the claims, the feeds and the record as it goes.
#[test]
fn whatever_happens_feeds_stay_valid_claims_unique_and_a_restart_changes_no_run() {
    for_each_seed(0..40, &async |rng| {
        let mut network = Network::random(rng, false);
        let mut server = Server::new(network.load()).await;
        let mut trackers = Trackers::wild(server.timetable.clone(), rng.fork());
        let mut dispatcher = Dispatcher::new(rng.fork());
        let (start, mut skew_secs, mut devices_skew_secs) = (network.start(), 0, 0);
        for second in 0..SECS {
            match rng.u32(..6000) {
                0 => skew_secs += rng.i64(-5..5),
                1 => skew_secs += rng.i64(-900..900),
                2 if rng.bool() => skew_secs += rng.i64(-2 * DAY_SECS..2 * DAY_SECS),
                3..10 => skew_secs = 0,
                10..100 => devices_skew_secs = skew_secs,
                _ => {}
            }
            server.tick(start + second + skew_secs).await;
            for report in trackers.reports(start + second, devices_skew_secs) {
                server.report(&report);
            }
            dispatcher.act(&mut server);
            match rng.u32(..3000) {
                0 => {
                    network.revise(rng);
                    server.change_timetable(network.load()).await;
                }
                1..6 => server.restart().await,
                6..200 => server.check_feeds(),
                _ => {}
            }
        }
        server.tick(server.now + 7 * DAY_SECS).await;
        let snapshot = server.engine.snapshot();
        assert_eq!(snapshot.runs().count() + snapshot.vehicle_slots().flatten().count(), 0);
        server.record().await;
    });
}

/// Trackers that name their trips, however they dwell and however seldom they report.
#[test]
fn a_server_that_restarts_records_the_same_runs_and_stop_visits_as_one_that_does_not() {
    for_each_seed(0..20, &async |rng| {
        let network = Network::random(rng, true);
        let mut steady = Server::new(network.load()).await;
        let mut restarted = Server::new(network.load()).await;
        let mut trackers = Trackers::sound(steady.timetable.clone(), rng.fork());
        let start = network.start();
        for now in (0..SECS).map(|second| start + second) {
            let reports = trackers.reports(now, 0);
            for server in [&mut steady, &mut restarted] {
                server.tick(now).await;
                for report in &reports {
                    server.report(report);
                }
            }
            if rng.u32(..500) == 0 {
                restarted.restart().await;
            }
        }
        let (wanted, found) = (steady.record().await, restarted.record().await);
        let is_same =
            wanted.len() == found.len() && wanted.iter().zip(&found).all(|(a, b)| a.is_like(b));
        let [wanted, found] = [wanted, found]
            .map(|runs| runs.iter().map(|run| format!("\n{run}")).collect::<Vec<_>>().concat());
        assert!(is_same && !wanted.is_empty(), "steady:{wanted}\nrestarted:{found}");
    });
}
