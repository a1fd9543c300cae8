//! What has happened since the last commit. It is stored whole or not at all.

use std::collections::BTreeMap;

use jiff::Timestamp;
use timepoint_engine::lifecycle::{Actor, RunId, RunState};
use timepoint_engine::{Event, EventKind, Outcome, Report};
use timepoint_timetable::{Timetable, UnixTime};

use crate::sql::{Sql, inserts};
use crate::{Result, RunRecord, Step, Store, TripRecord, Visit, report_format, spelling};

#[derive(Debug, Default)]
pub struct Facts {
    /// Already in their stored form.
    reports: Vec<u8>,
    received: UnixTime,
    runs: Vec<RunRecord>,
    carried: Vec<(RunId, TripRecord)>,
    steps: Vec<Step>,
    visits: Vec<(RunId, usize, Visit)>,
    /// How many of a run's visits stood after its tracking was corrected.
    rewinds: Vec<(RunId, usize)>,
}

impl Facts {
    pub fn is_empty(&self) -> bool {
        self.reports.is_empty()
            && self.steps.is_empty()
            && self.visits.is_empty()
            && self.rewinds.is_empty()
            && self.carried.is_empty()
    }

    pub fn add_report(
        &mut self,
        report: &Report,
        received: UnixTime,
        outcome: &Outcome<'_>,
        timetable: &Timetable,
    ) {
        report_format::append(&mut self.reports, report, received, outcome, timetable);
        self.received = received;
    }

    pub fn add_event(
        &mut self,
        event: Event,
        now: Timestamp,
        timetable: &Timetable,
        timetable_id: &str,
    ) {
        let Event { run, vehicle_id, trip, kind } = event;
        match kind {
            EventKind::Made { operator_id } => self.add_run(RunRecord {
                id: run,
                vehicle_id,
                operator_id,
                trip: TripRecord::new(trip, timetable, timetable_id),
                state: RunState::Requested,
                actor: Actor::System,
                requested: now,
                changed: now,
            }),
            EventKind::Transition(transition, actor) => {
                self.add_step(Step::new(run, transition, actor, now));
            }
            EventKind::Visit { ordinal, visit } => {
                self.visits.push((
                    run,
                    ordinal,
                    Visit::new(visit, &timetable.schedule(trip), timetable),
                ));
            }
            EventKind::Rewound { kept } => {
                self.visits.retain(|&(of, ordinal, _)| of != run || ordinal < kept);
                self.rewinds.push((run, kept));
            }
            EventKind::Scored { .. } => {}
        }
    }

    /// Its state is that of the steps that are added with it.
    pub fn add_run(&mut self, run: RunRecord) {
        self.runs.push(run);
    }

    pub fn add_step(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub fn last_step(&mut self) -> Option<&mut Step> {
        self.steps.last_mut()
    }

    /// A live run goes on under a new timetable's name for its trip.
    pub fn carry(&mut self, run: RunId, trip: TripRecord) {
        self.carried.push((run, trip));
    }

    pub fn transitions(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_transition())
    }

    fn statements(self) -> Vec<Sql> {
        let mut statements = self.run_statements();
        statements.extend(self.step_statements());
        statements.extend(self.visit_statements());
        statements.extend(self.carried.iter().map(|(run, trip)| {
            let set = "UPDATE runs SET (timetable_id, route_id, trip_id, direction_id, shape_id, \
                start_date, start_time, due_end) = (";
            with_trip(Sql::new(set), trip).with(") WHERE id =", spelling::run(*run))
        }));
        if !self.reports.is_empty() {
            let insert = Sql::new("INSERT INTO journal (received, reports) VALUES ($1, $2)");
            statements.push(insert.bind(self.received.0).bind(self.reports));
        }
        statements
    }

