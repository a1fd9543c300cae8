//! What becomes of the stop visits of a guess that proves wrong.

use timepoint_timetable::{Schedule, Timetable};

use super::SAME_TERMINAL_M;
use super::guess::SETTLED_M;
use crate::lifecycle::{Run, RunState};
use crate::{Event, EventKind, StopVisit};

/// `ended` has just given way, to `heir` if the vehicle has another run. If it was a guess, and the
/// heir's trip came the same way, its visits were that trip's. Failing that, they stand only if
/// the vehicle followed the route too far for chance.
pub fn correct(
    ended: &Run,
    heir: Option<&mut Run>,
    timetable: &Timetable,
    events: &mut Vec<Event>,
) {
    let is_continued = heir.as_ref().is_some_and(|heir| heir.trip == ended.trip);
    let Some(first) = ended.progress.visits().first().filter(|_| ended.is_presumed) else { return };
    let guessed = timetable.schedule(ended.trip);
    let followed_m = ended.progress.along_m() - guessed.pattern.calls[first.call].along_m;
    let is_completed = ended.state == RunState::Completed;
    let is_explained = heir.filter(|_| !is_continued).is_some_and(|heir| {
        let schedule = timetable.schedule(heir.trip);
        if !heir.progress.has_departed() {
            // A driver who signs on has not been placed yet, and may be anywhere on the trip.
            let calls = schedule.pattern.calls.len();
            return heir.has_driver()
                && !is_completed
                && shared_visits(ended, &guessed, &schedule, calls).is_some();
        }
        let behind_m = heir.progress.along_m() - schedule.pattern.first().along_m;
        let visits = shared_visits(ended, &guessed, &schedule, heir.progress.first_call());
        let Some(visits) = visits.filter(|_| behind_m + SAME_TERMINAL_M >= followed_m) else {
            return false;
        };
        heir.progress.inherit(visits);
        heir.tell_news(events);
        true
    });
    if is_explained || !is_continued && !is_completed && followed_m < SETTLED_M {
        // Whoever keeps the record may close a run's at its end, so this has to come before.
        let is_end =
            |it: &Event| it.run == ended.id && matches!(it.kind, EventKind::Transition(..));
        let end = events.iter().rposition(is_end).unwrap_or(events.len());
        events.insert(end, ended.event(EventKind::Rewound { kept: 0 }));
    }
}

/// The visits that are also to the other trip's first calls, in its order and by its numbers.
/// Of several visits, one in common is no sign: a vehicle may have turned back there.
fn shared_visits(
    ended: &Run,
    guessed: &Schedule<'_>,
    other: &Schedule<'_>,
    mut calls: usize,
) -> Option<Vec<StopVisit>> {
    let visits = ended.progress.visits();
    let shared = visits.iter().rev().filter_map(|visit| {
        let stop = guessed.pattern.calls[visit.call].stop;
        calls = other.pattern.calls[..calls].iter().rposition(|call| call.stop == stop)?;
        Some(StopVisit { call: calls, ..*visit })
    });
    let mut shared: Vec<_> = shared.collect();
    shared.reverse();
    (shared.len() >= visits.len().min(2)).then_some(shared)
}
