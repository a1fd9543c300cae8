//! One vehicle, brought back from the record: its run resumes at the last stop that it visited, and
//! follows the fixes since.

use timepoint_timetable::{Schedule, Timetable, UnixTime};

use super::vehicle::top_speed_mps;
use super::{Context, Vehicle};
use crate::lifecycle::{Actor, Run, RunState};
use crate::recollection::{RecalledReport, RecalledRun, RecalledVehicle, RecalledVisit};
use crate::tracking::{Observation, Progress};
use crate::{Hints, StopVisit};

impl Vehicle {
    pub fn recollect(
        &mut self,
        recalled: &RecalledVehicle,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) {
        for ended in recalled.runs.iter().filter(|past| past.state.is_final()) {
            self.recall_ended(ended, now, timetable, context);
        }
        let past = recalled.runs.iter().find(|past| !past.state.is_final());
        let mut run = past.map(|past| self.resume(past, now, timetable));
        if let Some(run) = &run {
            let since = run.since.max(run.progress.advanced_at());
            self.silence = self.intervals.silence_after(since, since, &context.fleet_intervals);
        }
        let fixes = self.recall_reports(recalled, run.as_ref(), now, timetable, context);
        let newest = fixes.last().map(|(_, seen)| seen);

        if let Some((run, past)) = run.as_mut().zip(past) {
            let schedule = timetable.schedule(run.trip);
            let mut own = fixes_of(past, &fixes, recalled, timetable);
            own.retain(|seen| {
                past.visits.last().is_none_or(|visit| seen.time >= visit.departure)
                    && !run.is_later_than(seen)
            });
            for seen in own {
                run.progress.observe(&schedule, seen);
            }
            self.is_live &= run.state != RunState::NoSignal;
        } else if let Some(last) = recalled
            .runs
            .last()
            .filter(|last| last.actor == Actor::System && last.state != RunState::Completed)
        {
            // A run that the system ended while its vehicle was still being heard was going nowhere.
            let then = fixes.iter().find(|(report, _)| report.received >= last.since);
            self.work.given_up = (then.map(|(_, seen)| seen).or(newest))
                .filter(|_| self.silence.lost >= last.since)
                .map(|seen| (last.trip, seen.position));
            if let Some(operator_id) = &last.operator_id {
                context.note_lapsed(&self.id, operator_id, last.since);
            }
        }
        self.last_heard = Some(now);
        self.recall_guessing(recalled, timetable);
        let hints = hints_in_force(&fixes, recalled, run.as_ref());
        self.work.resume(run, &hints, newest, timetable, context);
        self.predict(timetable, context);
        self.forecast.predictor.resume();
        self.publish(timetable, context);
        if recalled.reports.iter().any(|past| past.received > now) {
            self.set_back(now, timetable, context);
        }
    }

    fn recall_guessing(&mut self, recalled: &RecalledVehicle, timetable: &Timetable) {
        for past in &recalled.reports {
            self.work.guesser.scope.take(&past.report.hints, timetable);
        }
        match &recalled.runs[..] {
            [.., last] if last.state.is_final() => {
                if last.actor != Actor::System || last.operator_id.is_some() {
                    self.work.guesser.stand_down();
                }
            }
            // If its hint still names a trip whose run was cut short for this one, it was set aside.
            runs => {
                let hinted =
                    recalled.reports.iter().rev().find_map(|it| it.report.hints.trip_id.as_ref());
                let mut cut_short = runs
                    .iter()
                    .filter(|run| run.state.is_final() && run.state != RunState::Completed);
                let named =
                    cut_short.rfind(|run| Some(&timetable.trips[run.trip.trip].id) == hinted);
                self.work.set_aside = named.map(|run| run.trip);
            }
        }
    }

    fn recall_ended(
        &mut self,
        past: &RecalledRun,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) {
        let mut run = self.resume(past, now, timetable);
        if past.state == RunState::Completed || past.actor != Actor::System && run.uses_up_trip() {
            self.work.note_finished(past.trip);
        }
        if past.state == RunState::Completed {
            context.stakes.note_worked(past.trip);
        }
        if !past.visits.is_empty() {
            run.progress.finish(&timetable.schedule(run.trip));
            self.forecast.close(&run, run.progress.advanced_at().min(now), timetable, context);
        }
    }

