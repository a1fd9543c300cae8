//! A vehicle's run, and when it gives way to the next.

use std::sync::Arc;

use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DatedTrip, RouteIdx, Schedule, Timetable, UnixTime};

use super::correction::hand_on;
use super::dated_trip::{self, Taken};
use super::guess::{Guesser, Verdict};
use super::orders::Orders;
use super::{SAME_TERMINAL_M, correct, numbers};
use crate::fleet::Context;
use crate::lifecycle::{Run, RunState};
use crate::prediction::HORIZON_SECS;
use crate::tracking::{Observation, Progress, Whereabouts};
use crate::{Hints, Reason};

/// A vehicle that was given up on must move this far before the same trip is believed again.
const MOVED_ON_M: f64 = 200.0;

#[derive(Debug)]
pub struct Work {
    pub(super) vehicle_id: Arc<str>,
    pub run: Option<Run>,
    /// Why it has that run, or none.
    pub grounds: Reason,
    pub(super) hints: Hints,
    pub(super) orders: Orders,
    pub guesser: Guesser,
    /// A trip that it named, and that its movement contradicted.
    pub set_aside: Option<DatedTrip>,
    /// A trip that the vehicle has named while still finishing its run. Both are followed.
    next: Option<(DatedTrip, Progress)>,
    /// A guess that lost its visits before the right trip was known.
    withdrawn: Option<Box<Run>>,
    /// Recently completed, or ended by a person.
    pub finished: Vec<DatedTrip>,
    /// A trip that went nowhere for too long, and where the vehicle then was.
    pub given_up: Option<(DatedTrip, Position)>,
}

impl Work {
    pub fn new(vehicle_id: Arc<str>) -> Self {
        Self {
            guesser: Guesser::new(vehicle_id.clone()),
            vehicle_id,
            run: None,
            grounds: Reason::TripUnclear,
            hints: Hints::default(),
            orders: Orders::default(),
            set_aside: None,
            next: None,
            withdrawn: None,
            finished: Vec::new(),
            given_up: None,
        }
    }

    pub fn next_trip(&self) -> Option<DatedTrip> {
        self.next.as_ref().map(|(trip, _)| *trip)
    }

    /// Takes a fix and its hints. Returns the run that it ended, if it ended one.
    pub(super) fn follow(
        &mut self,
        hints: &Hints,
        seen: &Observation,
        timetable: &Timetable,
        context: &mut Context,
    ) -> (Reason, Option<Run>) {
        if let Some((trip, progress)) = &mut self.next {
            progress.observe(&timetable.schedule(*trip), seen);
        }
        // A driver's word outweighs the tracker's, and ends with the run.
        let has_driver = self.run.as_ref().is_some_and(Run::has_driver);
        let says_something =
            hints.name_work() || hints.trip_ended || hints.line.is_some() && self.run.is_none();
        if !has_driver && says_something && *hints != self.hints {
            self.take_hints(hints);
            self.reconsider(seen, timetable, context);
        }
        let mut is_corrected = false;
        if let Some(run) = &mut self.run {
            let schedule = timetable.schedule(run.trip);
            match &self.next {
                Some((next, _))
                    if !may_follow(run, &schedule, &timetable.schedule(*next), timetable) =>
                {
                    run.give_way(&schedule, seen.time, &mut context.events);
                    is_corrected = true;
                }
                next => {
                    run.follow(&schedule, seen, &mut context.events);
                    if run.state.is_final() && run.state != RunState::Completed {
                        self.given_up = Some((run.trip, seen.position));
                    }
                    if next
                        .as_ref()
                        .is_some_and(|(_, next)| has_moved_on(&run.progress, next, seen))
                    {
                        run.give_way(&schedule, seen.time, &mut context.events);
                    }
                }
            }
        }
        if hints.trip_ended && !has_driver {
            self.end_on_request(seen, timetable, context);
        }
        let next = self.next.take_if(|_| self.run.as_ref().is_some_and(|run| run.state.is_final()));
        let mut ended = self.take_ended(timetable, context);
        let mut reason = None;
        if self.run.is_none() && !has_driver {
            reason = self.begin(next, ended.as_ref(), seen, timetable, context).err();
            self.pass_visits_on(ended.as_ref().filter(|_| is_corrected), timetable, context);
            // A vehicle first seen at its last stop finishes with the same fix.
            ended = ended.or_else(|| self.take_ended(timetable, context));
        }
        if !has_driver {
            self.guesser.scope.take(hints, timetable);
            let verdict =
                self.guesser.weigh(self.run.as_ref(), &self.finished, seen, timetable, context);
            // A dispatcher's order stands, wherever the vehicle goes.
            if let Some(verdict) = verdict.filter(|_| self.grounds != Reason::SignedOn) {
                let left = self.accept(verdict, seen.time, timetable, context);
                return (self.grounds, ended.or(left));
            }
        }
        if self.run.is_none() {
            let of_hint = reason.filter(|_| self.hints.name_work());
            self.grounds = of_hint.unwrap_or_else(|| self.guesser.why_no_trip());
        }
        let reason = match (&self.run, &ended) {
            (Some(_), _) if self.next.is_some() => Reason::FinishingPreviousTrip,
            (None, Some(run)) if run.state == RunState::Completed => Reason::TripFinished,
            (Some(run), Some(_)) if run.is_presumed => Reason::TripFinished,
            (Some(run), _) if !run.is_tracked() => Reason::RunUnconfirmed,
            (Some(run), _) => explain(run.progress.whereabouts()),
            (None, _) => reason.map_or(Reason::NotOnTrip, |_| self.grounds),
        };
        (reason, ended)
    }

