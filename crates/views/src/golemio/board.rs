//! `/v2/pid/departureboards`: which rows a board shows.

use foldhash::HashSet;
use timepoint_timetable::{Route, Schedule, StopIdx, Timetable};

use super::board_query::{BoardQuery, Filter, FilterKey, Skip};
use super::{ApiError, Reply, Request, Scene, board_reply};
use crate::departures::{Departure, departures, soonest};

/// A cancelled trip stays this long either side of its time, so that those waiting learn of it.
const LINGER_SECS: i64 = 180;
/// A duty's trip with no vehicle this long after its start is missing.
const OVERDUE_SECS: i64 = 120;
/// Further ahead than this, or after as long a break, its vehicle need not have set out yet.
const EXPECTED_SECS: i64 = 30 * 60;
const METRO_EXPECTED_SECS: i64 = 5 * 60;
const BREAK_SECS: i64 = 3600;

pub fn departure_board(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let query = BoardQuery::parse(request.query, scene)?;
    let order = |row: &Departure<'_>| {
        let times = if query.by_timetable { row.scheduled } else { row.predicted };
        (times.of(query.mode), row.schedule.dated, row.call)
    };
    let is_shown = |row: &Departure<'_>| !query.skips.iter().any(|&skip| skips(skip, row, scene));
    let last = query.total.min(query.offset + query.limit);
    let needed = if query.by_timetable || query.filter.is_some() { usize::MAX } else { last };
    let mut found = soonest(
        scene.snapshot,
        &query.stops,
        (&query.period, query.mode),
        scene.now,
        needed,
        is_shown,
    );
    found.extend(lingering(&query, scene).into_iter().filter(is_shown));
    let mut rows: Vec<&Departure<'_>> = found.iter().collect();
    rows.sort_by_key(|row| order(row));
    if let Some(filter) = query.filter {
        rows = first_of_each(rows, filter, scene.timetable());
    }
    rows.truncate(last);
    rows.drain(..query.offset.min(rows.len()));
    rows.sort_by_key(|row| order(row));
    board_reply::write(&query, &rows, scene)
}

pub fn board_stops(scene: Scene<'_>, request: Request<'_>) -> Result<Vec<StopIdx>, ApiError> {
    Ok(BoardQuery::parse(request.query, scene)?.stops)
}

/// Cancelled trips just outside the window. A board that allows for a walk does not look back.
fn lingering<'a>(query: &BoardQuery, scene: Scene<'a>) -> Vec<Departure<'a>> {
    if scene.snapshot.changes.is_empty() {
        return Vec::new();
    }
    let start = *query.period.start();
    let around = if start > query.from { start } else { query.from - LINGER_SECS }
        ..=query.from + LINGER_SECS;
    let mut rows = departures(scene.snapshot, &query.stops, &around, query.mode, scene.now);
    rows.retain(|row| row.is_cancelled && !query.period.contains(&row.predicted.of(query.mode)));
    rows
}

fn skips(skip: Skip, row: &Departure<'_>, scene: Scene<'_>) -> bool {
    match skip {
        Skip::Canceled => row.is_cancelled,
        Skip::AtStop => row.is_at_stop() || row.has_left(),
        Skip::Untracked => row.live.is_none_or(|trip| trip.next_call > row.schedule.last_call()),
        Skip::Missing => {
            row.live.is_none() && !row.is_cancelled && is_missing(&row.schedule, scene)
        }
    }
}

/// Whether the duty's vehicle should by now have been heard from, for this trip or the one before.
fn is_missing(trip: &Schedule<'_>, scene: Scene<'_>) -> bool {
    let (timetable, now) = (scene.timetable(), scene.now);
    let is_overdue = |trip: &Schedule<'_>| now - trip.departure(0) > OVERDUE_SECS;
    let before = |trip: &Schedule<'_>| {
        timetable.previous_in_duty(trip).filter(|it| trip.departure(0) - it.end() < BREAK_SECS)
    };
    let is_metro = timetable.route_of(trip.trip).route_type == Route::METRO;
    let is_expected =
        trip.departure(0) - now < if is_metro { METRO_EXPECTED_SECS } else { EXPECTED_SECS };
    let has_duty = trip.trip.block.is_some() || timetable.duty_of(trip.dated).is_some();
    let is_unheard = |previous: Schedule<'_>| {
        scene.snapshot.trip(previous.dated).is_none()
            && (is_overdue(&previous) || before(&previous).is_some())
    };
    has_duty && (is_overdue(trip) || is_expected && before(trip).is_some_and(is_unheard))
}

pub(super) fn first_of_each<'a, 'b>(
    rows: Vec<&'b Departure<'a>>,
    filter: Filter,
    timetable: &'a Timetable,
) -> Vec<&'b Departure<'a>> {
    let no_gap = filter.key == FilterKey::RouteHeadingNoGap;
    let (mut seen, mut closed) = (HashSet::default(), HashSet::default());
    let (mut kept, others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| {
        let place = (row.schedule.pattern.route, no_gap.then_some(row.stop));
        let heading = (filter.key != FilterKey::Route).then(|| row.headsign(timetable));
        let is_first = !closed.contains(&place) && seen.insert((place, heading));
        // A later row would suggest that nothing leaves before it.
        if no_gap && !is_first {
            closed.insert(place);
        }
        is_first
    });
    if filter.fills {
        kept.extend(others);
    }
    kept
}
