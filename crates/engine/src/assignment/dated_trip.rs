//! From a trip id to a dated trip: which service day, and for a frequency trip, which start.

use timepoint_timetable::{DatedTrip, Schedule, ServiceTime, Timetable, TripIdx, UnixTime};

use super::numbers;
use crate::tracking::{Observation, is_at_origin, likeliest_pass};
use crate::{Hints, Reason};

/// A vehicle may sign on this long before a trip, or still be on it this long after its end.
pub const NEAR_SECS: i64 = 3 * 3600;
/// A hint that gives the date is believed for longer: half a day, when the next one is nearer.
const NEAR_IF_DATED_SECS: i64 = 12 * 3600;
/// A vehicle this near the end of a frequency trip is finishing a lap, not starting one.
const ENDING_M: f64 = 200.0;
/// No more vehicles than this set out on a line at one moment. Any more share a lap.
const LAPS_AT_ONCE: i32 = 120;

/// What must be known of other runs to give a frequency trip a start of its own.
pub struct Taken<'a> {
    /// Trips that this vehicle has completed.
    pub finished: &'a [DatedTrip],
    pub is_claimed: &'a dyn Fn(DatedTrip) -> bool,
}

pub fn resolve(
    hints: &Hints,
    seen: &Observation,
    timetable: &Timetable,
    taken: &Taken<'_>,
) -> Result<DatedTrip, Reason> {
    let trip = if let Some(id) = &hints.trip_id {
        timetable.trip_named(id, seen.time, NEAR_SECS).ok_or(Reason::UnknownTrip)?
    } else {
        let numbered = numbers::resolve(hints, seen, timetable, taken.finished)?;
        // A frequency trip's number does not say which of its starts is meant.
        if timetable.trips[numbered.trip].frequencies.is_empty() {
            return Ok(numbered);
        }
        numbered.trip
    };
    let on_days = |start| on_days(trip, start, seen.time, timetable);
    if timetable.trips[trip].frequencies.is_empty() {
        let dated = nearest(on_days(timetable.trips[trip].start), hints, seen.time)
            .ok_or(Reason::TripNotRunning)?;
        return if taken.finished.contains(&dated) { Err(Reason::TripFinished) } else { Ok(dated) };
    }
    let row = &timetable.trips[trip];
    let announced = hints.start_time.filter(|&start| row.may_start_at(start));
    let announced = announced.and_then(|start| nearest(on_days(start), hints, seen.time));
    match announced.filter(|dated| !taken.finished.contains(dated)) {
        Some(dated) => Ok(dated),
        None => start_from_position(trip, seen, timetable, taken),
    }
}

/// The trip at one start time, on each day around `now` that it runs.
fn on_days(
    trip: TripIdx,
    start: ServiceTime,
    now: UnixTime,
    timetable: &Timetable,
) -> impl Iterator<Item = Schedule<'_>> {
    let days = timetable.days_during(&(now - NEAR_IF_DATED_SECS..=now + NEAR_IF_DATED_SECS));
    let days = days.filter(move |&(date, _)| timetable.runs_on(trip, date));
    days.map(move |(date, _)| timetable.schedule(DatedTrip { date, start, trip }))
}

/// Feeds often give a night trip the calendar date, so a date that cannot be right is set aside.
fn nearest<'a>(
    days: impl Iterator<Item = Schedule<'a>>,
    hints: &Hints,
    now: UnixTime,
) -> Option<DatedTrip> {
    let ranked = days.filter_map(|schedule| {
        let away_secs = schedule.away_secs(now);
        let is_named = hints.start_date == Some(schedule.dated.date);
        let limit_secs = if is_named { NEAR_IF_DATED_SECS } else { NEAR_SECS };
        (away_secs <= limit_secs).then_some((!is_named, away_secs, schedule.dated))
    });
    ranked.min().map(|(.., dated)| dated)
}

/// With only a headway, the start is a name for the lap, and two laps must not share one.
pub fn free_lap(from: DatedTrip, is_taken: impl Fn(DatedTrip) -> bool) -> DatedTrip {
    let mut lap = DatedTrip { start: from.start.max(ServiceTime(0)), ..from };
    let last = ServiceTime(lap.start.0 + LAPS_AT_ONCE);
    while lap.start < last && is_taken(lap) {
        lap.start.0 += 1;
    }
    lap
}

/// Works back from where the vehicle is to when it started, or is about to.
fn start_from_position(
    trip: TripIdx,
    seen: &Observation,
    timetable: &Timetable,
    taken: &Taken<'_>,
) -> Result<DatedTrip, Reason> {
    let row = &timetable.trips[trip];
    let pattern = &timetable.patterns[row.pattern];
    let is_waiting = is_at_origin(pattern, seen.position);
    let along_m = if is_waiting {
        pattern.first().along_m
    } else {
        let is_ending = |along_m: &f64| pattern.last().along_m - along_m < ENDING_M;
        likeliest_pass(pattern, seen)
            .filter(|along_m| !is_ending(along_m))
            .ok_or(Reason::NotOnTrip)?
    };
    let days = timetable.days_during(&(seen.time - NEAR_SECS..=seen.time + NEAR_SECS));
    let starts = days.filter(|&(date, _)| timetable.runs_on(trip, date)).flat_map(|(date, _)| {
        let midnight = timetable.schedule(DatedTrip { date, start: ServiceTime(0), trip });
        let implied_secs = seen.time - midnight.due_at(along_m);
        row.starts()
            .map(move |start| (DatedTrip { date, start, trip }, implied_secs - start.secs()))
    });
    // A waiting vehicle is more likely to be early for a start, and a moving one late.
    let misfit =
        |delay_secs: i64| delay_secs.abs() * if (delay_secs > 0) == is_waiting { 2 } else { 1 };
    let (planned, delay_secs) = starts
        .filter(|(dated, delay_secs)| {
            delay_secs.abs() <= NEAR_SECS && !taken.finished.contains(dated)
        })
        .min_by_key(|&(_, delay_secs)| misfit(delay_secs))
        .ok_or(Reason::TripNotRunning)?;
    if !row.keeps_headway() {
        return Ok(planned);
    }
    let lap = DatedTrip { start: ServiceTime(planned.start.0 + delay_secs as i32), ..planned };
    Ok(free_lap(lap, |lap| (taken.is_claimed)(lap) || taken.finished.contains(&lap)))
}
