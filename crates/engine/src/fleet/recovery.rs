//! One vehicle, brought back from the record: its run resumes at the last stop that it visited, and
//! follows the fixes since.

use timepoint_timetable::{Schedule, Timetable, UnixTime};

use super::vehicle::top_speed_mps;
use super::{Context, Vehicle};
use crate::StopVisit;
use crate::lifecycle::{Run, RunState};
use crate::recollection::{RecalledReport, RecalledRun, RecalledVehicle, RecalledVisit};
use crate::tracking::Progress;

impl Vehicle {
    pub fn recollect(
        &mut self,
        recalled: &RecalledVehicle,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) {
        let mut live = None;
        for past in &recalled.runs {
            if !past.state.is_final() {
                live = Some(self.resume(past, now, timetable));
                continue;
            }
            self.work.note_finished(past.trip);
            if !past.visits.is_empty() {
                let mut run = self.resume(past, now, timetable);
                run.progress.finish(&timetable.schedule(run.trip));
                self.forecast.close(&run, run.progress.advanced_at().min(now), timetable, context);
            }
        }
        let mut live = live.map(|run| (timetable.schedule(run.trip), run));
        if let Some((_, run)) = &live {
            let since = run.since.max(run.progress.advanced_at());
            self.silence = self.intervals.silence_after(since, since, &context.fleet_intervals);
        }

        let top_speed_mps = top_speed_mps(live.as_ref().map(|(_, run)| run.trip), timetable);
        let (mut hints, mut newest, mut has_followed) = (Vec::new(), None, false);
        for RecalledReport { report, received, run: of_run, occupancy } in &recalled.reports {
            // The clock may have been set back meanwhile.
            let received = now.min(*received);
            let is_current = of_run.is_none() || *of_run == live.as_ref().map(|(_, run)| run.id);
            self.occupancy =
                occupancy.filter(|_| is_current).map(|occupancy| (occupancy, received));
            let Some(fix) = report.fix else { continue };
            let Ok(seen) = self.admit(fix, report.timestamp, received, top_speed_mps, context)
            else {
                continue;
            };
            newest = Some(seen);
            if report.hints.trip_id.is_some() {
                hints.truncate(usize::from(is_current));
                hints.push(&report.hints);
            }
            if let Some((schedule, run)) = live.as_mut().filter(|(_, run)| *of_run == Some(run.id))
            {
                has_followed = true;
                if run.progress.visits().last().is_none_or(|visit| seen.time >= visit.departure) {
                    run.progress.observe(schedule, &seen);
                }
            }
        }
        // The fix that starts the next trip of a duty is on record as the last of the trip before.
        if let Some(((schedule, run), seen)) = live.as_mut().zip(newest).filter(|_| !has_followed)
            && !run.has_driver()
        {
            run.progress.observe(schedule, &seen);
        }
        self.is_live &= live.as_ref().is_none_or(|(_, run)| run.state != RunState::NoSignal);
        self.last_heard = Some(now);
        self.work.resume(live.map(|(_, run)| run), &hints, newest.as_ref(), timetable, context);
        self.predict(timetable, context);
        self.publish(timetable, context);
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

/// The latest visits that are to consecutive calls of this trip, whose stops may have changed.
fn place_visits(
    visits: &[RecalledVisit],
    schedule: &Schedule<'_>,
    timetable: &Timetable,
) -> Vec<StopVisit> {
    let calls = &schedule.pattern.calls;
    let back_from = |last: usize| {
        let pairs = (0..=last).rev().zip(visits.iter().rev());
        pairs.take_while(|(call, visit)| timetable.stops[calls[*call].stop].id == visit.stop_id)
    };
    // A loop calls at a stop twice. The visits before tell which, and failing that the sequence.
    let sequence = visits.last().map_or(0, |visit| visit.stop_sequence);
    let fit = |&last: &usize| (back_from(last).count(), calls[last].stop_sequence == sequence);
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
