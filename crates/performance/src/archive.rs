//! Keeps each day's sheets, and completes them with what has happened since they were saved.
//!
//! A run that has ended never changes, so a saved sheet only ever lacks runs, and counting the
//! day's runs shows whether it does. Nothing has to be told of a late one, or survive a restart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::PoisonError;

use foldhash::HashSet;
use prost::Message;
use timepoint_engine::{Event, EventKind, Snapshot};
use timepoint_store::{DayRecord, Result, RunRecord, Store, StoreError, Visit};
use timepoint_timetable::{ServiceDate, Timetable, UnixTime};
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::block_in_place;

use crate::{Filing, Run, Scores, Sheet};

/// Bounds how many visits are in memory as rows.
const RUNS_AT_ONCE: usize = 1000;
/// For so many days after its own, a day follows the service changes. An input's are then forgotten.
pub const OPEN_DAYS: i32 = 2;

/// By route id.
pub type Sheets = BTreeMap<String, Sheet>;

pub struct Archive {
    store: Store,
    /// The engine's thread adds to these, so nobody holds them for long.
    new_scores: std::sync::Mutex<Scores>,
    /// Holding these is a turn. One task at a time has it, so however many ask, the engine has a core.
    unfiled_scores: Mutex<Scores>,
}

pub struct Turn<'a> {
    store: &'a Store,
    scores: MutexGuard<'a, Scores>,
    snapshot: &'a Snapshot,
    now: UnixTime,
}

/// A day with every run that has ended.
struct Day<'a> {
    filing: Filing<'a>,
    saved: Option<DayRecord>,
    planned_until: UnixTime,
    live: Vec<(RunRecord, Vec<Visit>)>,
}

impl Archive {
    pub fn new(store: Store) -> Self {
        Self { store, new_scores: std::sync::Mutex::default(), unfiled_scores: Mutex::default() }
    }

    /// Keeps what an event says of predictions, if anything, until its day is next filed.
    pub fn note(&self, event: &Event, timetable: &Timetable) {
        if let EventKind::Scored { call, tally } = &event.kind {
            self.new_scores().add(event.trip, *call, tally, timetable);
        }
    }

    pub async fn turn<'a>(&'a self, snapshot: &'a Snapshot, now: UnixTime) -> Turn<'a> {
        let mut scores = self.unfiled_scores.lock().await;
        let new = std::mem::take(&mut *self.new_scores());
        scores.absorb(new);
        Turn { store: &self.store, scores, snapshot, now }
    }

    fn new_scores(&self) -> std::sync::MutexGuard<'_, Scores> {
        self.new_scores.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Turn<'a> {
    /// A day as far as it has gone. One of which nothing is on record has no sheets.
    pub async fn read(&mut self, date: ServiceDate, route_id: Option<&str>) -> Result<Sheets> {
        let Some(mut day) = self.load(date, route_id).await? else { return Ok(Sheets::new()) };
        if route_id.is_none() && date < self.today() {
            // This only spares the next reader the work, so a full disk need not fail this one.
            drop(self.save_loaded(&mut day).await);
        }
        Ok(day.with_live_runs().sheets)
    }

    /// One route's day, with the trips that have yet to start.
    pub async fn read_ahead(&self, date: ServiceDate, route_id: &str) -> Result<Sheet> {
        let (planned_until, mut filing) = match self.load(date, Some(route_id)).await? {
            Some(day) => (day.planned_until, day.with_live_runs()),
            None => (UnixTime(0), Filing::new(&self.snapshot.timetable, date)),
        };
        filing.plan(Some(route_id), planned_until, UnixTime::NEVER);
        self.follow_changes(&mut filing);
        Ok(filing.sheets.remove(route_id).unwrap_or_default())
    }

    /// Those that may still be running, or have trips cancelled, and any with new scores.
    pub async fn file_open_days(&mut self) -> Result<()> {
        let open = self.today().plus_days(-OPEN_DAYS).through(self.today());
        for date in open.chain(self.scores.0.keys().copied()).collect::<BTreeSet<_>>() {
            self.file(date).await?;
        }
        Ok(())
    }

