//! The engine, with the facts that it has established since the last commit.

use std::sync::Arc;

use jiff::Timestamp;
use timepoint_engine::lifecycle::{Actor, Command, CommandRefusal, RunEvent, RunId, RunState};
use timepoint_engine::{Engine, Reason, Refusal, Report, RequestRefusal, RunRequest, Scoreboard};
use timepoint_performance::Archive;
use timepoint_store::{Facts, RunRecord, Step, TripRecord};
use timepoint_timetable::Timetable;

use crate::registry::Registry;
use crate::timetables::Version;

pub struct Desk {
    pub(super) engine: Engine,
    pub(super) facts: Facts,
    pub(super) archive: Arc<Archive>,
    pub(super) timetable: Arc<Timetable>,
    pub(super) version: Arc<Version>,
    pub(super) now: Timestamp,
}

impl Desk {
    pub(super) fn report(&mut self, report: &Report) -> Result<Reason, Refusal> {
        let outcome = self.engine.report(report, self.now.into())?;
        self.facts.add_report(report, self.now.into(), &outcome, &self.timetable);
        let reason = outcome.reason;
        self.note_events();
        Ok(reason)
    }

    pub(super) fn follow(&mut self, registry: &Registry) {
        self.engine.describe(&registry.descriptions);
        self.engine.change_service(&registry.changes, self.now.into());
        self.note_events();
    }

    pub(super) fn tick(&mut self) {
        self.engine.tick(self.now.into());
        self.note_events();
    }

    pub fn scoreboard(&self) -> &Scoreboard {
        self.engine.scoreboard()
    }

    /// A request that is refused goes on record too.
    pub fn request_run(
        &mut self,
        request: &RunRequest,
    ) -> Result<(RunId, RunState), RequestRefusal> {
        let made = self.engine.request_run(request, self.now.into());
        self.note_events();
        made.inspect_err(|refusal| self.reject(request, refusal.to_string()))
    }

    /// Records a request as a run that was cancelled at once.
    pub fn reject(&mut self, request: &RunRequest, why: String) {
        let (id, state) = (self.engine.new_run_id(self.now.into()), RunState::Requested);
        let RunRequest { vehicle_id, operator_id, route_id, trip_id, direction, shape_id, .. } =
            request.clone();
        let timetable_id = self.version.id.clone();
        let trip = TripRecord {
            timetable_id,
            route_id,
            trip_id,
            direction,
            shape_id,
            start: None,
            due_end: None,
        };
        let (requested, changed) = (self.now, self.now);
        self.facts.add_run(RunRecord {
            id,
            vehicle_id,
            operator_id: Some(operator_id),
            trip,
            state,
            actor: Actor::System,
            requested,
            changed,
        });
        if let Some(transition) = state.on(RunEvent::Reject) {
            self.facts.add_step(Step {
                refusal: Some(why),
                ..Step::new(id, transition, Actor::System, self.now)
            });
        }
    }

    /// A live run's refusal goes on record, in the words of `explain`.
    pub fn command(
        &mut self,
        run: RunId,
        command: &Command,
        explain: impl FnOnce(CommandRefusal) -> String,
    ) -> Result<RunState, CommandRefusal> {
        let obeyed = self.engine.command(run, command, self.now.into());
        self.note_events();
        let Command { event, actor, stop_id, .. } = command.clone();
        match (obeyed, obeyed.err().and_then(CommandRefusal::state)) {
            (Err(refusal), Some(state)) => {
                let refusal = Some(explain(refusal));
                self.facts.add_step(Step {
                    run,
                    event,
                    actor,
                    time: self.now,
                    from: state,
                    to: state,
                    stop_id,
                    refusal,
                });
            }
            (Ok(_), _) => self
                .facts
                .last_step()
                .into_iter()
                .for_each(|step| step.stop_id.clone_from(&stop_id)),
            (Err(_), None) => {}
        }
        obeyed
    }

    fn note_events(&mut self) {
        for event in self.engine.drain_events() {
            self.archive.note(&event, &self.timetable);
            self.facts.add_event(event, self.now, &self.timetable, &self.version.id);
        }
    }
}
