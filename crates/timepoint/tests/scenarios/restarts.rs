//! An engine that is made again from the store, over and over, beside one that never stops.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use timepoint_engine::lifecycle::RunState;
use timepoint_engine::{Engine, Fix, Hints, Report, Snapshot};
use timepoint_sim::Fleet;
use timepoint_store::{Facts, ReportFilter, RunFilter, Store};
use timepoint_timetable::{Timetable, UnixTime};

use crate::simulated::{START, town};
use crate::tiny_feed::{line_and_back, position};

const SECS: i64 = 2 * 3600;
const RESTART_EVERY_SECS: i64 = 437;

struct Server {
    engine: Engine,
    timetable: Arc<Timetable>,
    facts: Facts,
    store: Store,
    _folder: tempfile::TempDir,
}

impl Server {
    async fn new(timetable: &Arc<Timetable>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (engine, store) =
            (Engine::new(timetable.clone(), 0), Store::open(folder.path()).await.unwrap());
        Self {
            engine,
            timetable: timetable.clone(),
            facts: Facts::default(),
            store,
            _folder: folder,
        }
    }

    fn take(&mut self, reports: &[Report], now: UnixTime) {
        self.engine.tick(now);
        for report in reports {
            let outcome = self.engine.report(report, now).unwrap();
            self.facts.add_report(report, now, &outcome, &self.timetable);
        }
        for event in self.engine.drain_events() {
            self.facts.add_event(event, now.timestamp(), &self.timetable, "town");
        }
    }

    async fn commit(&mut self, now: UnixTime) {
        self.store.commit(std::mem::take(&mut self.facts)).await.unwrap();
        self.store.file_reports(now).await.unwrap();
    }

    async fn restart(&mut self, now: UnixTime) {
        let recall = self.store.recall(&self.timetable, now).await.unwrap();
        self.engine = Engine::new(self.timetable.clone(), now.0 as u64 * 1000);
        for vehicle in &recall.vehicles {
            self.engine.recollect(vehicle, now);
        }
        assert_eq!((recall.stranded.len(), self.engine.drain_events().count()), (0, 0));
    }

    async fn completed(&self) -> BTreeSet<String> {
        let runs = self.store.runs(RunFilter::default()).await.unwrap().into_iter();
        let completed = runs.filter(|run| run.state == RunState::Completed);
        completed.map(|run| format!("{} {}", run.vehicle_id, run.trip.trip_id)).collect()
    }

    /// By vehicle and trip: each run's states, and its visits.
    async fn record(&self) -> BTreeMap<String, (Vec<&'static str>, Vec<(u32, UnixTime)>)> {
        let mut record = BTreeMap::new();
        for run in self.store.runs(RunFilter::default()).await.unwrap() {
            let (steps, visits) =
                (self.store.steps(run.id).await.unwrap(), self.store.visits(run.id).await.unwrap());
            let states = steps.iter().map(|step| step.to.name()).collect();
            let visits = visits
                .iter()
                .map(|it| (it.observed.stop_sequence, it.observed.departure))
                .collect();
            let name = format!("{} {} {:?}", run.vehicle_id, run.trip.trip_id, run.trip.start);
            assert!(record.insert(name, (states, visits)).is_none());
        }
        record
    }
}

/// Each vehicle's place and run, and the next call of each trip.
fn outline(snapshot: &Snapshot, now: UnixTime) -> Vec<String> {
    let vehicles = snapshot.vehicles(now).map(|it| {
        let run = it.run.map(|run| (run.id, run.state, run.call));
        format!("{} {:?} {:?} {:?} {run:?}", it.id, it.fix, it.timestamp, it.occupancy)
    });
    let trips = snapshot
        .trips(now)
        .map(|it| format!("{:?} {} {:?} {}", it.dated, it.vehicle_id, it.stage, it.next_call));
    let mut lines: Vec<_> = vehicles.chain(trips).collect();
    lines.sort();
    lines
}

fn last_arrivals(snapshot: &Snapshot, now: UnixTime) -> Vec<UnixTime> {
    snapshot.trips(now).filter_map(|trip| Some(trip.calls.last()?.arrival)).collect()
}

