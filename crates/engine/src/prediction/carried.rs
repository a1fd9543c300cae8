//! The timetable plus the delay: what is predicted before anything has been learned.

use timepoint_timetable::{Schedule, UnixTime};

use super::uncertainty;
use crate::tracking::Progress;
use crate::{LiveCall, StopVisit};

/// What boarding takes. Any more dwell in the timetable is slack, and marks a place to wait.
const BOARDING_SECS: i64 = 30;
/// An empty bus in town, measured along the straight line.
const DEADHEAD_MPS: f64 = 7.0;

/// The observed calls of the trip that a vehicle is on, then the predicted ones.
pub fn current_trip(schedule: &Schedule<'_>, progress: &Progress, now: UnixTime) -> Vec<LiveCall> {
    if !progress.has_departed() {
        return from_origin(schedule, now + deadhead_secs(progress.approach_m(schedule)), now);
    }
    let mut calls = Vec::with_capacity(schedule.times.len());
    calls.extend(progress.visits().iter().map(observed));
    let (mut next, mut delay_secs) = (progress.next_call(), progress.delay_secs());
    if let Some(arrival) = progress.arrived() {
        let departure = leaves(schedule, next, arrival).max(now);
        calls.push(predicted(arrival, departure, now));
        delay_secs = departure - schedule.departure(next);
        next += 1;
    }
    carry_delay(schedule, next, delay_secs, now, &mut calls);
    make_times_rise(&mut calls);
    calls
}

/// When a vehicle that ends `previous` at `free_at` is at the first stop of its next trip.
pub fn ready_for(schedule: &Schedule<'_>, previous: &Schedule<'_>, free_at: UnixTime) -> UnixTime {
    let gap_m = previous.pattern.last().position.distance_m(schedule.pattern.first().position);
    // A duty that runs to time is feasible, so the move takes no longer than the layover.
    let layover_secs = (schedule.departure(0) - previous.end()).max(0);
    schedule.arrival(0).max(free_at + deadhead_secs(gap_m).min(layover_secs))
}

/// A terminal waits for its time, so a layover absorbs delay and a trip never starts early.
pub fn from_origin(schedule: &Schedule<'_>, ready: UnixTime, now: UnixTime) -> Vec<LiveCall> {
    let departure = schedule.departure(0).max(ready);
    let mut calls = Vec::with_capacity(schedule.times.len());
    calls.push(predicted(schedule.arrival(0).max(ready), departure, now));
    carry_delay(schedule, 1, departure - schedule.departure(0), now, &mut calls);
    make_times_rise(&mut calls);
    calls
}

pub fn carry_delay(
    schedule: &Schedule<'_>,
    from: usize,
    mut delay_secs: i64,
    now: UnixTime,
    calls: &mut Vec<LiveCall>,
) {
    for call in from..schedule.times.len() {
        let arrival = schedule.arrival(call) + delay_secs;
        let departure = leaves(schedule, call, arrival);
        delay_secs = departure - schedule.departure(call);
        calls.push(predicted(arrival.max(now), departure.max(now), now));
    }
}

/// A long dwell absorbs lateness and holds an early vehicle. A short one is simply taken.
pub fn leaves(schedule: &Schedule<'_>, call: usize, arrival: UnixTime) -> UnixTime {
    if has_slack(schedule, call) {
        schedule.departure(call).max(arrival + BOARDING_SECS)
    } else {
        arrival + (schedule.departure(call) - schedule.arrival(call))
    }
}

pub fn has_slack(schedule: &Schedule<'_>, call: usize) -> bool {
    schedule.departure(call) - schedule.arrival(call) > BOARDING_SECS
}

/// The timetable's time on the way to a call.
pub fn running_secs(schedule: &Schedule<'_>, call: usize) -> f32 {
    (schedule.arrival(call) - schedule.departure(call - 1)) as f32
}

/// Stops that share a minute in the timetable are still reached one after another.
pub fn make_times_rise(calls: &mut [LiveCall]) {
    for next in 1..calls.len() {
        let earliest = calls[next - 1].departure + 1;
        let call = &mut calls[next];
        call.arrival = call.arrival.max(earliest);
        call.departure = call.departure.max(call.arrival);
    }
}

fn deadhead_secs(distance_m: f64) -> i64 {
    (distance_m / DEADHEAD_MPS) as i64
}

fn observed(visit: &StopVisit) -> LiveCall {
    let StopVisit { arrival, departure, skipped, .. } = *visit;
    LiveCall { arrival, departure, uncertainty_secs: 0, skipped }
}

pub fn predicted(arrival: UnixTime, departure: UnixTime, now: UnixTime) -> LiveCall {
    let uncertainty_secs = uncertainty::rule_of_thumb((departure - now).max(0) as u32);
    LiveCall { arrival, departure, uncertainty_secs, skipped: false }
}
