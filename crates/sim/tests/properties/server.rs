//! An engine and its store, driven as a server drives them, and checked at every step.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use timepoint_engine::lifecycle::{RunEvent, RunId, RunState};
use timepoint_engine::recollection::RecalledVisit;
use timepoint_engine::{Engine, HeldRun, Report, ServiceChange};
use timepoint_store::{Facts, RunFilter, Store, TripRecord};
use timepoint_timetable::{Succession, Timetable, UnixTime};
use timepoint_views::alerts::Alerts;
use timepoint_views::gtfs_realtime::{FeedKind, FeedWriter, Format};

use crate::feed_rules;

/// A server commits every second. What matters here is that the journal is filed as time goes by.
const COMMIT_EVERY_SECS: i64 = 150;
/// The visit in hand at a restart is worked out again, and may go by the fix before or after.
const TOLERANCE_SECS: i64 = 30;

pub struct Server {
    pub engine: Engine,
    pub timetable: Arc<Timetable>,
    pub changes: Arc<[ServiceChange]>,
    pub now: UnixTime,
    /// Kept from one snapshot to the next, as a server's are.
    writers: [FeedWriter; 2],
    engines_made: u64,
    facts: Facts,
    store: Store,
    _folder: tempfile::TempDir,
}

/// A run as the store has it.
pub struct Recorded {
    name: String,
    states: Vec<RunState>,
    visits: Vec<RecalledVisit>,
}

impl Recorded {
    pub fn is_like(&self, other: &Self) -> bool {
        let is_alike = |(a, b): (&RecalledVisit, &RecalledVisit)| {
            (a.stop_sequence, a.skipped) == (b.stop_sequence, b.skipped)
                && (a.arrival - b.arrival).abs().max((a.departure - b.departure).abs())
                    <= TOLERANCE_SECS
        };
        (&self.name, &self.states, self.visits.len())
            == (&other.name, &other.states, other.visits.len())
            && self.visits.iter().zip(&other.visits).all(is_alike)
    }
}

impl fmt::Display for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.name, self.states)?;
        self.visits.iter().try_for_each(|visit| {
            let [from, to] =
                [visit.arrival, visit.departure].map(|it| it.timestamp().strftime("%T"));
            write!(f, ", {} {from}-{to}", visit.stop_id)
        })
    }
}

impl Server {
    pub async fn new(timetable: Timetable) -> Self {
        let (timetable, folder) = (Arc::new(timetable), tempfile::tempdir().unwrap());
        Self {
            engine: Engine::new(timetable.clone(), 0),
            timetable,
            changes: Arc::default(),
            now: UnixTime(0),
            writers: writers(),
            engines_made: 0,
            facts: Facts::default(),
            store: Store::open(folder.path()).await.unwrap(),
            _folder: folder,
        }
    }

    pub async fn tick(&mut self, now: UnixTime) {
        self.now = now;
        self.engine.tick(now);
        self.note();
        if now.0 % COMMIT_EVERY_SECS == 0 {
            self.commit().await;
        }
    }

    pub fn report(&mut self, report: &Report) {
        if let Ok(outcome) = self.engine.report(report, self.now) {
            self.facts.add_report(report, self.now, &outcome, &self.timetable);
        }
        self.note();
    }

    /// Takes the engine's events, and checks that nothing is claimed twice.
    pub fn note(&mut self) {
        for event in self.engine.drain_events() {
            self.facts.add_event(event, self.now.timestamp(), &self.timetable, "feed");
        }
        let runs: Vec<_> = self.engine.snapshot().runs().map(|(run, _)| run).collect();
        for (place, run) in runs.iter().enumerate() {
            assert!(!run.state.is_final(), "{run:?}");
            for other in &runs[..place] {
                let drivers = run.operator_id.as_ref().zip(other.operator_id.as_ref());
                let is_shared = drivers.is_some_and(|(a, b)| a == b || run.trip == other.trip);
                assert!(run.vehicle_id != other.vehicle_id && !is_shared, "{run:?} {other:?}");
            }
        }
    }

    pub fn check_feeds(&mut self) {
        for writer in &mut self.writers {
            let feed = writer.write(self.engine.snapshot(), &Alerts::default(), self.now);
            feed_rules::check(&feed, &self.timetable);
        }
    }

    async fn commit(&mut self) {
        self.store.commit(std::mem::take(&mut self.facts)).await.unwrap();
        self.store.file_reports(self.now).await.unwrap();
    }

