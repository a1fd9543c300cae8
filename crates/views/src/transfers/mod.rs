//! What a rider on an arriving vehicle can usefully change to.

mod direction;

use foldhash::HashMap;
use timepoint_engine::Snapshot;
use timepoint_timetable::{Route, Schedule, Stop, Timetable, UnixTime};

use crate::departures::{Departure, Mode, departures};

const WINDOW_SECS: i64 = 3600;
/// To cross a street, and to reach a platform.
const STREET_SECS: i64 = 60;
const TRUNK_SECS: i64 = 120;

/// The rider's trip at the place of the change.
pub struct Arrival<'a> {
    pub schedule: Schedule<'a>,
    pub call: usize,
    pub time: UnixTime,
}

pub struct Transfer<'a> {
    pub departure: Departure<'a>,
    pub is_guaranteed: bool,
}

/// In the order of a board: the metro first, by line, and then by time.
pub fn onward<'a>(
    arrival: &Arrival<'a>,
    snapshot: &'a Snapshot,
    now: UnixTime,
) -> impl Iterator<Item = Transfer<'a>> {
    let timetable = &*snapshot.timetable;
    let stop = &timetable.stops[arrival.schedule.pattern.calls[arrival.call].stop];
    let mut transfers = guaranteed(arrival, stop, snapshot, now);
    let period = arrival.time..=arrival.time + WINDOW_SECS;
    let others =
        departures(snapshot, &timetable.nodes[stop.node].stops, &period, Mode::Departures, now)
            .into_iter();
    let others = others
        .filter(|row| can_be_reached(row, arrival, timetable) && is_near(row, stop, timetable));
    transfers.extend(others.map(|departure| Transfer { departure, is_guaranteed: false }));
    transfers.retain(|Transfer { departure: row, .. }| {
        !row.is_cancelled && !is_own_line(row, arrival, timetable)
    });
    transfers.sort_by_key(|Transfer { departure: row, is_guaranteed }| {
        let metro_line = Some(row.route(timetable))
            .filter(|route| route.route_type == Route::METRO)
            .map(|route| &*route.name);
        let place = (row.schedule.trip.direction != Some(1), row.schedule.dated, !is_guaranteed);
        (metro_line.is_none(), metro_line, row.predicted.departure, place)
    });
    // The dearest rule comes last, is asked only as far as a board reads, and once for each pattern.
    let mut is_useful = HashMap::default();
    transfers.into_iter().filter(move |Transfer { departure: row, is_guaranteed }| {
        let ask = || direction::leads_somewhere_new(row, arrival, timetable);
        *is_guaranteed
            || row.route(timetable).is_trunk()
            || *is_useful.entry((row.schedule.trip.pattern, row.call)).or_insert_with(ask)
    })
}

/// These wait for the rider, so no rule about time, place or direction applies to them.
fn guaranteed<'a>(
    arrival: &Arrival<'a>,
    stop: &Stop,
    snapshot: &'a Snapshot,
    now: UnixTime,
) -> Vec<Transfer<'a>> {
    let timetable = &*snapshot.timetable;
    let kept = timetable.waiters(arrival.schedule.dated).filter_map(|(connection, waiter)| {
        let mut departure = Departure::of(waiter, connection.waiter_call, snapshot, now)?;
        let is_here = timetable.stops[departure.stop].node == stop.node;
        let waits =
            connection.waits_until(arrival.time, &departure.schedule) && !departure.has_left();
        departure.predicted.departure = departure.predicted.departure.max(arrival.time);
        (is_here && waits).then_some(Transfer { departure, is_guaranteed: true })
    });
    kept.collect()
}

fn can_be_reached(row: &Departure<'_>, arrival: &Arrival<'_>, timetable: &Timetable) -> bool {
    row.predicted.departure
        > arrival.time + if row.route(timetable).is_trunk() { TRUNK_SECS } else { STREET_SECS }
}

/// A street stop of another name is too far to count, though it is in the same node.
fn is_near(row: &Departure<'_>, stop: &Stop, timetable: &Timetable) -> bool {
    row.route(timetable).is_trunk() || timetable.stops[row.stop].name == stop.name
}

/// The rider's own trip, or the same line going back.
fn is_own_line(row: &Departure<'_>, arrival: &Arrival<'_>, timetable: &Timetable) -> bool {
    let (own, other) = (&timetable.routes[arrival.schedule.pattern.route], row.route(timetable));
    let directions = row.schedule.trip.direction.zip(arrival.schedule.trip.direction);
    let goes_back = directions.is_some_and(|(a, b)| a != b)
        && (&own.name, own.route_type) == (&other.name, other.route_type);
    row.schedule.dated == arrival.schedule.dated || goes_back
}
