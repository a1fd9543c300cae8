//! Reports go first to a journal, which is cheap to write. Every few minutes they are filed by
//! vehicle as traces, which are small and quick to search.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::ops::{ControlFlow, RangeInclusive};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use futures_util::TryStreamExt;
use sqlx::{AnyConnection, Row};
use timepoint_engine::lifecycle::RunId;
use timepoint_timetable::UnixTime;

use crate::report_format::{Entry, entries};
use crate::sql::{Sql, inserts};
use crate::{Result, RunRecord, Store, StoredReport, damaged};

/// Long enough that a vehicle's trace compresses well, and short enough to search the journal whole.
pub(crate) const JOURNAL_SECS: i64 = 300;
/// A larger journal is filed in parts, to bound the memory and the wait of other writers.
const FILING_LIMIT_BYTES: usize = 32 << 20;

pub struct ReportFilter {
    pub vehicle_id: Option<String>,
    pub run: Option<RunId>,
    pub period: RangeInclusive<UnixTime>,
    /// When they were received, as far as that is known. It only narrows the search.
    pub received: RangeInclusive<UnixTime>,
    pub is_wanted: fn(&StoredReport) -> bool,
    pub offset: usize,
    pub limit: usize,
}

impl ReportFilter {
    pub fn all() -> Self {
        let always = UnixTime(0)..=UnixTime::NEVER;
        Self {
            vehicle_id: None,
            run: None,
            period: always.clone(),
            received: always,
            is_wanted: |_| true,
            offset: 0,
            limit: usize::MAX,
        }
    }

    pub fn of_run(run: &RunRecord) -> Self {
        let ended = if run.state.is_final() { run.changed.into() } else { UnixTime::NEVER };
        Self {
            vehicle_id: Some(run.vehicle_id.to_string()),
            run: Some(run.id),
            received: run.requested.into()..=ended,
            ..Self::all()
        }
    }
}

/// One vehicle's share of the journal.
struct Trace {
    times: RangeInclusive<UnixTime>,
    received: i64,
    reports: Vec<u8>,
}

