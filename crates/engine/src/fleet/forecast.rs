//! The trips that one vehicle's fixes predict, and its bids for them.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, Schedule, Timetable, UnixTime};

use super::Context;
use crate::assignment::Work;
use crate::leadership::{Bid, Standing};
use crate::lifecycle::{Run, RunState};
use crate::prediction::{self, ASK_EVERY_SECS, HORIZON_SECS, Occasion, Predictor};
use crate::tracking::Whereabouts;
use crate::{Congestion, LiveCall, LiveTrip, Stage, StopStatus};

/// The longest between two ticks of a running server.
const TICK_SECS: i64 = 2;

#[derive(Debug, Default)]
pub struct Forecast {
    /// The run's own trip, then the next ones.
    trips: Vec<Arc<LiveTrip>>,
    /// What follows each of them in the duty, and when it leaves. Finding that costs more than a prediction.
    duty: Vec<(DatedTrip, Option<(DatedTrip, UnixTime)>)>,
    /// The next ones as they were predicted, before any wait or service change.
    later: Vec<(Standing, Arc<LiveTrip>)>,
    pub(super) predictor: Predictor,
}

impl Forecast {
    pub fn trips(&self) -> &[Arc<LiveTrip>] {
        &self.trips
    }

    pub fn congestion(&self) -> Option<Congestion> {
        self.predictor.congestion()
    }

    /// Predicts afresh from a fix measured at `time` and published as of `timestamp`.
    pub fn renew(
        &mut self,
        work: &Work,
        time: UnixTime,
        timestamp: UnixTime,
        live_until: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) {
        let (before, later) = (std::mem::take(&mut self.trips), std::mem::take(&mut self.later));
        let fleet_size = context.snapshot.slots.size();
        let is_near = |schedule: &Schedule<'_>| schedule.departure(0) <= time + HORIZON_SECS;
        let current = work
            .run
            .as_ref()
            .filter(|run| run.is_tracked())
            .map(|run| (run, timetable.schedule(run.trip)));
        if let Some((run, schedule)) = &current {
            self.predictor.learn(run, schedule, &mut context.model, &mut context.events);
        }
        self.predictor.begin(time, live_until);
        if let Some((run, mut schedule)) =
            current.filter(|(run, schedule)| run.progress.has_departed() || is_near(schedule))
        {
            let occasion =
                Occasion { now: time, shown: &before, model: &context.model, fleet_size };
            let calls = self.predictor.current_trip(&schedule, &run.progress, occasion);
            let own = Arc::new(own_trip(run, &schedule, calls, timestamp, live_until));
            let leads = self.bid(run, standing(run), own, context);
            let turned_onto = || context.snapshot.changes_to(run.trip).turn()?.1.filter(|_| leads);
            let mut named = work.next_trip().or_else(turned_onto);
            // Only the leader's lateness passes along the duty; a named trip is this vehicle's anyway.
            while leads || named.is_some() {
                let standing =
                    if named.is_some() { Standing::Named } else { Standing::LaterInDuty };
                let next = named
                    .take()
                    .or_else(|| self.next_within(&schedule, time + HORIZON_SECS, timetable));
                let Some(next) = next.map(|trip| timetable.schedule(trip)).filter(is_near) else {
                    break;
                };
                let ends = self.trips.last().and_then(|trip| trip.calls.last());
                let free_at = ends.map_or(time, |call| call.arrival);
                let ready = prediction::carried::ready_for(&next, &schedule, free_at);
                let is_kept = |(was, it): &&(Standing, Arc<LiveTrip>)| {
                    (*was, it.dated) == (standing, next.dated)
                        && holds(it, ready, timestamp, live_until)
                };
                let kept = later.iter().find(is_kept).filter(|_| !self.predictor.is_asking());
                let trip = kept.map(|it| &it.1).cloned().unwrap_or_else(|| {
                    let occasion =
                        Occasion { now: time, shown: &before, model: &context.model, fleet_size };
                    let calls = self.predictor.next_trip(&next, ready, occasion);
                    Arc::new(later_trip(run, next.dated, calls, timestamp, live_until))
                });
                self.later.push((standing, trip.clone()));
                // Its bid stands too, unless a wait or a service change had altered it.
                if before.iter().any(|it| Arc::ptr_eq(it, &trip)) {
                    self.trips.push(trip);
                } else {
                    self.bid(run, standing, trip, context);
                }
                schedule = next;
            }
        }
        for old in before.iter().filter(|old| self.trips.iter().all(|trip| trip.dated != old.dated))
        {
            context.leadership.withdraw(old.dated, &old.vehicle_id, &mut context.snapshot);
            self.predictor.forget(old.dated);
        }
    }

    /// After this, a later trip that rests on an earlier fix is about to lapse before its vehicle does.
    pub fn kept_until(&self, live_until: UnixTime) -> UnixTime {
        let sooner =
            self.later.iter().map(|(_, it)| it.live_until).filter(|&time| time < live_until);
        sooner.min().map_or(UnixTime::NEVER, |time| time - TICK_SECS)
    }

    pub fn drop_kept(&mut self) {
        self.later.clear();
    }