    /// Returns the run that has given way.
    fn accept(
        &mut self,
        verdict: Verdict,
        time: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Option<Run> {
        if let Some(run) = &mut self.run {
            run.give_way(&timetable.schedule(run.trip), time, &mut context.events);
            self.set_aside = if run.is_presumed { self.set_aside } else { Some(run.trip) };
        }
        let left = self.take_ended(timetable, context);
        match verdict {
            Verdict::Take(trip, progress, grounds) => {
                self.open(None, grounds, trip, *progress, time, context);
            }
            Verdict::Leave => self.grounds = Reason::LeftTrip,
        }
        self.pass_visits_on(left.as_ref(), timetable, context);
        left
    }

    /// Call it when a run has given way, or one may have begun.
    fn pass_visits_on(&mut self, left: Option<&Run>, timetable: &Timetable, context: &mut Context) {
        if let Some(left) = left {
            let is_wrong = correct(left, self.run.as_mut(), timetable, &mut context.events);
            self.withdrawn = (is_wrong && self.run.is_none()).then(|| left.clone().into());
        } else if let Some(run) = &mut self.run
            && let Some(guess) = self.withdrawn.take()
        {
            hand_on(&guess, run, timetable, &mut context.events);
        }
    }

    /// The route that riders are told of, while the vehicle has said no more and has no trip.
    pub fn route_alone(&self) -> Option<RouteIdx> {
        let is_shown =
            self.run.is_none() && !self.hints.name_work() && self.grounds != Reason::Parked;
        self.guesser.scope.route.filter(|_| is_shown)
    }

    pub fn hints(&self) -> &Hints {
        &self.hints
    }

    /// A device that gives a trip number without its line is still on the line that it last gave.
    fn take_hints(&mut self, hints: &Hints) {
        let line = self.hints.line.take().filter(|_| hints.trip_number.is_some());
        self.hints =
            Hints { line: hints.line.clone().or(line), trip_ended: false, ..hints.clone() };
    }

    /// A vehicle that still names its duty may mean the trip before, which had ended already.
    fn end_on_request(&mut self, seen: &Observation, timetable: &Timetable, context: &mut Context) {
        let is_off_duty = !self.hints.name_work();
        let Some(run) = self.run.as_mut().filter(|run| is_off_duty || run.progress.has_departed())
        else {
            return;
        };
        run.give_way(&timetable.schedule(run.trip), seen.time, &mut context.events);
        let trip = run.trip;
        self.note_finished(trip);
        self.guesser.stand_down();
    }

    /// The hints have changed. One that names no running trip is set aside.
    fn reconsider(&mut self, seen: &Observation, timetable: &Timetable, context: &Context) {
        let Some(run) = &self.run else { return };
        let trip = &timetable.trips[run.trip.trip];
        // A lap keeps the start time that it was published with.
        let is_same_lap = !trip.frequencies.is_empty()
            && self.hints.trip_id.as_ref() == Some(&trip.id)
            && (self.hints.start_time.is_none()
                || trip.keeps_headway() && run.progress.has_departed());
        let is_allowed = is_same_lap || numbers::allow(&self.hints, run.trip, seen, timetable);
        let named = if is_allowed { Ok(run.trip) } else { self.resolve(seen, timetable, context) };
        match (named, &mut self.run) {
            (Ok(trip), Some(run)) if trip == run.trip => {
                (run.is_presumed, self.next) = (false, None);
                self.grounds = Reason::NamedByVehicle;
            }
            (Ok(trip), _) if self.next.as_ref().is_none_or(|(next, _)| *next != trip) => {
                self.next = Some((trip, Progress::new(&timetable.schedule(trip), seen)));
            }
            _ => {}
        }
    }

    fn resolve(
        &self,
        seen: &Observation,
        timetable: &Timetable,
        context: &Context,
    ) -> Result<DatedTrip, Reason> {
        let taken = Taken { finished: &self.finished, is_claimed: &|trip| context.is_taken(trip) };
        let added = self
            .hints
            .trip_id
            .as_ref()
            .and_then(|id| context.snapshot.changes.added_named(id, seen.time, timetable));
        let trip = match added {
            Some(trip) if self.finished.contains(&trip) => return Err(Reason::TripFinished),
            Some(trip) => trip,
            None => dated_trip::resolve(&self.hints, seen, timetable, &taken)?,
        };
        if self.set_aside == Some(trip) { Err(Reason::HintContradicted) } else { Ok(trip) }
    }

    /// Starts a run: on the trip that the vehicle names, or else on the next of its duty.
    fn begin(
        &mut self,
        next: Option<(DatedTrip, Progress)>,
        ended: Option<&Run>,
        seen: &Observation,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Result<(), Reason> {
        let fresh = |trip| (trip, Progress::new(&timetable.schedule(trip), seen));
        let named = next.map_or_else(|| self.resolve(seen, timetable, context).map(fresh), Ok);
        let grounds = if named.is_ok() { Reason::NamedByVehicle } else { Reason::NextInDuty };
        let (trip, progress) = named.or_else(|reason| {
            let goes_on = |run: &&Run| {
                run.state == RunState::Completed && (run.is_presumed || self.hints.name_work())
            };
            let completed = ended.filter(goes_on).ok_or(reason)?;
            let next = timetable.next_in_duty(&timetable.schedule(completed.trip));
            let next = next.filter(|next| {
                next.departure(0) <= seen.time + HORIZON_SECS && !context.claims.holds(next.dated)
            });
            next.map(|next| fresh(next.dated)).ok_or(reason)
        })?;
        if context.is_released(&self.vehicle_id, trip) {
            return Err(Reason::LeftTrip);
        }
        if let Some((_, place)) = self
            .given_up
            .filter(|(given_up, _)| given_up.trip == trip.trip && given_up.date == trip.date)
            && (place.distance_m(seen.position) < MOVED_ON_M
                || progress.whereabouts() == Whereabouts::Approaching)
        {
            return Err(Reason::NotOnTrip);
        }
        self.open(None, grounds, trip, progress, seen.time, context);
        Ok(())
    }

    /// Makes a run: the system's, or with a driver, that driver's.
    pub fn open(
        &mut self,
        operator_id: Option<Arc<str>>,
        grounds: Reason,
        trip: DatedTrip,
        progress: Progress,
        time: UnixTime,
        context: &mut Context,
    ) -> &mut Run {
        if operator_id.is_some() {
            self.hints = Hints::default();
        }
        let is_presumed = !matches!(grounds, Reason::SignedOn | Reason::NamedByVehicle);
        self.set_aside = self.set_aside.filter(|_| is_presumed);
        self.grounds = grounds;
        self.given_up.take_if(|(given_up, _)| given_up.trip == trip.trip);
        self.guesser.note_begun();
        let mut run = Run {
            id: context.next_run_id(time),
            vehicle_id: self.vehicle_id.clone(),
            operator_id,
            trip,
            due_out: context.snapshot.timetable.schedule(trip).departure(0),
            state: RunState::Requested,
            since: time,
            is_presumed,
            progress,
        };
        run.open(&mut context.events);
        context.add_run(&run);
        self.run.insert(run)
    }

    /// Takes up a recalled run, with the hints that it began with and those that it has now.
    pub fn resume(
        &mut self,
        mut run: Option<Run>,
        hints: &[&Hints],
        seen: Option<&Observation>,
        timetable: &Timetable,
        context: &mut Context,
    ) {
        if !run.as_ref().is_some_and(Run::has_driver) {
            for hints in hints {
                self.take_hints(hints);
            }
        }
        if let Some(run) = &mut run {
            let is_hinted = |trip: &DatedTrip| {
                self.hints.trip_id.as_ref() == Some(&timetable.trips[trip.trip].id)
            };
            self.set_aside = self.set_aside.filter(|aside| aside.trip != run.trip.trip);
            let is_spent = self.finished.iter().chain(&self.set_aside).any(is_hinted);
            run.is_presumed =
                !run.has_driver() && (!self.hints.name_work() || !is_hinted(&run.trip) && is_spent);
            self.grounds = match (run.has_driver(), run.is_presumed) {
                (true, _) => Reason::SignedOn,
                (false, false) => Reason::NamedByVehicle,
                (false, true) => Reason::MatchedByMovement,
            };
            if let Some(seen) = seen.filter(|_| run.is_presumed) {
                self.guesser.resume(run, seen, timetable);
            }
            context.add_run(run);
        }
        self.run = run;
        // Hints that have not changed are not read again: a new timetable may use their id otherwise.
        if let Some(seen) = seen.filter(|_| hints.first() != hints.last()) {
            self.reconsider(seen, timetable, context);
        }
    }

    /// Lets go of the run if it has ended.
    pub fn take_ended(&mut self, timetable: &Timetable, context: &mut Context) -> Option<Run> {
        let run = self.run.take_if(|run| run.state.is_final())?;
        context.remove_run(&run);
        self.next = None;
        self.guesser.note_ended(&run, timetable);
        self.grounds =
            if run.state == RunState::Completed { Reason::TripFinished } else { Reason::LeftTrip };
        if run.state == RunState::Completed {
            self.note_finished(run.trip);
            context.stakes.note_worked(run.trip);
        }
        Some(run)
    }

    /// A hint left unchanged will not start this trip again.
    pub fn note_finished(&mut self, trip: DatedTrip) {
        self.finished.retain(|earlier| trip.date.days_since(earlier.date) <= 1);
        self.finished.push(trip);
    }
}

/// Drivers and dispatch systems often name the next trip before this one is over. Any other
/// change of trip is a correction, and takes effect at once.
fn may_follow(
    run: &Run,
    current: &Schedule<'_>,
    next: &Schedule<'_>,
    timetable: &Timetable,
) -> bool {
    let gap_m = current.pattern.last().position.distance_m(next.pattern.first().position);
    let is_next_in_duty =
        || timetable.next_in_duty(current).is_some_and(|duty| duty.dated == next.dated);
    run.progress.has_followed_route()
        && next.departure(0) > current.departure(0)
        && (gap_m <= SAME_TERMINAL_M || is_next_in_duty())
}

/// Whether the movement now fits the named trip rather than the one being finished.
fn has_moved_on(current: &Progress, next: &Progress, seen: &Observation) -> bool {
    let is_standing = current.advanced_at() < seen.time;
    match next.whereabouts() {
        _ if current.whereabouts() != Whereabouts::OnRoute => true,
        Whereabouts::AtTerminal => is_standing && seen.heading.is_none(),
        // On a loop both trips fit the movement, and only the timetable tells them apart.
        Whereabouts::OnRoute => {
            next.has_followed_route()
                && (is_standing || next.delay_secs().abs() < current.delay_secs().abs())
        }
        Whereabouts::Approaching | Whereabouts::OffRoute => false,
    }
}

fn explain(whereabouts: Whereabouts) -> Reason {
    match whereabouts {
        Whereabouts::Approaching => Reason::Approaching,
        Whereabouts::AtTerminal => Reason::AtTerminal,
        Whereabouts::OnRoute => Reason::OnRoute,
        Whereabouts::OffRoute => Reason::OffRoute,
    }
}