impl Store {
    /// Each vehicle's come in the order of their receipt.
    pub async fn reports(&self, filter: ReportFilter) -> Result<Vec<StoredReport>> {
        let (mut found, mut passed) = (Vec::new(), 0);
        let mut collect = |entry: Entry<'_>| {
            let head = entry.head()?;
            if filter.period.contains(&head.time())
                && filter.vehicle_id.as_ref().is_none_or(|id| *id == head.vehicle_id)
            {
                let report = entry.read(&head)?;
                if filter.run.is_none_or(|run| report.past.run == Some(run))
                    && (filter.is_wanted)(&report)
                {
                    passed += 1;
                    found.extend((passed > filter.offset).then_some(report));
                }
            }
            Ok(if found.len() < filter.limit {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        };
        // The ids are sorted apart from the rows, which are large.
        let traces =
            Sql::new("SELECT reports FROM traces WHERE id IN (SELECT id FROM traces WHERE")
                .with(" last_time >=", filter.period.start().0)
                .maybe(" AND vehicle_id =", filter.vehicle_id.clone())
                // A trace is dated by its last report, and a fix may be stamped a minute ahead.
                .with(
                    " AND received >=",
                    filter.received.start().0.max(filter.period.start().0 - JOURNAL_SECS),
                )
                .with(
                    " AND first_time <=",
                    filter.period.end().0.min(filter.received.end().0 + JOURNAL_SECS),
                )
                .then(") ORDER BY id");
        // One transaction, so that filing cannot move reports from under the search.
        let mut reader = self.readers().begin().await?;
        if each_in_traces(traces, &mut reader, &mut collect).await?.is_continue() {
            let _either_way = each_in_journal(&mut reader, &mut collect).await?;
        }
        found.truncate(filter.limit);
        Ok(found)
    }

    /// Files the journal and the new stop visits, if the journal has grown old.
    pub async fn file_reports(&self, now: UnixTime) -> Result<()> {
        let due = "SELECT id FROM journal WHERE id = (SELECT MIN(id) FROM journal) AND ABS(received - $1) >= $2";
        while !Sql::new(due)
            .bind(now.0)
            .bind(JOURNAL_SECS)
            .rows(&mut *self.reader().await?, |_| Ok(()))
            .await?
            .is_empty()
        {
            let (traces, last_id) = self.sort_journal().await?;
            let mut statements = tokio::task::spawn_blocking(|| trace_statements(traces))
                .await
                .map_err(damaged)??;
            statements.push(Sql::new("DELETE FROM journal WHERE id <= $1").bind(last_id));
            statements.push(Sql::new("INSERT INTO filed_visits SELECT * FROM new_visits WHERE TRUE ORDER BY run_id, ordinal ON CONFLICT DO NOTHING"));
            statements.push(Sql::new("DELETE FROM new_visits"));
            self.write_all(statements).await?;
        }
        Ok(())
    }

    async fn sort_journal(&self) -> Result<(BTreeMap<String, Trace>, i64)> {
        let mut reader = self.reader().await?;
        let mut rows = Sql::new("SELECT id, reports FROM journal ORDER BY id").stream(&mut reader);
        let (mut traces, mut last_id, mut size) =
            (foldhash::HashMap::<String, Trace>::default(), 0, 0);
        while size < FILING_LIMIT_BYTES
            && let Some(row) = rows.try_next().await?
        {
            last_id = row.try_get(0)?;
            for entry in entries(row.try_get(1)?) {
                let entry = entry?;
                let head = entry.head()?;
                let (time, received) = (head.time(), head.received);
                let new = || Trace { times: time..=time, received, reports: Vec::new() };
                let trace = traces.entry(head.vehicle_id).or_insert_with(new);
                trace.times = time.min(*trace.times.start())..=time.max(*trace.times.end());
                trace.received = received;
                trace.reports.extend_from_slice(entry.0);
                size += entry.0.len();
            }
        }
        Ok((traces.into_iter().collect(), last_id))
    }
}

fn trace_statements(traces: BTreeMap<String, Trace>) -> Result<Vec<Sql>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    let deflated = traces.into_iter().map(|(vehicle_id, trace)| {
        encoder.write_all(&trace.reports)?;
        Ok((vehicle_id, Trace { reports: encoder.reset(Vec::new())?, ..trace }))
    });
    let deflated = deflated.collect::<std::io::Result<Vec<_>>>().map_err(damaged)?;
    let into = "INSERT INTO traces (vehicle_id, first_time, last_time, received, reports)";
    Ok(inserts(into, &deflated, |sql, (vehicle_id, trace)| {
        let sql =
            sql.with("", vehicle_id.clone()).and(trace.times.start().0).and(trace.times.end().0);
        sql.and(trace.received).and(trace.reports.clone())
    }))
}

pub(crate) trait Visitor: FnMut(Entry<'_>) -> Result<ControlFlow<()>> + Send {}
impl<F: FnMut(Entry<'_>) -> Result<ControlFlow<()>> + Send> Visitor for F {}

/// `traces` selects the `reports` column.
pub(crate) async fn each_in_traces(
    traces: Sql,
    connection: &mut AnyConnection,
    visit: &mut impl Visitor,
) -> Result<ControlFlow<()>> {
    let (mut rows, mut bytes) = (traces.stream(connection), Vec::new());
    while let Some(row) = rows.try_next().await? {
        bytes.clear();
        DeflateDecoder::new(row.try_get::<&[u8], _>(0)?)
            .read_to_end(&mut bytes)
            .map_err(damaged)?;
        if each_in(&bytes, visit)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

pub(crate) async fn each_in_journal(
    connection: &mut AnyConnection,
    visit: &mut impl Visitor,
) -> Result<ControlFlow<()>> {
    let mut rows = Sql::new("SELECT reports FROM journal ORDER BY id").stream(connection);
    while let Some(row) = rows.try_next().await? {
        if each_in(row.try_get(0)?, visit)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

fn each_in(bytes: &[u8], visit: &mut impl Visitor) -> Result<ControlFlow<()>> {
    for entry in entries(bytes) {
        if visit(entry?)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}
