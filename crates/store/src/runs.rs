//! Runs, their steps and their stop visits, as they are kept and looked up.

use std::sync::Arc;

use jiff::Timestamp;
use sqlx::any::AnyRow;
use timepoint_engine::StopVisit;
use timepoint_engine::lifecycle::{Actor, RunEvent, RunId, RunState, Transition};
use timepoint_engine::recollection::RecalledVisit;
use timepoint_timetable::{
    Call, DatedTrip, Schedule, ServiceDate, ServiceTime, Timetable, UnixTime,
};

use crate::spelling::{self, Cells};
use crate::sql::Sql;
use crate::{Result, Store};

#[derive(Clone, Debug)]
pub struct RunRecord {
    pub id: RunId,
    pub vehicle_id: Arc<str>,
    pub operator_id: Option<Arc<str>>,
    pub trip: TripRecord,
    pub state: RunState,
    /// Of its latest transition.
    pub actor: Actor,
    pub requested: Timestamp,
    pub changed: Timestamp,
}

/// A dated trip by its outside ids. One that was asked for and refused has no start or end.
#[derive(Clone, Debug)]
pub struct TripRecord {
    pub timetable_id: String,
    pub route_id: String,
    pub trip_id: String,
    pub direction: Option<u8>,
    pub shape_id: Option<String>,
    pub start: Option<(ServiceDate, ServiceTime)>,
    pub due_end: Option<UnixTime>,
}

impl TripRecord {
    pub fn new(dated: DatedTrip, timetable: &Timetable, timetable_id: &str) -> Self {
        let schedule = timetable.schedule(dated);
        Self {
            timetable_id: timetable_id.into(),
            route_id: (*timetable.routes[schedule.pattern.route].id).into(),
            trip_id: schedule.trip_id().into(),
            direction: schedule.trip.direction,
            shape_id: schedule.trip.shape_id.as_deref().map(String::from),
            start: Some((dated.date, dated.start)),
            due_end: Some(schedule.departure(schedule.last_call())),
        }
    }

    pub fn find_in(&self, timetable: &Timetable) -> Option<DatedTrip> {
        let (date, start) = self.start?;
        let named = timetable.dated_trip(&self.trip_id, date, start)?;
        // A retired trip may share its id with a new one, and by keeping a headway any start too.
        let own = timetable.trips.find(&self.trip_id).filter(|&trip| {
            timetable.runs_on(trip, date) && timetable.trips[trip].may_start_at(start)
        });
        let misfit = |&dated: &DatedTrip| {
            let schedule = timetable.schedule(dated);
            let is_same = *timetable.route_of(schedule.trip).id == *self.route_id
                && Some(schedule.departure(schedule.last_call())) == self.due_end;
            (!is_same, schedule.trip.starts().map(|it| it.0.abs_diff(start.0)).min())
        };
        match own.filter(|&trip| trip != named.trip) {
            Some(trip) => [DatedTrip { trip, ..named }, named].into_iter().min_by_key(misfit),
            None => Some(named),
        }
    }
}

/// A transition, or a command that was refused and so left the state as it was.
#[derive(Clone, Debug)]
pub struct Step {
    pub run: RunId,
    pub event: RunEvent,
    pub actor: Actor,
    pub time: Timestamp,
    pub from: RunState,
    pub to: RunState,
    /// The stop that a command named.
    pub stop_id: Option<String>,
    /// Why the command, or the request for the run, was refused.
    pub refusal: Option<String>,
}

impl Step {
    pub fn new(run: RunId, transition: Transition, actor: Actor, time: Timestamp) -> Self {
        let Transition { from, event, to, .. } = transition;
        Self { run, event, actor, time, from, to, stop_id: None, refusal: None }
    }
    pub fn is_transition(&self) -> bool {
        self.from != self.to
    }
}

#[derive(Clone, Debug)]
pub struct Visit {
    pub observed: RecalledVisit,
    pub scheduled_arrival: UnixTime,
    pub scheduled_departure: UnixTime,
}

impl Visit {
    pub fn new(visit: StopVisit, schedule: &Schedule<'_>, timetable: &Timetable) -> Self {
        let StopVisit { call, arrival, departure, skipped } = visit;
        let Call { stop, stop_sequence, .. } = schedule.pattern.calls[call];
        let stop_id = timetable.stops[stop].id.clone();
        Self {
            observed: RecalledVisit { stop_id, stop_sequence, arrival, departure, skipped },
            scheduled_arrival: schedule.arrival(call),
            scheduled_departure: schedule.departure(call),
        }
    }
}

