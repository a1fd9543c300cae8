//! What a dispatcher's service changes tell one vehicle to do. They outweigh what it says itself.

use timepoint_timetable::{DatedTrip, Timetable, UnixTime};

use super::Work;
use crate::fleet::Context;
use crate::lifecycle::{Actor, Run, RunEvent};
use crate::tracking::{Observation, Progress};
use crate::{Hints, Reason};

/// An assignment holds from this long before its trip until this long after: time to drive out
/// from a depot, and as late as a trip is still worth making.
const AROUND_SECS: i64 = 30 * 60;

#[derive(Debug, Default)]
pub struct Orders {
    /// The assignment that it is working, or has been.
    assigned: Option<DatedTrip>,
    released: Vec<DatedTrip>,
}

impl Work {
    /// As [`Self::follow`].
    pub fn follow_under_orders(
        &mut self,
        hints: &Hints,
        seen: &Observation,
        timetable: &Timetable,
        context: &mut Context,
    ) -> (Reason, Option<Run>) {
        if !context.snapshot.changes.is_empty() {
            self.read_orders(seen.time, timetable, context);
        }
        let assigned = self.assignment(seen.time, timetable, context);
        let ordered = assigned.map(|trip| Hints {
            trip_id: Some(timetable.schedule(trip).trip_id().into()),
            start_date: Some(trip.date),
            start_time: Some(trip.start),
            ..Hints::default()
        });
        if assigned.is_some()
            && self.run.as_ref().is_some_and(|run| run.has_driver() && Some(run.trip) != assigned)
        {
            self.dismiss(seen.time, timetable, context);
        }
        self.set_aside.take_if(|trip| Some(*trip) == assigned);
        self.orders.assigned = assigned.or(self.orders.assigned);
        let (reason, ended) =
            self.follow(ordered.as_ref().unwrap_or(hints), seen, timetable, context);
        if self.run.as_ref().is_some_and(|run| Some(run.trip) == assigned) {
            self.grounds = Reason::SignedOn;
        } else if self.grounds == Reason::TripFinished
            && self.finished.last().is_some_and(|it| self.orders.released.contains(it))
        {
            self.grounds = Reason::LeftTrip;
        }
        match self.turn_short(seen, timetable, context) {
            Some(turned) => (Reason::TripFinished, Some(turned)),
            None => (reason, ended),
        }
    }

    /// Ends a run that the vehicle has been taken off, and forgets what has been undone.
    pub fn read_orders(&mut self, now: UnixTime, timetable: &Timetable, context: &mut Context) {
        let changes = context.snapshot.changes.clone();
        let orders = changes.orders_for(&self.vehicle_id);
        let released = orders.iter().filter(|(_, is_assigned)| !is_assigned).map(|&(trip, _)| trip);
        let before = std::mem::replace(&mut self.orders.released, released.collect());
        self.finished.retain(|trip| !before.contains(trip));
        self.finished.extend(&self.orders.released);
        let undone = self.orders.assigned.take_if(|trip| !orders.contains(&(*trip, true)));
        if undone.is_some() {
            self.hints = Hints::default();
        }
        if self.run.as_ref().is_some_and(|run| {
            self.orders.released.contains(&run.trip)
                || Some(run.trip) == undone && !run.has_driver()
        }) {
            self.dismiss(now, timetable, context);
        }
    }

    /// The soonest that it has yet to finish. A run that is due to end before then is left to end.
    fn assignment(
        &self,
        now: UnixTime,
        timetable: &Timetable,
        context: &Context,
    ) -> Option<DatedTrip> {
        let orders = context.snapshot.changes.orders_for(&self.vehicle_id).iter();
        let open = orders.filter(|(trip, is_assigned)| {
            *is_assigned
                && !self.finished.contains(trip)
                && context.snapshot.is_planned(*trip)
                && !context.snapshot.is_cancelled(*trip)
        });
        let is_running = |trip| self.run.as_ref().is_some_and(|run| run.trip == trip);
        let near = open
            .map(|&(trip, _)| timetable.schedule(trip))
            .filter(|it| it.away_secs(now) <= AROUND_SECS || is_running(it.dated));
        let soonest = near.min_by_key(|it| it.departure(0))?;
        let is_busy = self
            .run
            .as_ref()
            .is_some_and(|run| timetable.schedule(run.trip).end() <= soonest.departure(0));
        (!is_busy).then_some(soonest.dated)
    }

    fn dismiss(&mut self, now: UnixTime, timetable: &Timetable, context: &mut Context) {
        if let Some(run) = &mut self.run
            && let Some(end) = run.state.abandoned()
        {
            run.obey(
                end,
                Actor::Dispatcher,
                &timetable.schedule(run.trip),
                now,
                &mut context.events,
            );
        }
        self.guesser.stand_down();
    }

    /// Ends a run that has reached its turn, and joins the trip that it was turned onto.
    fn turn_short(
        &mut self,
        seen: &Observation,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Option<Run> {
        let run = self.run.as_mut()?;
        let (call, onto) = context.snapshot.changes_to(run.trip).turn()?;
        let turn =
            run.state.on(RunEvent::ShortTurn).filter(|_| run.progress.ends_at(call, seen.time))?;
        run.obey(
            turn,
            Actor::Dispatcher,
            &timetable.schedule(run.trip),
            seen.time,
            &mut context.events,
        );
        let ended = self.take_ended(timetable, context)?;
        self.note_finished(ended.trip);
        match onto.filter(|onto| !ended.has_driver() && !self.orders.released.contains(onto)) {
            Some(onto) => {
                let progress = Progress::new(&timetable.schedule(onto), seen);
                self.open(None, Reason::SignedOn, onto, progress, seen.time, context);
            }
            None => self.guesser.stand_down(),
        }
        Some(ended)
    }
}
