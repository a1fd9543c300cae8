//! From a crew's numbers to a dated trip. A run number means a day's trips, and a train number the
//! parts of a train, so the vehicle's time and place choose among them.

use timepoint_timetable::{DatedTrip, Schedule, Timetable};

use super::dated_trip::NEAR_SECS;
use crate::tracking::{Observation, Progress, Whereabouts};
use crate::{Hints, Reason};

pub fn resolve(
    hints: &Hints,
    seen: &Observation,
    timetable: &Timetable,
    finished: &[DatedTrip],
) -> Result<DatedTrip, Reason> {
    let mut trips = named(hints, seen, timetable)?;
    if let Some(time) = hints.scheduled_time {
        // At a terminal with no layover two trips have that time, and the vehicle is on the later.
        let nearest = trips
            .iter()
            .rev()
            .min_by_key(|trip| trip.away_secs(time).max(0))
            .map(|trip| trip.dated);
        return nearest.filter(|trip| !finished.contains(trip)).ok_or(Reason::TripFinished);
    }
    let done = trips.iter().rposition(|trip| finished.contains(&trip.dated));
    trips.drain(..done.map_or(0, |done| done + 1));
    // A vehicle that has finished one of them goes on to the next, however late it is.
    let candidates = if done.is_some() { &trips[..trips.len().min(1)] } else { &trips[..] };
    let near = candidates.iter().filter(|trip| trip.away_secs(seen.time) <= NEAR_SECS);
    near.min_by_key(|trip| misfit(trip, seen)).map(|trip| trip.dated).ok_or(Reason::TripFinished)
}

/// Whether a run on this trip agrees with the numbers, as far as they go.
pub fn allow(hints: &Hints, trip: DatedTrip, seen: &Observation, timetable: &Timetable) -> bool {
    let is_it = |it: &Schedule<'_>| {
        let start = if it.trip.frequencies.is_empty() { it.dated.start } else { trip.start };
        DatedTrip { start, ..it.dated } == trip
    };
    hints.trip_id.is_none()
        && hints.scheduled_time.is_none()
        && named(hints, seen, timetable).is_ok_and(|trips| trips.iter().any(is_it))
}

/// A trip number says more than a run number, so it is tried first.
fn named<'a>(
    hints: &Hints,
    seen: &Observation,
    timetable: &'a Timetable,
) -> Result<Vec<Schedule<'a>>, Reason> {
    let by_trip = hints.trip_number.map(|number| {
        timetable.nearest_day(seen.time, NEAR_SECS, |date| {
            timetable.numbered_trips(hints.line.as_deref(), number, date)
        })
    });
    let by_run =
        || {
            let (route_id, number) = hints.route_id.as_deref().zip(hints.run_number)?;
            Some(timetable.nearest_day(seen.time, NEAR_SECS, |date| {
                timetable.run_trips(route_id, number, date)
            }))
        };
    let found =
        by_trip.filter(|trips| !trips.is_empty()).or_else(by_run).filter(|trips| !trips.is_empty());
    found.ok_or(if hints.name_work() { Reason::UnknownTrip } else { Reason::TripUnclear })
}

/// A trip whose path the vehicle is on comes before any other, and then the one it is most on time for.
fn misfit(trip: &Schedule<'_>, seen: &Observation) -> (bool, i64) {
    let progress = Progress::new(trip, seen);
    let waiting_secs = (trip.departure(0) - seen.time).max(0) * i64::from(!progress.has_departed());
    // Waiting for a departure is more usual than being as late for one.
    (
        progress.whereabouts() == Whereabouts::Approaching || progress.has_finished(),
        progress.delay_secs().abs() + waiting_secs / 2,
    )
}
