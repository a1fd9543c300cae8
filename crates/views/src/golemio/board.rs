//! `/v2/pid/departureboards`: which rows a board shows.

use foldhash::HashSet;
use timepoint_engine::Snapshot;
use timepoint_timetable::{Timetable, UnixTime};

use super::board_query::{BoardQuery, Filter, FilterKey, Skip};
use super::{ApiError, board_reply};
use crate::departures::{Departure, departures};

/// A duty's trip with no vehicle this long after its start is missing.
const MISSING_SECS: i64 = 120;

/// The board for a query string, as JSON.
pub fn departure_board(
    snapshot: &Snapshot,
    query: &str,
    now: UnixTime,
) -> Result<Vec<u8>, ApiError> {
    let timetable = &*snapshot.timetable;
    let query = BoardQuery::parse(query, timetable, now)?;
    let order = |row: &Departure<'_>| {
        let times = if query.by_timetable { row.scheduled } else { row.predicted };
        (times.of(query.mode), row.schedule.dated, row.call)
    };
    let found = departures(snapshot, &query.stops, &query.period, query.mode, now);
    let is_shown = |row: &&Departure<'_>| !query.skips.iter().any(|&skip| skips(skip, row, now));
    let mut rows: Vec<&Departure<'_>> = found.iter().filter(is_shown).collect();
    rows.sort_by_key(|row| order(row));
    if let Some(filter) = query.filter {
        rows = first_of_each(rows, filter, timetable);
    }
    rows.truncate(query.total.min(query.offset + query.limit));
    rows.drain(..query.offset.min(rows.len()));
    rows.sort_by_key(|row| order(row));
    Ok(board_reply::write(&query, &rows, timetable, now))
}

fn skips(skip: Skip, row: &Departure<'_>, now: UnixTime) -> bool {
    match skip {
        // Only a dispatcher cancels a trip, and the engine takes no such command.
        Skip::Canceled => false,
        Skip::AtStop => row.is_at_stop() || row.has_left(),
        Skip::Untracked => row.live.is_none(),
        Skip::Missing => {
            row.live.is_none()
                && row.schedule.trip.block.is_some()
                && now - row.schedule.departure(0) > MISSING_SECS
        }
    }
}

fn first_of_each<'a, 'b>(
    rows: Vec<&'b Departure<'a>>,
    filter: Filter,
    timetable: &'a Timetable,
) -> Vec<&'b Departure<'a>> {
    let no_gap = filter.key == FilterKey::RouteHeadingNoGap;
    let (mut seen, mut closed) = (HashSet::default(), HashSet::default());
    let (mut kept, others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| {
        let place = (row.schedule.pattern.route, no_gap.then_some(row.stop_call().stop));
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
