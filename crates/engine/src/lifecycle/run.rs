//! One run, and the rules that detect its events from the vehicle's movement and silence.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use timepoint_timetable::{DatedTrip, Schedule, UnixTime};
use uuid::Uuid;

use super::{Actor, RunEvent, RunState, Transition};
use crate::fleet::Silence;
use crate::tracking::{Observation, Progress};
use crate::{Event, EventKind, LiveRun};

/// A run that is this overdue, and has got no further in as long, is not going to. It is longer
/// than a jam or a lifting bridge holds a bus, and as long as riders will believe a countdown.
const PATIENCE_SECS: i64 = 30 * 60;
/// A driver confirms on the next screen. After this long, the phone has been put away.
const UNCONFIRMED_SECS: i64 = 10 * 60;
/// However far off the departure, a driver who does nothing holds a vehicle no longer than this.
const LONGEST_WAIT_SECS: i64 = 2 * 3600;
/// A driver does not set out this long before both signing on and the departure.
const EARLY_SECS: i64 = 5 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunId(pub Uuid);

#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub vehicle_id: Arc<str>,
    pub operator_id: Option<Arc<str>>,
    pub trip: DatedTrip,
    /// Its scheduled departure.
    pub due_out: UnixTime,
    pub state: RunState,
    /// When it took its state.
    pub since: UnixTime,
    /// Nobody has named this trip: it is a guess, from the duty or the movement.
    pub is_presumed: bool,
    pub progress: Progress,
}

impl Run {
    /// A run that the system made goes through the same steps as a driver's, all at once.
    pub fn open(&mut self, events: &mut Vec<Event>) {
        let time = self.since;
        events.push(self.event(EventKind::Made { operator_id: self.operator_id.clone() }));
        self.fire(RunEvent::Validate, time, events);
        self.fire(RunEvent::Initialize, time, events);
        if !self.has_driver() {
            self.fire(RunEvent::Confirm, time, events);
            self.detect(time, events);
        }
    }

    pub fn has_driver(&self) -> bool {
        self.operator_id.is_some()
    }

    /// Whether the vehicle has been heard from on it, so that riders may be told of it.
    pub fn is_tracked(&self) -> bool {
        !matches!(self.state, RunState::Initialized | RunState::Confirmed)
    }

    /// A phone may still hold fixes of the journey before, along the same streets.
    pub fn is_later_than(&self, seen: &Observation) -> bool {
        self.has_driver()
            && !self.progress.has_departed()
            && seen.time < self.since.min(self.due_out) - EARLY_SECS
    }

    /// Whether, having ended by completion or by command, it keeps a hint from starting its trip again.
    pub fn uses_up_trip(&self) -> bool {
        self.state != RunState::Cancelled || !self.has_driver()
    }

    /// After this, the run's state times out.
    pub fn deadline(&self, silence: &Silence) -> UnixTime {
        match self.state {
            RunState::Initialized => self.since + UNCONFIRMED_SECS,
            // A phone sends nothing while it lies still, so a waiting driver's silence is no loss.
            RunState::Confirmed | RunState::Tracking if self.has_driver() => {
                let due = self.due_out.max(self.since);
                (due + PATIENCE_SECS).min(self.since + LONGEST_WAIT_SECS)
            }
            RunState::InProgress => silence.lost,
            _ => silence.expires,
        }
    }

    /// Takes every time-out that has come, in turn.
    pub fn time_out(
        &mut self,
        schedule: &Schedule<'_>,
        silence: &Silence,
        now: UnixTime,
        events: &mut Vec<Event>,
    ) {
        while !self.state.is_final() && now > self.deadline(silence) {
            match self.state {
                RunState::InProgress => self.fall_silent(schedule, silence.usual_secs, now, events),
                RunState::NoSignal => self.fire(RunEvent::TrackingExpired, now, events),
                RunState::Tracking if !self.has_driver() => {
                    self.fire(RunEvent::TrackingExpired, now, events);
                }
                _ => self.abandon(now, events),
            }
        }
    }

    pub fn follow(&mut self, schedule: &Schedule<'_>, seen: &Observation, events: &mut Vec<Event>) {
        if self.state == RunState::Initialized || self.is_later_than(seen) {
            return;
        }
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
        self.tell_news(events);
        if self.progress.has_finished() {
            self.fire(RunEvent::Complete, time, events);
        }
    }

    /// Many trackers are switched off at the last stop, before their next fix is due.
    fn fall_silent(
        &mut self,
        schedule: &Schedule<'_>,
        usual_secs: i64,
        time: UnixTime,
        events: &mut Vec<Event>,
    ) {
        let progress = &self.progress;
        let would_have_arrived = progress.is_on_last_stretch(schedule)
            && schedule.end() - schedule.due_at(progress.along_m()) <= usual_secs;
        if progress.is_pulling_in(schedule) || would_have_arrived {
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
        if let Some(transition) = self.state.abandoned() {
            self.take(transition, Actor::System, time, events);
        }
    }

    pub fn fire(&mut self, event: RunEvent, time: UnixTime, events: &mut Vec<Event>) {
        if let Some(transition) = self.state.on(event) {
            self.take(transition, Actor::System, time, events);
        }
    }

    /// Takes a transition that a person asked for.
    pub fn obey(
        &mut self,
        transition: Transition,
        actor: Actor,
        schedule: &Schedule<'_>,
        now: UnixTime,
        events: &mut Vec<Event>,
    ) {
        if transition.to == RunState::Completed {
            self.progress.finish(schedule);
        }
        self.tell_news(events);
        self.take(transition, actor, now, events);
    }

    fn take(
        &mut self,
        transition: Transition,
        actor: Actor,
        time: UnixTime,
        events: &mut Vec<Event>,
    ) {
        (self.state, self.since) = (transition.to, self.since.max(time));
        events.push(self.event(EventKind::Transition(transition, actor)));
    }

    pub fn tell_news(&mut self, events: &mut Vec<Event>) {
        for kind in self.progress.take_news() {
            events.push(self.event(kind));
        }
    }

    pub fn event(&self, kind: EventKind) -> Event {
        Event { run: self.id, vehicle_id: self.vehicle_id.clone(), trip: self.trip, kind }
    }

    pub fn live(&self, schedule: &Schedule<'_>) -> LiveRun {
        LiveRun {
            id: self.id,
            trip: self.trip,
            state: self.state,
            call: self.progress.next_call().min(schedule.last_call()),
            status: self.progress.status(),
            whereabouts: self.progress.whereabouts(),
            along_m: self.progress.along_m(),
            delay_secs: (!schedule.trip.keeps_headway()).then_some(self.progress.delay_secs()),
            congestion: None,
        }
    }
}