#[derive(Debug, Default)]
pub struct RunFilter {
    pub id: Option<RunId>,
    pub vehicle_id: Option<String>,
    pub operator_id: Option<String>,
    pub route_id: Option<String>,
    pub trip_id: Option<String>,
    pub start_date: Option<ServiceDate>,
    pub state: Option<RunState>,
    pub is_live: Option<bool>,
    pub limit: Option<usize>,
    pub offset: usize,
}

impl Store {
    pub async fn run(&self, id: RunId) -> Result<Option<RunRecord>> {
        Ok(self.runs(RunFilter { id: Some(id), ..RunFilter::default() }).await?.pop())
    }

    /// The newest first.
    pub async fn runs(&self, filter: RunFilter) -> Result<Vec<RunRecord>> {
        let is_live =
            filter.is_live.or(filter.state.filter(|state| !state.is_final()).map(|_| true));
        let sql = Sql::new("SELECT * FROM runs WHERE TRUE")
            .maybe(" AND id =", filter.id.map(spelling::run))
            .maybe(" AND vehicle_id =", filter.vehicle_id)
            .maybe(" AND operator_id =", filter.operator_id)
            .maybe(" AND route_id =", filter.route_id)
            .maybe(" AND trip_id =", filter.trip_id)
            .maybe(" AND start_date =", filter.start_date.map(|date| date.to_string()))
            .maybe(" AND state =", filter.state.map(|state| state.name().to_owned()))
            // Nearly all runs have ended, so for those the index would only hinder.
            .then(match is_live {
                Some(true) => " AND is_live = 1",
                Some(false) => " AND is_live <> 1",
                None => "",
            })
            .with(" ORDER BY id DESC LIMIT", filter.limit.map_or(i64::MAX, |limit| limit as i64))
            .with(" OFFSET", filter.offset as i64);
        sql.rows(&mut *self.reader().await?, read_run).await
    }

    /// The oldest first.
    pub async fn steps(&self, run: RunId) -> Result<Vec<Step>> {
        let sql = Sql::new("SELECT * FROM steps WHERE run_id = $1 ORDER BY id");
        sql.bind(spelling::run(run)).rows(&mut *self.reader().await?, read_step).await
    }

    pub async fn visits(&self, run: RunId) -> Result<Vec<Visit>> {
        let sql = Sql::new("SELECT * FROM visits WHERE run_id = $1 ORDER BY ordinal");
        sql.bind(spelling::run(run)).rows(&mut *self.reader().await?, read_visit).await
    }
}

pub(crate) fn read_run(row: &AnyRow) -> Result<RunRecord> {
    let cells = Cells(row);
    Ok(RunRecord {
        id: cells.run("id")?,
        vehicle_id: cells.get::<String>("vehicle_id")?.into(),
        operator_id: cells.get::<Option<String>>("operator_id")?.map(Arc::from),
        trip: TripRecord {
            timetable_id: cells.get("timetable_id")?,
            route_id: cells.get("route_id")?,
            trip_id: cells.get("trip_id")?,
            direction: cells.get::<Option<i64>>("direction_id")?.map(|direction| direction as u8),
            shape_id: cells.get("shape_id")?,
            start: cells.parsed("start_date")?.zip(cells.parsed("start_time")?),
            due_end: cells.get::<Option<i64>>("due_end")?.map(UnixTime),
        },
        state: cells.state("state")?,
        actor: cells.actor("actor")?,
        requested: cells.millis("requested_ms")?,
        changed: cells.millis("changed_ms")?,
    })
}

pub(crate) fn read_step(row: &AnyRow) -> Result<Step> {
    let cells = Cells(row);
    Ok(Step {
        run: cells.run("run_id")?,
        event: cells.event("event")?,
        actor: cells.actor("actor")?,
        time: cells.millis("time_ms")?,
        from: cells.state("from_state")?,
        to: cells.state("to_state")?,
        stop_id: cells.get("stop_id")?,
        refusal: cells.get("refusal")?,
    })
}

pub(crate) fn read_visit(row: &AnyRow) -> Result<Visit> {
    let cells = Cells(row);
    Ok(Visit {
        observed: RecalledVisit {
            stop_id: cells.get::<String>("stop_id")?.into(),
            stop_sequence: cells.get::<i64>("stop_sequence")? as u32,
            arrival: cells.time("arrival")?,
            departure: cells.time("departure")?,
            skipped: cells.get::<i64>("skipped")? != 0,
        },
        scheduled_arrival: cells.time("scheduled_arrival")?,
        scheduled_departure: cells.time("scheduled_departure")?,
    })
}
