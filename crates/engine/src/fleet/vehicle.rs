//! One vehicle: what a report, or the lack of one, does to it.

use std::sync::Arc;

use timepoint_timetable::{DAY_SECS, Route, Timetable, UnixTime};

use super::fixes::Fixes;
use super::forecast::Forecast;
use super::silence::{Intervals, Silence};
use crate::assignment::Work;
use crate::leadership::Leadership;
use crate::lifecycle::{RunEvent, RunId};
use crate::{Event, Fix, LiveRun, LiveTrip, LiveVehicle, Occupancy, Reason, Report, Snapshot};

/// About 145 km/h for a bus, and 360 km/h for whatever else there is.
const TOP_ROAD_SPEED_MPS: f64 = 40.0;
const TOP_SPEED_MPS: f64 = 100.0;
/// A vehicle is remembered overnight, so that it does not start a finished trip again.
const FORGOTTEN_SECS: i64 = DAY_SECS;

/// All of the engine but its vehicles.
#[derive(Debug)]
pub struct Context {
    pub snapshot: Snapshot,
    pub leadership: Leadership,
    pub events: Vec<Event>,
    pub fleet_intervals: Intervals,
    pub runs_made: u64,
}

impl Context {
    pub fn next_run_id(&mut self) -> RunId {
        self.runs_made += 1;
        RunId(self.runs_made)
    }
}

#[derive(Debug)]
pub struct Vehicle {
    pub id: Arc<str>,
    slot: usize,
    fixes: Fixes,
    intervals: Intervals,
    silence: Silence,
    is_live: bool,
    /// When anything at all last came from it. `None` once it is forgotten.
    last_heard: Option<UnixTime>,
    occupancy: Option<(Occupancy, UnixTime)>,
    work: Work,
    forecast: Forecast,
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
        if let Some(occupancy) = report.occupancy {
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
        let previous = self.fixes.newest;
        let seen = self.fixes.admit(fix, report.timestamp, now, self.top_speed_mps(timetable))?;
        if let Some(newest) = &self.fixes.newest {
            if let Some(previous) = &previous {
                self.intervals.note(previous, newest);
                context.fleet_intervals.note(previous, newest);
            }
            self.silence = self.intervals.silence_after(newest, &context.fleet_intervals);
        }
        self.is_live = true;

        let (reason, ended) = self.work.follow(&report.hints, &seen, timetable, context);
        let timestamp = seen.time.min(now);
        if let Some(run) = &ended {
            self.forecast.close(run, timestamp, timetable, context);
            self.occupancy = None;
        }
        self.forecast.renew(
            &self.work,
            seen.time,
            timestamp,
            self.silence.live_until,
            timetable,
            context,
        );

        // A fix that ends a run is that run's last, unless the vehicle itself has named a new one.
        let named = self.work.run.as_ref().filter(|run| !run.is_presumed);
        let run = named.or(ended.as_ref()).or(self.work.run.as_ref());
        Ok((reason, run.map(|run| run.live(&timetable.schedule(run.trip)))))
    }

    /// Lets silence take its course: out of the feeds, then out of its run, then forgotten.
    pub fn tick(&mut self, now: UnixTime, timetable: &Timetable, context: &mut Context) {
        let Silence { usual_secs, lost, expires, .. } = self.silence;
        if self.is_live && now > lost {
            self.is_live = false;
            self.forecast.withdraw(context);
            if let Some(run) = &mut self.work.run {
                run.fall_silent(
                    &timetable.schedule(run.trip),
                    usual_secs,
                    now,
                    &mut context.events,
                );
            }
        }
        if let Some(run) = self.work.run.as_mut().filter(|_| now > expires) {
            run.fire(RunEvent::TrackingExpired, now, &mut context.events);
        }
        if let Some(run) = self.work.take_ended() {
            self.forecast.close(&run, run.progress.advanced_at().min(now), timetable, context);
            self.occupancy = None;
        }
        self.last_heard = self.last_heard.filter(|&heard| now <= heard + FORGOTTEN_SECS);
        self.publish(timetable, context);
    }

    /// After this, [`Self::tick`] has something to do.
    pub fn deadline(&self) -> UnixTime {
        if self.is_live {
            self.silence.lost
        } else if self.work.run.is_some() {
            self.silence.expires
        } else {
            self.last_heard.map_or(UnixTime::NEVER, |heard| heard + FORGOTTEN_SECS)
        }
    }

    pub fn trips(&self) -> &[Arc<LiveTrip>] {
        self.forecast.trips()
    }

    fn live_run(&self, timetable: &Timetable) -> Option<LiveRun> {
        self.work.run.as_ref().map(|run| run.live(&timetable.schedule(run.trip)))
    }

    fn publish(&self, timetable: &Timetable, context: &mut Context) {
        let live = self.fixes.newest.filter(|_| self.is_live).map(|newest| LiveVehicle {
            id: self.id.clone(),
            fix: newest.fix,
            timestamp: newest.time.min(newest.received),
            live_until: self.silence.live_until,
            occupancy: self.occupancy.map(|(occupancy, _)| occupancy),
            run: self.live_run(timetable),
        });
        context.snapshot.set_vehicle(self.slot, live);
    }

    fn top_speed_mps(&self, timetable: &Timetable) -> f64 {
        let pattern = self.work.run.as_ref().map(|run| timetable.trips[run.trip.trip].pattern);
        let route = pattern.map(|pattern| &timetable.routes[timetable.patterns[pattern].route]);
        if route.is_some_and(|route| route.route_type == Route::BUS) {
            TOP_ROAD_SPEED_MPS
        } else {
            TOP_SPEED_MPS
        }
    }
}
