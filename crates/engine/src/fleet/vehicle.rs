//! One vehicle: what a report, or the lack of one, does to it.

use std::sync::Arc;

use timepoint_timetable::{DAY_SECS, DatedTrip, Route, Timetable, UnixTime};

use super::Context;
use super::fixes::Fixes;
use super::forecast::Forecast;
use super::silence::{Intervals, Silence};
use crate::assignment::Work;
use crate::lifecycle::{Run, RunEvent, RunState};
use crate::tracking::Observation;
use crate::{Fix, LiveRun, LiveTrip, LiveVehicle, Occupancy, Reason, Report};

/// About 145 km/h for a bus, and 360 km/h for whatever else there is.
const TOP_ROAD_SPEED_MPS: f64 = 40.0;
const TOP_SPEED_MPS: f64 = 100.0;
/// A vehicle is remembered overnight, so that it does not start a finished trip again.
const FORGOTTEN_SECS: i64 = DAY_SECS;

#[derive(Debug)]
pub struct Vehicle {
    pub id: Arc<str>,
    slot: usize,
    pub(super) fixes: Fixes,
    pub(super) intervals: Intervals,
    pub(super) silence: Silence,
    pub(super) is_live: bool,
    /// When anything at all last came from it. `None` once it is forgotten.
    pub(super) last_heard: Option<UnixTime>,
    pub(super) occupancy: Option<(Occupancy, UnixTime)>,
    pub(super) work: Work,
    pub(super) forecast: Forecast,
}

impl Vehicle {
    pub fn new(id: Arc<str>, slot: usize) -> Self {
        Self {
            work: Work::new(id.clone()),
            id,
            slot,
            fixes: Fixes::default(),
            intervals: Intervals::default(),
            silence: Silence::default(),
            is_live: false,
            last_heard: None,
            occupancy: None,
            forecast: Forecast::default(),
        }
    }

    pub fn take(
        &mut self,
        report: &Report,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) -> (Reason, Option<LiveRun>) {
        self.last_heard = Some(now);
        let taken = report
            .fix
            .ok_or(Reason::NoFix)
            .and_then(|fix| self.take_fix(fix, report, now, timetable, context));
        // Any message at all shows a waiting driver's device to be working.
        if let Some(run) = &mut self.work.run {
            run.fire(RunEvent::TrackingStarted, now, &mut context.events);
        }
        // A load goes with its run, even if it came with the fix that ended it.
        let has_ended = matches!(taken, Ok((_, Some(run))) if run.state.is_final());
        if let Some(occupancy) = report.occupancy.filter(|_| !has_ended) {
            let time = report.timestamp.unwrap_or(now).min(now);
            if self.occupancy.is_none_or(|(_, newest)| time >= newest) {
                self.occupancy = Some((occupancy, time));
            }
        }
        if taken.is_ok() || report.occupancy.is_some() {
            self.publish(timetable, context);
        }
        taken.unwrap_or_else(|reason| (reason, self.live_run(timetable)))
    }