    fn run_statements(&self) -> Vec<Sql> {
        let mut latest: BTreeMap<RunId, &Step> =
            self.transitions().map(|step| (step.run, step)).collect();
        let made: Vec<_> = self.runs.iter().map(|run| (run, latest.remove(&run.id))).collect();
        let into = "INSERT INTO runs (timetable_id, route_id, trip_id, direction_id, shape_id, start_date, \
            start_time, due_end, id, vehicle_id, operator_id, requested_ms, state, is_live, actor, changed_ms)";
        let mut statements = inserts(into, &made, |sql, &(run, step)| {
            let sql = with_trip(sql, &run.trip)
                .and(spelling::run(run.id))
                .and(run.vehicle_id.to_string())
                .and(run.operator_id.as_deref().map(String::from))
                .and(run.requested.as_millisecond());
            let change = step.map_or((run.state, run.actor, run.changed), |step| {
                (step.to, step.actor, step.time)
            });
            with_state(sql.then(","), change)
        });
        let set = "UPDATE runs SET (state, is_live, actor, changed_ms) = (column1, column2, column3, column4) FROM (";
        let updates = inserts(set, &latest.into_values().collect::<Vec<_>>(), |sql, step| {
            with_state(sql, (step.to, step.actor, step.time)).and(spelling::run(step.run))
        });
        statements
            .extend(updates.into_iter().map(|sql| sql.then(") AS changed WHERE id = column5")));
        statements
    }

    fn step_statements(&self) -> Vec<Sql> {
        let into = "INSERT INTO steps (run_id, event, actor, time_ms, from_state, to_state, stop_id, refusal)";
        inserts(into, &self.steps, |sql, step| {
            sql.with("", spelling::run(step.run))
                .and(spelling::event(step.event).to_owned())
                .and(spelling::actor(step.actor).to_owned())
                .and(step.time.as_millisecond())
                .and(step.from.name().to_owned())
                .and(step.to.name().to_owned())
                .and(step.stop_id.clone())
                .and(step.refusal.clone())
        })
    }

    fn visit_statements(&self) -> impl Iterator<Item = Sql> {
        let withdrawn = self.rewinds.iter().flat_map(|&(run, kept)| {
            ["DELETE FROM filed_visits", "DELETE FROM new_visits"].map(|from| {
                let delete = Sql::new(from).with(" WHERE run_id =", spelling::run(run));
                delete.with(" AND ordinal >=", kept as i64)
            })
        });
        let into = "INSERT INTO new_visits (run_id, ordinal, stop_id, stop_sequence, arrival, departure, skipped, \
            scheduled_arrival, scheduled_departure)";
        withdrawn.chain(inserts(into, &self.visits, |sql, (run, ordinal, visit)| {
            sql.with("", spelling::run(*run))
                .and(*ordinal as i64)
                .and(visit.observed.stop_id.to_string())
                .and(i64::from(visit.observed.stop_sequence))
                .and(visit.observed.arrival.0)
                .and(visit.observed.departure.0)
                .and(i64::from(visit.observed.skipped))
                .and(visit.scheduled_arrival.0)
                .and(visit.scheduled_departure.0)
        }))
    }
}

fn with_trip(sql: Sql, trip: &TripRecord) -> Sql {
    sql.with("", trip.timetable_id.clone())
        .and(trip.route_id.clone())
        .and(trip.trip_id.clone())
        .and(trip.direction.map(i64::from))
        .and(trip.shape_id.clone())
        .and(trip.start.map(|(date, _)| date.to_string()))
        .and(trip.start.map(|(_, time)| time.to_string()))
        .and(trip.due_end.map(|time| time.0))
}

fn with_state(sql: Sql, (state, actor, time): (RunState, Actor, Timestamp)) -> Sql {
    sql.with("", state.name().to_owned())
        .and(i64::from(!state.is_final()))
        .and(spelling::actor(actor).to_owned())
        .and(time.as_millisecond())
}

impl Store {
    /// When this returns, the facts are on the disk.
    pub async fn commit(&self, facts: Facts) -> Result<()> {
        match <[Sql; 1]>::try_from(facts.statements()) {
            Ok([only]) => self.write(only).await.map(drop),
            Err(none) if none.is_empty() => Ok(()),
            Err(several) => self.write_all(several).await,
        }
    }
}
