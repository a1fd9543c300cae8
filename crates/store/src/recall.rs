//! Reads back what an engine needs in order to carry on.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use sqlx::AnyConnection;
use timepoint_engine::lifecycle::RunId;
use timepoint_engine::recollection::{RecalledRun, RecalledVehicle, RecalledVisit};
use timepoint_timetable::{Timetable, UnixTime};

use crate::report_format::Entry;
use crate::reports::{JOURNAL_SECS, each_in_journal, each_in_traces};
use crate::runs::{read_run, read_visit};
use crate::spelling::Cells;
use crate::sql::Sql;
use crate::{Result, RunRecord, Store, StoredReport};

/// For as long as this, an unchanged hint could be taken to mean a trip that is over.
const ENDED_SECS: i64 = 12 * 3600;
/// Enough to tell a slow tracker's usual interval.
const REPORTS_WANTED: usize = 8;
/// Minutes of driving at a fix a second. It bounds the memory that a large fleet's recall takes.
const REPORTS_KEPT: usize = 200;
/// About five metres: a standing vehicle's fixes fall on a few dozen such spots.
const SPOT_DEGREES: f64 = 5e-5;

pub struct Recall {
    pub vehicles: Vec<RecalledVehicle>,
    /// Live runs of trips that the timetable does not have.
    pub stranded: Vec<RunRecord>,
}

impl Store {
    /// The runs that [`Self::recall`] would give: those that are live, or ended lately.
    pub async fn recent_runs(&self, now: UnixTime) -> Result<Vec<RunRecord>> {
        recent_runs(&mut *self.reader().await?, now).await
    }

    pub async fn recall(&self, timetable: &Timetable, now: UnixTime) -> Result<Recall> {
        let mut reader = self.readers().begin().await?;
        let runs = recent_runs(&mut reader, now).await?;
        let mut visits = visits(&mut reader, now).await?;
        let mut reports = reports(&mut reader, &runs, &visits, now).await?;

        let (mut vehicles, mut stranded) =
            (BTreeMap::<Arc<str>, RecalledVehicle>::new(), Vec::new());
        for run in runs {
            let Some(trip) = run.trip.find_in(timetable) else {
                stranded.extend((!run.state.is_final()).then_some(run));
                continue;
            };
            let RunRecord { id, vehicle_id, operator_id, state, actor, requested, changed, .. } =
                run;
            let visits = visits.remove(&id).unwrap_or_default();
            let (requested, since) = (requested.into(), changed.into());
            let recalled =
                RecalledRun { id, operator_id, trip, state, requested, since, actor, visits };
            vehicles.entry(vehicle_id).or_default().runs.push(recalled);
        }
        for (id, reports) in reports.drain() {
            vehicles.entry(id).or_default().reports =
                reports.into_iter().map(|it| it.past).collect();
        }
        let vehicles = vehicles.into_iter().map(|(id, vehicle)| RecalledVehicle { id, ..vehicle });
        Ok(Recall { vehicles: vehicles.collect(), stranded })
    }
}

async fn recent_runs(connection: &mut AnyConnection, now: UnixTime) -> Result<Vec<RunRecord>> {
    let sql = "SELECT * FROM runs WHERE is_live = 1 UNION ALL \
        SELECT * FROM runs WHERE is_live = 0 AND changed_ms >= $1 AND start_date IS NOT NULL ORDER BY changed_ms, id";
    Sql::new(sql).bind((now - ENDED_SECS).0 * 1000).rows(connection, read_run).await
}

/// Of live runs, and of those that finished so early that they are not yet due to.
async fn visits(
    connection: &mut AnyConnection,
    now: UnixTime,
) -> Result<HashMap<RunId, Vec<RecalledVisit>>> {
    let sql = "SELECT * FROM visits WHERE run_id IN (SELECT id FROM runs WHERE is_live = 1 UNION ALL \
        SELECT id FROM runs WHERE is_live = 0 AND changed_ms >= $1 AND state = 'Completed' AND due_end >= $2) \
        ORDER BY run_id, ordinal";
    let sql = Sql::new(sql).bind((now - ENDED_SECS).0 * 1000).bind(now.0);
    let rows = sql
        .rows(connection, |row| Ok((Cells(row).run("run_id")?, read_visit(row)?.observed)))
        .await?;
    let mut visits = HashMap::<_, Vec<_>>::default();
    for (run, visit) in rows {
        visits.entry(run).or_default().push(visit);
    }
    Ok(visits)
}