#[tokio::test]
async fn a_restart_changes_no_run_position_prediction_or_stop_visit() {
    for (seed, keep_one_in) in [(1, 1), (2, 6)] {
        let timetable = town(seed);
        let mut fleet = Fleet::new(timetable.clone(), usize::MAX, seed);
        let (mut steady, mut restarted) =
            (Server::new(&timetable).await, Server::new(&timetable).await);
        let mut sent = Vec::new();
        for second in 0..=SECS {
            let now = START + second;
            let mut reports = fleet.reports(now);
            reports.retain(|_| second / 5 % keep_one_in == 0);
            steady.take(&reports, now);
            restarted.take(&reports, now);
            sent.extend(reports.into_iter().filter(|report| &*report.vehicle_id == "bus-101"));
            if second % RESTART_EVERY_SECS == 0 || second == SECS {
                let before = restarted.engine.snapshot().clone();
                restarted.commit(now).await;
                restarted.restart(now).await;
                let after = restarted.engine.snapshot();
                let differences: Vec<_> = outline(&before, now)
                    .into_iter()
                    .zip(outline(after, now))
                    .filter(|(a, b)| a != b)
                    .collect();
                assert_eq!(differences.first(), None, "seed {seed}, second {second}");
                let moved = last_arrivals(&before, now).into_iter().zip(last_arrivals(after, now));
                assert!(
                    moved.map(|(a, b)| (a - b).abs()).max() <= Some(10),
                    "seed {seed}, second {second}"
                );
            }
        }
        steady.commit(START + SECS).await;
        let (wanted, found) = (steady.record().await, restarted.record().await);
        assert!(wanted.len() > 60 && wanted.keys().eq(found.keys()), "seed {seed}");
        for ((name, (states, visits)), (found_states, found_visits)) in
            wanted.iter().zip(found.values())
        {
            assert_eq!(
                (states, visits.len()),
                (found_states, found_visits.len()),
                "seed {seed}: {name}"
            );
            assert!(
                visits.iter().zip(found_visits).all(|(a, b)| a.0 == b.0 && (a.1 - b.1).abs() <= 10),
                "seed {seed}: {name}"
            );
        }

        let filter = ReportFilter { vehicle_id: Some("bus-101".into()), ..ReportFilter::all() };
        let stored = restarted.store.reports(filter).await.unwrap();
        assert!(
            !sent.is_empty() && stored.iter().map(|it| &it.past.report).eq(&sent),
            "seed {seed}"
        );
    }
}

#[tokio::test]
async fn a_restart_keeps_every_guessed_run_and_the_duties_go_on() {
    let timetable = town(3);
    let mut fleet = Fleet::new(timetable.clone(), usize::MAX, 3);
    let (mut steady, mut restarted) =
        (Server::new(&timetable).await, Server::new(&timetable).await);
    for second in 0..=SECS {
        let now = START + second;
        let mut reports = fleet.reports(now);
        for report in &mut reports {
            report.hints = Hints::default();
        }
        steady.take(&reports, now);
        restarted.take(&reports, now);
        if second % RESTART_EVERY_SECS == 0 || second == SECS {
            let before = outline(restarted.engine.snapshot(), now);
            restarted.commit(now).await;
            restarted.restart(now).await;
            assert_eq!(before, outline(restarted.engine.snapshot(), now), "second {second}");
        }
    }
    steady.commit(START + SECS).await;
    let (wanted, found) = (steady.completed().await, restarted.completed().await);
    assert!(wanted.len() > 50, "{}", wanted.len());
    assert_eq!(wanted, found);
}

/// A bus on the tiny line sends a fix each second from 08:00, from `east_m` of that second. The
/// server restarts once. Returns the seconds of its last run's first `N` arrivals.
async fn arrivals<const N: usize>(restart: i64, end: i64, east_m: fn(i64) -> i64) -> [i64; N] {
    let start: UnixTime = "2023-08-07T08:00-06:00".parse::<jiff::Timestamp>().unwrap().into();
    let mut server = Server::new(&Arc::new(line_and_back().load().unwrap().timetable)).await;
    for second in 0..=end {
        let (now, position) =
            (start + second, position((east_m(second) as i32, second as i32 % 7)));
        let report = Report {
            vehicle_id: "V1".into(),
            timestamp: Some(now),
            fix: Some(Fix { position, speed_mps: None, bearing: None, odometer_m: None }),
            occupancy: None,
            hints: Hints { trip_id: Some("T1".into()), ..Hints::default() },
        };
        server.take(&[report], now);
        if second % 100 == 0 {
            server.commit(now).await;
        }
        if second == restart {
            server.restart(now).await;
        }
    }
    let run = server.store.runs(RunFilter::default()).await.unwrap()[0].id;
    let visits = server.store.visits(run).await.unwrap();
    std::array::from_fn(|call| visits[call].observed.arrival - start)
}

#[tokio::test]
async fn a_restart_after_a_quarter_of_an_hour_at_a_stop_keeps_the_arrival_there() {
    let east_m = |second: i64| 7 * second.min(70) + 7 * (second - 1050).max(0);
    assert_eq!(arrivals(1000, 1100, east_m).await, [0, 69]);
}

#[tokio::test]
async fn a_restart_in_a_layover_keeps_the_arrival_that_two_trips_share() {
    let east_m = |second: i64| (9 * second + 5).min(2000) - 9 * (second - 760).max(0);
    assert_eq!(arrivals(700, 800, east_m).await, [220]);
}
