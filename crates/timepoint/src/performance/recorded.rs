//! The stored reports of some service days. One on a run belongs to the run's day, however late at night.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use serde_json::Value;
use timepoint_engine::lifecycle::RunId;
use timepoint_store::{ReportPage, ReportPages, RunRecord, Store, StoredReport};
use timepoint_timetable::{DAY_SECS, ServiceDate, Timetable};
use tokio::task::block_in_place;

use crate::inputs::json;

/// How far outside its day's timetable a run may report, waiting or late.
const MARGIN_SECS: i64 = 6 * 3600;
/// More runs than a country has at once. When so many are known, they are forgotten.
const RUNS_KEPT: usize = 50_000;

pub struct Reader<'a> {
    store: &'a Store,
    timetable: &'a Timetable,
    dates: RangeInclusive<ServiceDate>,
    pages: ReportPages,
    /// Each with whether it made any stop visit.
    runs: HashMap<RunId, (RunRecord, bool)>,
    counts: HashMap<ServiceDate, u64>,
}

pub struct Recorded<'a> {
    pub stored: StoredReport,
    pub date: ServiceDate,
    /// It counts the day's reports from 1.
    pub number: u64,
    pub run: Option<&'a RunRecord>,
    pub has_visits: bool,
    pub timetable: &'a Timetable,
}

impl<'a> Reader<'a> {
    pub fn new(
        store: &'a Store,
        timetable: &'a Timetable,
        dates: RangeInclusive<ServiceDate>,
    ) -> Self {
        let [first, last] = [dates.start(), dates.end()].map(|date| date.origin(&timetable.zone));
        let end = last + timetable.latest_end.secs().max(DAY_SECS);
        let pages = store.report_pages(first - MARGIN_SECS..=end + MARGIN_SECS);
        Self {
            store,
            timetable,
            dates,
            pages,
            runs: HashMap::default(),
            counts: HashMap::default(),
        }
    }

    pub async fn next_page(&mut self) -> anyhow::Result<Option<ReportPage>> {
        let Some(page) = self.pages.next().await? else { return Ok(None) };
        if self.runs.len() >= RUNS_KEPT {
            self.runs.clear();
        }
        let named = page.reports().filter_map(|stored| stored.ok()?.past.run);
        let unknown: BTreeSet<_> =
            block_in_place(|| named.filter(|id| !self.runs.contains_key(id)).collect());
        let runs = self.store.runs_with_visits(&Vec::from_iter(unknown)).await?;
        self.runs.extend(runs.into_iter().map(|(run, visits)| (run.id, (run, !visits.is_empty()))));
        Ok(Some(page))
    }

    pub fn each(
        &mut self,
        page: &ReportPage,
        mut visit: impl FnMut(&Recorded<'_>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let timetable = self.timetable;
        for stored in page.reports() {
            let stored = stored?;
            let known = stored.past.run.and_then(|id| self.runs.get(&id));
            let (run, has_visits) =
                known.map_or((None, false), |(run, has_visits)| (Some(run), *has_visits));
            let start = run.and_then(|run| run.trip.start);
            let date =
                start.map_or_else(|| ServiceDate::at(stored.time(), &timetable.zone), |it| it.0);
            if self.dates.contains(&date) {
                let number = *self.counts.entry(date).and_modify(|count| *count += 1).or_insert(1);
                visit(&Recorded { stored, date, number, run, has_visits, timetable })?;
            }
        }
        Ok(())
    }
}

impl Recorded<'_> {
    /// A replay has no drivers, so the trip that one chose stands as a hint.
    pub fn to_replay(&self) -> Value {
        let mut report = self.stored.past.report.clone();
        report.timestamp = Some(self.stored.time());
        if let Some(RunRecord { trip, operator_id: Some(_), .. }) = self.run {
            report.hints.trip_id = Some(trip.trip_id.as_str().into());
            (report.hints.start_date, report.hints.start_time) = trip.start.unzip();
        }
        json::write(&report)
    }
}