    fn take_fix(
        &mut self,
        fix: Fix,
        report: &Report,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Result<(Reason, Option<LiveRun>), Reason> {
        let top_speed_mps = top_speed_mps(self.run().map(|run| run.trip), timetable);
        let seen = self.admit(fix, report.timestamp, now, top_speed_mps, context)?;
        let (reason, ended) =
            self.work.follow_under_orders(&report.hints, &seen, timetable, context);
        // The run that follows may be so short that the same fix ends it too.
        let brief = self.work.take_ended(timetable, context);
        for run in ended.iter().chain(&brief) {
            self.forecast.close(run, seen.time.min(now), timetable, context);
            self.occupancy = None;
        }
        let ended = ended.or(brief);
        self.predict(timetable, context);

        // A fix that ends a run is that run's last, unless the vehicle has named or begun a new one.
        let current = self.run().filter(|run| run.is_tracked());
        let run = current
            .filter(|run| !run.is_presumed || run.progress.has_departed())
            .or(ended.as_ref())
            .or(current);
        Ok((reason, run.map(|run| run.live(&timetable.schedule(run.trip)))))
    }

    /// Believes a fix, if it can be believed, and so ends a silence.
    pub(super) fn admit(
        &mut self,
        fix: Fix,
        timestamp: Option<UnixTime>,
        now: UnixTime,
        top_speed_mps: f64,
        context: &mut Context,
    ) -> Result<Observation, Reason> {
        let previous = self.fixes.newest;
        let seen = self.fixes.admit(fix, timestamp, now, top_speed_mps)?;
        if let Some((previous, newest)) = previous.as_ref().zip(self.fixes.newest.as_ref()) {
            self.intervals.note(previous, newest);
            context.fleet_intervals.note(previous, newest);
        }
        self.silence = self.intervals.silence_after(seen.time, now, &context.fleet_intervals);
        self.is_live = true;
        Ok(seen)
    }

    pub(super) fn predict(&mut self, timetable: &Timetable, context: &mut Context) {
        if let Some(newest) = self.fixes.newest.filter(|_| self.is_live) {
            let (timestamp, until) = (newest.time.min(newest.received), self.silence.live_until);
            self.forecast.renew(&self.work, newest.time, timestamp, until, timetable, context);
        }
    }

    /// Predicts again from the same fix.
    pub fn reconsider(&mut self, timetable: &Timetable, context: &mut Context) {
        self.forecast.drop_kept();
        self.predict(timetable, context);
        self.publish(timetable, context);
    }

    /// Whatever it did after `now`, by a clock that has since been set back, it did at `now`.
    pub fn set_back(&mut self, now: UnixTime, timetable: &Timetable, context: &mut Context) {
        self.fixes.set_back(now);
        self.silence.cut_to(self.intervals.silence_after(now, now, &context.fleet_intervals));
        self.last_heard = self.last_heard.min(Some(now));
        self.occupancy = self.occupancy.map(|(occupancy, time)| (occupancy, time.min(now)));
        if let Some(run) = &mut self.work.run {
            run.since = run.since.min(now);
            run.progress.set_back(now);
        }
        self.reconsider(timetable, context);
    }

    /// Lets time take its course: out of the feeds, then out of its run, then forgotten.
    pub fn tick(&mut self, now: UnixTime, timetable: &Timetable, context: &mut Context) {
        if self.is_live && now > self.silence.lost {
            self.fall_silent(context);
        }
        if now > self.forecast.kept_until(self.silence.live_until) {
            self.reconsider(timetable, context);
        }
        if let Some(run) = &mut self.work.run {
            run.time_out(&timetable.schedule(run.trip), &self.silence, now, &mut context.events);
            if let Some(operator_id) =
                run.operator_id.as_ref().filter(|_| run.state == RunState::Cancelled)
            {
                context.note_lapsed(&self.id, operator_id, now);
            }
        }
        self.last_heard = self.last_heard.filter(|&heard| now <= heard + FORGOTTEN_SECS);
        self.settle(now, timetable, context);
    }

    pub(super) fn fall_silent(&mut self, context: &mut Context) {
        self.is_live = false;
        self.forecast.withdraw(context);
        if self.run().is_none() {
            context.stakes.withdraw(&self.id);
        }
    }

    /// Cleans up after a run that ended other than by a fix, and publishes what is left.
    pub(super) fn settle(&mut self, now: UnixTime, timetable: &Timetable, context: &mut Context) {
        if let Some(run) = self.work.take_ended(timetable, context) {
            self.forecast.close(&run, run.progress.advanced_at().min(now), timetable, context);
            self.forecast.withdraw(context);
            self.occupancy = None;
        }
        self.publish(timetable, context);
    }

    /// After this, [`Self::tick`] has something to do.
    pub fn deadline(&self) -> UnixTime {
        let heard = if self.is_live {
            self.silence.lost.min(self.forecast.kept_until(self.silence.live_until))
        } else {
            self.last_heard.map_or(UnixTime::NEVER, |heard| heard + FORGOTTEN_SECS)
        };
        self.run().map_or(heard, |run| heard.min(run.deadline(&self.silence)))
    }

    pub fn run(&self) -> Option<&Run> {
        self.work.run.as_ref()
    }

    pub fn trips(&self) -> &[Arc<LiveTrip>] {
        self.forecast.trips()
    }

    pub fn occupancy(&self) -> Option<Occupancy> {
        self.occupancy.map(|(occupancy, _)| occupancy)
    }

    fn live_run(&self, timetable: &Timetable) -> Option<LiveRun> {
        let run = self.run().filter(|run| run.is_tracked())?;
        let congestion = self.forecast.congestion();
        Some(LiveRun { congestion, ..run.live(&timetable.schedule(run.trip)) })
    }

    pub(super) fn publish(&self, timetable: &Timetable, context: &mut Context) {
        let live = self.fixes.newest.filter(|_| self.is_live).map(|newest| LiveVehicle {
            id: self.id.clone(),
            fix: newest.fix,
            timestamp: newest.time.min(newest.received),
            heard: self.last_heard.unwrap_or(newest.received),
            live_until: self.silence.live_until,
            occupancy: self.occupancy(),
            run: self.live_run(timetable),
            trips: self.trips().to_vec(),
            line: self.work.hints().line.clone(),
            route: self.work.route_alone(),
            grounds: self.work.grounds,
        });
        context.snapshot.set_vehicle(self.slot, live);
    }
}

pub(super) fn top_speed_mps(trip: Option<DatedTrip>, timetable: &Timetable) -> f64 {
    let pattern = trip.map(|dated| timetable.trips[dated.trip].pattern);
    let route = pattern.map(|pattern| &timetable.routes[timetable.patterns[pattern].route]);
    if route.is_some_and(|route| route.route_type == Route::BUS) {
        TOP_ROAD_SPEED_MPS
    } else {
        TOP_SPEED_MPS
    }
}