    /// Brings a day's stored sheets up to date.
    pub async fn file(&mut self, date: ServiceDate) -> Result<()> {
        match self.load(date, None).await? {
            Some(mut day) => self.save_loaded(&mut day).await,
            None => Ok(()),
        }
    }

    /// Stores a day that was put together elsewhere.
    pub async fn save(&self, filing: Filing<'a>, planned_until: UnixTime) -> Result<()> {
        self.save_day(&mut Day { filing, saved: None, planned_until, live: Vec::new() }).await
    }

    /// If this fails part way, it is better to lose scores than to count them twice.
    async fn save_loaded(&mut self, day: &mut Day<'_>) -> Result<()> {
        self.scores.0.remove(&day.filing.date);
        self.save_day(day).await
    }

    async fn save_day(&self, day: &mut Day<'_>) -> Result<()> {
        let record =
            DayRecord { planned_until: day.planned_until, runs: copies(&day.filing).count() };
        let changed = block_in_place(|| day.filing.take_changed());
        if changed.is_empty() && day.saved == Some(record) {
            return Ok(());
        }
        self.store.save_day(day.filing.date, record, &changed).await
    }

    async fn load(&self, date: ServiceDate, route_id: Option<&str>) -> Result<Option<Day<'a>>> {
        let (store, timetable) = (self.store, &*self.snapshot.timetable);
        let (saved, runs) = (store.day(date).await?, store.count_runs(date, route_id).await?);
        if saved.is_none() && date != self.today() && store.count_runs(date, None).await? == 0 {
            return Ok(None);
        }
        let (stored, mut filing) =
            (store.sheets(date, route_id).await?, Filing::new(timetable, date));
        let since = saved.unwrap_or_default().planned_until;
        let end = date.origin(&timetable.zone) + timetable.latest_end.secs();
        let planned_until = if since < end { self.now.max(since) } else { since };
        block_in_place(|| {
            for (route_id, bytes) in stored {
                let sheet =
                    Sheet::decode(&*bytes).map_err(|it| StoreError::Damaged(it.to_string()))?;
                filing.sheets.insert(route_id, sheet);
            }
            if since < planned_until || self.is_open(date) {
                filing.plan(route_id, since, planned_until);
            }
            filing.add_scores(&self.scores, route_id);
            self.follow_changes(&mut filing);
            Ok::<_, StoreError>(())
        })?;
        let mut live = Vec::new();
        if runs != copies(&filing).count() {
            let filed: HashSet<_> = copies(&filing).map(Run::id).collect();
            let mut missing = store.run_ids(date, route_id).await?;
            missing.retain(|id| !filed.contains(id));
            for ids in missing.chunks(RUNS_AT_ONCE) {
                for (run, visits) in store.runs_with_visits(ids).await? {
                    if run.state.is_final() {
                        filing.add_run(&run, &visits);
                    } else {
                        live.push((run, visits));
                    }
                }
            }
        }
        Ok(Some(Day { filing, saved, planned_until, live }))
    }

    fn follow_changes(&self, filing: &mut Filing<'_>) {
        if self.is_open(filing.date) {
            filing.note_cancellations(self.snapshot);
        }
    }

    fn is_open(&self, date: ServiceDate) -> bool {
        self.today().days_since(date) <= OPEN_DAYS
    }

    fn today(&self) -> ServiceDate {
        ServiceDate::at(self.now, &self.snapshot.timetable.zone)
    }
}

impl<'a> Day<'a> {
    /// These may yet change, so what has them is never saved.
    fn with_live_runs(mut self) -> Filing<'a> {
        for (run, visits) in &self.live {
            self.filing.add_run(run, visits);
        }
        self.filing
    }
}

/// The runs that are copies of stored ones.
fn copies<'a>(filing: &'a Filing<'_>) -> impl Iterator<Item = &'a Run> {
    filing.sheets.values().flat_map(|sheet| &sheet.runs).filter(|run| !run.is_made_up)
}