/// The last few minutes of every vehicle's reports. A live run's go back to its last visit, since
/// it may have stood at the next stop for long, and further if it has had none to speak of.
async fn reports(
    connection: &mut AnyConnection,
    runs: &[RunRecord],
    visits: &HashMap<RunId, Vec<RecalledVisit>>,
    now: UnixTime,
) -> Result<Reports> {
    let (since, mut reports) = (now - JOURNAL_SECS, Reports::default());
    let live = || runs.iter().filter(|run| !run.state.is_final());
    let left = |run: &RunRecord| Some(visits.get(&run.id)?.last()?.departure);
    let resumed: HashMap<_, _> =
        live().filter_map(|run| Some((&*run.vehicle_id, left(run)?))).collect();
    let keep = |entry: Entry<'_>, reports: &mut Reports| keep(entry, &resumed, reports);
    let recent = "SELECT reports FROM traces WHERE id IN (SELECT id FROM traces WHERE received >= $1) ORDER BY id";
    let _whole = each_in_traces(Sql::new(recent).bind(since.0), connection, &mut |entry| {
        keep(entry, &mut reports)
    })
    .await?;
    let _whole = each_in_journal(connection, &mut |entry| keep(entry, &mut reports)).await?;
    for run in live() {
        let from = left(run).unwrap_or(run.requested.into());
        let known = reports.get(&run.vehicle_id).map_or(&[][..], Vec::as_slice);
        let lacking = REPORTS_WANTED.saturating_sub(known.len());
        if lacking > 0 || from < since.min(known[0].past.received) {
            let later = reports.remove(&run.vehicle_id).unwrap_or_default();
            let earlier = "SELECT reports FROM traces WHERE id IN (SELECT id FROM (SELECT id FROM traces \
                WHERE vehicle_id = $1 AND received < $2 ORDER BY last_time DESC LIMIT $3) AS latest UNION \
                SELECT id FROM traces WHERE vehicle_id = $1 AND received < $2 AND last_time >= $4) ORDER BY id";
            let earlier = Sql::new(earlier)
                .bind(run.vehicle_id.to_string())
                .bind(since.0)
                .bind(lacking as i64)
                .bind(from.0);
            let _whole =
                each_in_traces(earlier, connection, &mut |entry| keep(entry, &mut reports)).await?;
            reports.entry(run.vehicle_id.clone()).or_default().extend(later);
        }
    }
    Ok(reports)
}

type Reports = HashMap<Arc<str>, Vec<StoredReport>>;

/// `resumed` has the time that each vehicle's live run is followed from.
fn keep(
    entry: Entry<'_>,
    resumed: &HashMap<&str, UnixTime>,
    reports: &mut Reports,
) -> Result<ControlFlow<()>> {
    let report = entry.read(&entry.head()?)?;
    let own = reports.entry(report.past.report.vehicle_id.clone()).or_default();
    // Before that time a report tells only of a change of run or hint. The rest are most of a large
    // fleet's, and would take gigabytes.
    if let Some(place) = own.len().checked_sub(REPORTS_WANTED).filter(|&place| place > 0) {
        let (before, old) = (&own[place - 1].past, &own[place].past);
        let time = old.report.timestamp.unwrap_or_default().max(old.received);
        if resumed.get(&*old.report.vehicle_id).is_some_and(|&from| time < from)
            && before.report.fix.is_some()
            && (before.run, &before.report.hints) == (old.run, &old.report.hints)
        {
            own.remove(place);
        }
    }
    if own.len() == 2 * REPORTS_KEPT {
        thin(own);
    }
    own.push(report);
    Ok(ControlFlow::Continue(()))
}

/// Of all but the latest, only the first report from each spot is kept: it says when the vehicle came.
fn thin(reports: &mut Vec<StoredReport>) {
    let (latest, mut spots) =
        (reports.split_off(reports.len() - REPORTS_KEPT / 2), HashSet::default());
    let mut next_runs =
        reports.iter().map(|it| it.past.run).skip(1).collect::<Vec<_>>().into_iter();
    reports.retain(|StoredReport { past, stop }| {
        // A run's last fix may be the next one's first.
        let is_last = next_runs.next() != Some(past.run);
        let place = past.report.fix.map(|fix| [fix.position.latitude, fix.position.longitude]);
        let spot = place.map(|place| place.map(|degrees| (degrees / SPOT_DEGREES) as i32));
        let stop = stop.as_ref().map(|it| (it.stop_sequence, it.status as u8));
        spots.insert((spot, past.run, stop)) || is_last
    });
    reports.drain(..reports.len().saturating_sub(REPORTS_KEPT));
    reports.extend(latest);
}
