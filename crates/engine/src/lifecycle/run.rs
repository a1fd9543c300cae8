//! One run, and the rules that detect its events from the vehicle's movement and silence.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, Schedule, UnixTime};

use super::{RunEvent, RunState};
use crate::tracking::{Observation, Progress};
use crate::{Event, EventKind, LiveRun};

/// A run that is this overdue, and has got no further in as long, is not going to. It is longer
/// than a jam or a lifting bridge holds a bus, and as long as riders will believe a countdown.
const PATIENCE_SECS: i64 = 30 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RunId(pub u64);

#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub vehicle_id: Arc<str>,
    pub trip: DatedTrip,
    pub state: RunState,
    /// Nobody has named this trip: it only comes next in the duty.
    pub is_presumed: bool,
    pub progress: Progress,
}

impl Run {
    /// A run made by the system goes through the same steps as a driver's, all at once.
    pub fn by_system(
        id: RunId,
        vehicle_id: Arc<str>,
        trip: DatedTrip,
        progress: Progress,
        time: UnixTime,
        events: &mut Vec<Event>,
    ) -> Self {
        let mut run =
            Self { id, vehicle_id, trip, state: RunState::Requested, is_presumed: false, progress };
        for event in [RunEvent::Validate, RunEvent::Initialize, RunEvent::Confirm] {
            run.fire(event, time, events);
        }
        run.detect(time, events);
        run
    }

    pub fn follow(&mut self, schedule: &Schedule<'_>, seen: &Observation, events: &mut Vec<Event>) {
        self.progress.observe(schedule, seen);
        self.detect(seen.time, events);
        let overdue = seen.time - schedule.due_at(self.progress.along_m()) > PATIENCE_SECS;
        if overdue && seen.time - self.progress.advanced_at() > PATIENCE_SECS {
            self.abandon(seen.time, events);
        }
    }

    /// Records what the latest fix showed. The table passes over an event that does not apply.
    fn detect(&mut self, time: UnixTime, events: &mut Vec<Event>) {
        self.fire(RunEvent::TrackingStarted, time, events);
        self.fire(RunEvent::TrackingRestored, time, events);
        if self.progress.has_departed() {
            self.fire(RunEvent::Started, time, events);
        }
        for kind in self.progress.take_news() {
            events.push(self.event(kind));
        }
        if self.progress.has_finished() {
            self.fire(RunEvent::Complete, time, events);
        }
    }

    /// Many trackers are switched off at the last stop, before their next fix is due.
    pub fn fall_silent(
        &mut self,
        schedule: &Schedule<'_>,
        usual_secs: i64,
        time: UnixTime,
        events: &mut Vec<Event>,
    ) {
        let progress = &self.progress;
        let would_have_arrived = progress.is_on_last_stretch(schedule)
            && schedule.end() - schedule.due_at(progress.along_m()) <= usual_secs;
        if self.state == RunState::InProgress
            && (progress.is_pulling_in(schedule) || would_have_arrived)
        {
            self.progress.finish(schedule);
            self.detect(time, events);
        }
        self.fire(RunEvent::TrackingLost, time, events);
    }

    /// The vehicle has gone on to another trip.
    pub fn give_way(&mut self, schedule: &Schedule<'_>, time: UnixTime, events: &mut Vec<Event>) {
        if self.progress.is_on_last_stretch(schedule) {
            self.progress.finish(schedule);
            self.detect(time, events);
        }
        self.abandon(time, events);
    }

    fn abandon(&mut self, time: UnixTime, events: &mut Vec<Event>) {
        self.fire(RunEvent::Cancel, time, events);
        self.fire(RunEvent::Interrupt, time, events);
    }

    pub fn fire(&mut self, event: RunEvent, time: UnixTime, events: &mut Vec<Event>) {
        if let Some(transition) = self.state.on(event) {
            self.state = transition.to;
            events.push(self.event(EventKind::Transition(transition, time)));
        }
    }

    fn event(&self, kind: EventKind) -> Event {
        Event { run: self.id, vehicle_id: self.vehicle_id.clone(), trip: self.trip, kind }
    }

    pub fn live(&self, schedule: &Schedule<'_>) -> LiveRun {
        LiveRun {
            id: self.id,
            trip: self.trip,
            state: self.state,
            call: self.progress.next_call().min(schedule.last_call()),
            status: self.progress.status(),
            delay_secs: (!schedule.trip.keeps_headway()).then_some(self.progress.delay_secs()),
        }
    }
}