    pub async fn restart(&mut self) {
        self.commit().await;
        let before = self.named(&self.runs());
        self.rebuild().await;
        assert_eq!(before, self.named(&self.runs()));
    }

    /// Every run goes on, under whatever name the new timetable has for its trip.
    pub async fn change_timetable(&mut self, mut new: Timetable) {
        self.commit().await;
        let (old, mut runs) = (self.timetable.clone(), self.runs());
        let mut succession = Succession::new(&old, &mut new);
        succession.keep_last_night(self.now);
        for run in &mut runs {
            run.trip = succession.carry(run.trip);
        }
        for run in runs.iter().filter(|run| !new.trips[run.trip.trip].is_retired) {
            self.facts.carry(run.id, TripRecord::new(run.trip, &new, "next"));
        }
        self.commit().await;
        // They name the old timetable's trips. Renaming them is the registry's work.
        (self.timetable, self.changes, self.writers) = (new.into(), Arc::default(), writers());
        self.rebuild().await;
        assert_eq!(self.named(&runs), self.named(&self.runs()));
    }

    async fn rebuild(&mut self) {
        let recall = self.store.recall(&self.timetable, self.now).await.unwrap();
        assert!(recall.stranded.is_empty(), "{:?}", recall.stranded);
        let learned = self.engine.checkpoint();
        self.engines_made += 1;
        self.engine = Engine::new(self.timetable.clone(), self.engines_made << 32);
        self.engine.restore(&learned);
        for vehicle in &recall.vehicles {
            self.engine.recollect(vehicle, self.now);
        }
        self.engine.change_service(&self.changes, self.now);
        let events: Vec<_> = self.engine.drain_events().collect();
        assert!(events.is_empty(), "{events:?}");
        self.check_feeds();
    }

    fn runs(&self) -> Vec<HeldRun> {
        let mut runs: Vec<_> = self.engine.snapshot().runs().map(|(run, _)| run.clone()).collect();
        runs.sort_by_key(|run| run.id);
        runs
    }

    /// As clients know them.
    fn named(&self, runs: &[HeldRun]) -> Vec<String> {
        let named = runs.iter().map(|HeldRun { id, vehicle_id, operator_id, trip, state }| {
            let trip = TripRecord::new(*trip, &self.timetable, "");
            format!("{id:?} {vehicle_id} {operator_id:?} {trip:?} {state:?}")
        });
        named.collect()
    }

    /// Every run, checked: each step follows from the last, and the live ones are the engine's.
    pub async fn record(&mut self) -> Vec<Recorded> {
        self.commit().await;
        let live: HashSet<RunId> = self.runs().iter().map(|run| run.id).collect();
        let mut record = Vec::new();
        for run in self.store.runs(RunFilter::default()).await.unwrap() {
            let steps = self.store.steps(run.id).await.unwrap();
            assert!(steps.is_sorted_by(|a, b| a.to == b.from), "{steps:?}");
            assert_eq!(steps.last().unwrap().to, run.state);
            assert_eq!(live.contains(&run.id), !run.state.is_final(), "{run:?}");
            let visits = self.store.visits(run.id).await.unwrap();
            let visits: Vec<_> = visits.into_iter().map(|visit| visit.observed).collect();
            assert!(visits.iter().all(|visit| visit.arrival <= visit.departure), "{visits:?}");
            if run.trip.timetable_id == "feed" {
                assert!(
                    visits.is_sorted_by(|a, b| a.stop_sequence < b.stop_sequence),
                    "{visits:?}"
                );
            }
            let (trip, start) = (run.trip.trip_id, run.trip.start.unwrap().1);
            let name = format!("{} {} {trip} {start}", run.vehicle_id, run.requested);
            // Until a slow tracker has shown its interval, its silences are judged by the fleet's latest.
            let steps = steps
                .iter()
                .filter(|it| it.to != RunState::NoSignal && it.event != RunEvent::TrackingRestored);
            record.push(Recorded { name, states: steps.map(|it| it.to).collect(), visits });
        }
        record.sort_by(|a, b| a.name.cmp(&b.name));
        record
    }
}

fn writers() -> [FeedWriter; 2] {
    [FeedKind::VehiclePositions, FeedKind::TripUpdates]
        .map(|it| FeedWriter::new(it, Format::Protobuf))
}
