//! Whether a bus or tram takes a rider anywhere that staying aboard, or having got off sooner, would
//! not. Stops are compared by node, since the two sides of a street are one place.

use timepoint_timetable::{Call, NodeIdx, Stop, Timetable};

use super::Arrival;
use crate::departures::Departure;

pub fn leads_somewhere_new(
    row: &Departure<'_>,
    arrival: &Arrival<'_>,
    timetable: &Timetable,
) -> bool {
    let stop = |call: &Call| &timetable.stops[call.stop];
    let nodes = |calls: &[Call]| calls.iter().map(|call| stop(call).node).collect::<Vec<_>>();
    let own = &arrival.schedule.pattern.calls;
    let (here, came_from) =
        (stop(&own[arrival.call]), arrival.call.checked_sub(1).map(|call| stop(&own[call])));
    let theirs = &row.schedule.pattern.calls[row.call + 1..];
    let Some(next) = theirs.first().map(stop) else { return false };
    let (theirs, ours) = (nodes(theirs), nodes(&own[arrival.call + 1..]));

    if ends_here(&theirs, here.node)
        || came_from.is_some_and(|previous| is_same_stop(next, previous))
    {
        return false;
    }
    if only_follows(&theirs, &ours) {
        return false;
    }
    reaches_elsewhere(&theirs, &ours) || came_from.is_none_or(|previous| previous.node != next.node)
}

fn ends_here(theirs: &[NodeIdx], here: NodeIdx) -> bool {
    theirs.first() == Some(&here) && theirs.last() == Some(&here)
}

fn is_same_stop(a: &Stop, b: &Stop) -> bool {
    a.node == b.node && a.name == b.name
}

/// All its stops are the rider's own, in the same order.
fn only_follows(theirs: &[NodeIdx], ours: &[NodeIdx]) -> bool {
    let mut ours = ours.iter();
    theirs.iter().all(|node| ours.any(|own| own == node))
}

fn reaches_elsewhere(theirs: &[NodeIdx], ours: &[NodeIdx]) -> bool {
    theirs.iter().any(|node| !ours.contains(node))
}