    /// Returns the fixes that are believed.
    fn recall_reports<'a>(
        &mut self,
        recalled: &'a RecalledVehicle,
        run: Option<&Run>,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Vec<(&'a RecalledReport, Observation)> {
        let mut previous_run = None;
        let believed = recalled.reports.iter().filter_map(|past| {
            // A fix was judged by the run that the vehicle had before it.
            let had_run = std::mem::replace(&mut previous_run, past.run) == past.run;
            let held = recalled.runs.iter().rfind(|run| had_run && Some(run.id) == past.run);
            let top_speed_mps = top_speed_mps(held.map(|run| run.trip), timetable);
            // The clock may have been set back meanwhile.
            let received = past.received.min(now);
            self.occupancy = past
                .occupancy
                .filter(|_| is_current(past, run))
                .map(|occupancy| (occupancy, received));
            Some((
                past,
                self.admit(
                    past.report.fix?,
                    past.report.timestamp,
                    received,
                    top_speed_mps,
                    context,
                )
                .ok()?,
            ))
        });
        believed.collect()
    }

    fn resume(&self, past: &RecalledRun, now: UnixTime, timetable: &Timetable) -> Run {
        let (schedule, since) = (timetable.schedule(past.trip), past.since.min(now));
        let visits = place_visits(&past.visits, &schedule, timetable);
        Run {
            id: past.id,
            vehicle_id: self.id.clone(),
            operator_id: past.operator_id.clone(),
            trip: past.trip,
            due_out: schedule.departure(0),
            state: past.state,
            since,
            is_presumed: false,
            progress: Progress::resumed(
                &schedule,
                &visits,
                past.visits.len() - visits.len(),
                since,
            ),
        }
    }
}

/// The fixes that a run has followed. The one that starts the next trip of a duty is on record as the
/// last of the trip before, and so are all that named it while that trip was being finished.
fn fixes_of<'a>(
    run: &RecalledRun,
    fixes: &'a [(&RecalledReport, Observation)],
    recalled: &RecalledVehicle,
    timetable: &Timetable,
) -> Vec<&'a Observation> {
    let is_own = |report: &RecalledReport| report.run == Some(run.id);
    let first = fixes.iter().position(|(report, _)| is_own(report));
    let before = &fixes[..first.unwrap_or(fixes.len())];
    let named_it = |report: &RecalledReport| {
        let was_on = recalled.runs.iter().rfind(|other| Some(other.id) == report.run);
        report.report.hints.trip_id.as_ref() == Some(&timetable.trips[run.trip.trip].id)
            && was_on.is_some_and(|other| other.trip.trip != run.trip.trip)
    };
    let named = before.iter().rev().take_while(|(report, _)| named_it(report)).count();
    let began_it = before
        .last()
        .is_some_and(|(report, _)| first.is_none() || report.received == run.requested);
    let shared = if run.operator_id.is_none() && began_it { named.max(1) } else { 0 };
    let own = fixes.iter().filter(|(report, _)| is_own(report));
    before[before.len() - shared..].iter().chain(own).map(|(_, seen)| seen).collect()
}

fn is_current(report: &RecalledReport, run: Option<&Run>) -> bool {
    report.run.is_none() || report.run == run.map(|run| run.id)
}

/// The hints that the run began with, and the latest. Those sent on a driver's run never counted.
fn hints_in_force<'a>(
    fixes: &[(&'a RecalledReport, Observation)],
    recalled: &RecalledVehicle,
    run: Option<&Run>,
) -> Vec<&'a Hints> {
    let mut hints = Vec::new();
    for &(past, _) in fixes {
        if recalled.runs.iter().any(|it| it.operator_id.is_some() && Some(it.id) == past.run) {
            hints.clear();
        } else if past.report.hints.name_work() || past.report.hints.trip_ended {
            hints.truncate(usize::from(is_current(past, run)));
            hints.push(&past.report.hints);
        }
    }
    hints
}

/// The latest visits that are to consecutive calls of this trip, whose stops may have changed.
fn place_visits(
    visits: &[RecalledVisit],
    schedule: &Schedule<'_>,
    timetable: &Timetable,
) -> Vec<StopVisit> {
    let calls = &schedule.pattern.calls;
    let is_at =
        |call: usize, visit: &RecalledVisit| timetable.stops[calls[call].stop].id == visit.stop_id;
    let Some(latest) =
        visits.iter().rposition(|visit| (0..calls.len()).any(|call| is_at(call, visit)))
    else {
        return Vec::new();
    };
    let back_from = |last: usize| {
        (0..=last)
            .rev()
            .zip(visits[..=latest].iter().rev())
            .take_while(|&(call, visit)| is_at(call, visit))
    };
    // A loop calls at a stop twice. The visits before tell which, and failing that the sequence.
    let fit = |&last: &usize| {
        (back_from(last).count(), calls[last].stop_sequence == visits[latest].stop_sequence)
    };
    let placed = (0..calls.len()).rev().max_by_key(fit).into_iter().flat_map(back_from);
    let mut placed: Vec<_> = placed
        .map(|(call, &RecalledVisit { arrival, departure, skipped, .. })| StopVisit {
            call,
            arrival,
            departure,
            skipped,
        })
        .collect();
    placed.reverse();
    placed
}
