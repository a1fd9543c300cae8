//! What becomes of the stop visits of a guess that proves wrong.

use timepoint_timetable::{Schedule, Timetable};

use super::SAME_TERMINAL_M;
use super::guess::SETTLED_M;
use crate::lifecycle::{Run, RunState};
use crate::{Event, EventKind, StopVisit, Whereabouts};

/// A vehicle that got further this lately has neither broken down nor turned back.
const MOVING_SECS: i64 = 60;
/// The search finds the right trip within this of dropping the wrong one. Later it is another journey.
const REFOUND_SECS: i64 = 10 * 60;

/// `ended` has just given way, to `heir` if the vehicle has another run. A guess loses its visits,
/// unless it went on too long for chance and nothing shows them to be another trip's.
/// Returns whether it lost them.
pub fn correct(
    ended: &Run,
    heir: Option<&mut Run>,
    timetable: &Timetable,
    events: &mut Vec<Event>,
) -> bool {
    let is_continued = heir.as_ref().is_some_and(|heir| heir.trip == ended.trip);
    if !ended.is_presumed || is_continued || ended.progress.visits().is_empty() {
        return false;
    }
    let (guessed, is_cut_short) =
        (timetable.schedule(ended.trip), ended.state != RunState::Completed);
    let is_another_trips = match heir {
        // A driver who signs on has not been placed yet, and may be anywhere on the trip.
        Some(heir) if heir.has_driver() => {
            let own = timetable.schedule(heir.trip);
            is_cut_short && shared_visits(ended, &guessed, &own, own.pattern.calls.len()).is_some()
        }
        Some(heir) => hand_on(ended, heir, timetable, events),
        // It is still driving that way, so what was wrong is the trip.
        None => {
            is_cut_short
                && ended.progress.whereabouts() == Whereabouts::OnRoute
                && ended.since - ended.progress.advanced_at() <= MOVING_SECS
        }
    };
    let is_wrong = is_another_trips || is_cut_short && followed_m(ended, &guessed) < SETTLED_M;
    if is_wrong {
        // Whoever keeps the record may close a run's at its end, so this has to come before.
        let is_end =
            |it: &Event| it.run == ended.id && matches!(it.kind, EventKind::Transition(..));
        let end = events.iter().rposition(is_end).unwrap_or(events.len());
        events.insert(end, ended.event(EventKind::Rewound { kept: 0 }));
    }
    is_wrong
}

/// Gives a guess's visits to the vehicle's new run, if that trip came the same way.
pub fn hand_on(
    ended: &Run,
    heir: &mut Run,
    timetable: &Timetable,
    events: &mut Vec<Event>,
) -> bool {
    let (guessed, own) = (timetable.schedule(ended.trip), timetable.schedule(heir.trip));
    let behind_m = heir.progress.along_m() - own.pattern.first().along_m;
    let is_same_journey = heir.progress.has_departed()
        && heir.since - ended.since <= REFOUND_SECS
        && behind_m + SAME_TERMINAL_M >= followed_m(ended, &guessed);
    let visits = shared_visits(ended, &guessed, &own, heir.progress.first_call());
    let Some(visits) = visits.filter(|_| is_same_journey) else { return false };
    heir.progress.inherit(visits);
    heir.tell_news(events);
    true
}

fn followed_m(run: &Run, schedule: &Schedule<'_>) -> f64 {
    run.progress.along_m() - schedule.pattern.calls[run.progress.first_call()].along_m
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