    fn next_within(
        &mut self,
        current: &Schedule<'_>,
        until: UnixTime,
        timetable: &Timetable,
    ) -> Option<DatedTrip> {
        let known =
            self.duty.iter().find(|(trip, _)| *trip == current.dated).map(|&(_, next)| next);
        let next = known.unwrap_or_else(|| {
            let next = timetable.next_in_duty(current).map(|next| (next.dated, next.departure(0)));
            self.duty.retain(|(trip, _)| self.trips.iter().any(|live| live.dated == *trip));
            self.duty.push((current.dated, next));
            next
        });
        next.filter(|&(_, departure)| departure <= until).map(|(trip, _)| trip)
    }

    fn bid(
        &mut self,
        run: &Run,
        standing: Standing,
        trip: Arc<LiveTrip>,
        context: &mut Context,
    ) -> bool {
        let snapshot = &context.snapshot;
        let turns = self
            .trips
            .last()
            .and_then(|before| before.call(snapshot.changes_to(before.dated).turn()?.0));
        let ready = turns.map_or(trip.timestamp, |call| call.arrival);
        let trip = snapshot.changes_to(trip.dated).join(trip, ready, &snapshot.timetable);
        self.trips.extend(prediction::with_waits(
            trip.dated,
            Some(trip.clone()),
            &context.snapshot,
        ));
        context.leadership.bid(bid(run, standing, trip), &mut context.snapshot)
    }

    /// A run has ended. If it finished early, its trip stays as observed until it was due to.
    pub fn close(
        &mut self,
        run: &Run,
        timestamp: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) {
        let schedule = timetable.schedule(run.trip);
        self.predictor.learn(run, &schedule, &mut context.model, &mut context.events);
        self.predictor.forget(run.trip);
        let due = schedule.departure(schedule.last_call());
        if run.state == RunState::Completed && timestamp <= due && !schedule.trip.keeps_headway() {
            self.trips.retain(|trip| trip.dated != run.trip);
            let calls = prediction::carried::current_trip(&schedule, &run.progress, timestamp);
            let trip = Arc::new(own_trip(run, &schedule, calls, timestamp, due));
            context.leadership.bid(bid(run, Standing::Finished, trip), &mut context.snapshot);
        }
    }

    pub fn withdraw(&mut self, context: &mut Context) {
        self.drop_kept();
        for trip in self.trips.drain(..) {
            context.leadership.withdraw(trip.dated, &trip.vehicle_id, &mut context.snapshot);
            self.predictor.forget(trip.dated);
        }
    }
}

/// A fix tells a later trip nothing, unless it changes when the vehicle will be ready for it. So
/// its prediction stands for a few fixes, and with it all that has been encoded from it.
fn holds(trip: &LiveTrip, ready: UnixTime, timestamp: UnixTime, live_until: UnixTime) -> bool {
    let is_recent = |then: UnixTime, now: UnixTime| (0..ASK_EVERY_SECS).contains(&(now - then));
    trip.calls[0].arrival == ready
        && is_recent(trip.timestamp, timestamp)
        && is_recent(trip.live_until, live_until)
}

fn later_trip(
    run: &Run,
    dated: DatedTrip,
    calls: Vec<LiveCall>,
    timestamp: UnixTime,
    live_until: UnixTime,
) -> LiveTrip {
    LiveTrip {
        dated,
        vehicle_id: run.vehicle_id.clone(),
        stage: Stage::Upcoming,
        timestamp,
        live_until,
        delay_secs: None,
        next_call: 0,
        is_at_stop: false,
        first_call: 0,
        calls,
    }
}

fn bid(run: &Run, standing: Standing, trip: Arc<LiveTrip>) -> Bid {
    Bid { standing, along_m: run.progress.along_m(), advanced_at: run.progress.advanced_at(), trip }
}

fn own_trip(
    run: &Run,
    schedule: &Schedule<'_>,
    calls: Vec<LiveCall>,
    timestamp: UnixTime,
    live_until: UnixTime,
) -> LiveTrip {
    let progress = &run.progress;
    let stage = match (progress.has_departed(), progress.has_finished()) {
        (_, true) => Stage::Finished,
        (true, false) => Stage::UnderWay,
        (false, false) => Stage::Waiting,
    };
    LiveTrip {
        dated: run.trip,
        vehicle_id: run.vehicle_id.clone(),
        stage,
        timestamp,
        live_until,
        delay_secs: run.live(schedule).delay_secs,
        next_call: progress.next_call(),
        is_at_stop: progress.status() == StopStatus::StoppedAt && stage != Stage::Finished,
        first_call: progress.visits().first().map_or(progress.next_call(), |visit| visit.call),
        calls,
    }
}

fn standing(run: &Run) -> Standing {
    match run.progress.whereabouts() {
        Whereabouts::OnRoute | Whereabouts::OffRoute if run.progress.has_followed_route() => {
            if run.is_presumed { Standing::Guessed } else { Standing::UnderWay }
        }
        Whereabouts::OnRoute | Whereabouts::OffRoute => Standing::Joined,
        _ if run.is_presumed => Standing::Presumed,
        Whereabouts::AtTerminal => Standing::AtTerminal,
        Whereabouts::Approaching => Standing::Named,
    }
}
