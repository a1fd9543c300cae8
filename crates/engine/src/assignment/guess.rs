//! When the search is sure enough to make a run, to change one or to end one.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, Schedule, ServiceTime, Timetable};

use super::dated_trip::free_lap;
use super::search::{Clues, Scope, Search, Theory, subject};
use crate::Reason;
use crate::fleet::Context;
use crate::lifecycle::{Run, RunState};
use crate::tracking::{Observation, Progress, Whereabouts};

/// The chances at which it is clear that a vehicle is in service, and on which trip.
const IN_SERVICE: f64 = 0.8;
const CLEAR: f64 = 0.7;
/// A run changes only for a trip this many times as likely, so that it does not flip to and fro.
const BETTER: f64 = 2.0;
/// Below this chance a guess is withdrawn, even with nothing to put in its place.
const MISTAKEN: f64 = 0.1;
/// Following a path for less than this may be chance.
const FOLLOWED_M: f64 = 150.0;
/// This far along a route settles that the vehicle is on it, whatever it says and whichever its trip.
pub(super) const SETTLED_M: f64 = 3000.0;
/// With less than this left, a trip is of no use to riders.
const ALL_BUT_OVER_M: f64 = 300.0;
/// A vehicle that is coming for a trip is no later for it than this, as a rule.
const OVERDUE_SECS: i64 = 10 * 60;

#[derive(Debug, Default)]
pub struct Guesser {
    vehicle_id: Arc<str>,
    pub scope: Scope,
    /// Absent while the vehicle follows a trip that somebody has named.
    search: Option<Search>,
    /// A person has ended its run, and it may well drive home along the route.
    is_stood_down: bool,
    /// The chance that it is on any trip.
    in_service: f64,
}

pub enum Verdict {
    Take(DatedTrip, Box<Progress>, Reason),
    Leave,
}

impl Guesser {
    pub fn new(vehicle_id: Arc<str>) -> Self {
        Self { vehicle_id, ..Self::default() }
    }

    /// Takes a fix. Returns what should become of the vehicle's run, if anything.
    pub fn weigh(
        &mut self,
        run: Option<&Run>,
        finished: &[DatedTrip],
        seen: &Observation,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Option<Verdict> {
        let (vehicle_id, named) = (&self.vehicle_id, run.filter(|run| !run.is_presumed));
        if let Some(named) = named.filter(|run| !is_astray(run)) {
            if self.search.take().is_some() {
                context.stakes.name(vehicle_id, named.trip);
            }
            return None;
        }
        if run.is_some_and(|run| run.is_presumed && context.claims.holds(run.trip)) {
            return Some(Verdict::Leave);
        }
        let search = self.search.get_or_insert_default();
        let clues =
            Clues { vehicle_id, scope: self.scope, finished, may_join: !self.is_stood_down };
        let has_moved = search.weigh(seen, &clues, timetable, context)?;
        // A named trip stays staked until it is set aside.
        if let Some(named) = named {
            context.stakes.name(vehicle_id, named.trip);
        }
        let chances: Vec<_> = search.chances().collect();
        self.in_service = chances.iter().map(|(_, chance)| chance).sum();
        let own = run.map(|run| subject(&timetable.schedule(run.trip)));
        let own = chances.iter().find(|(it, _)| Some(it.subject()) == own).map_or(0.0, |it| it.1);

        let clear = clear_trip(&chances, timetable).filter(|&(theory, chance)| {
            self.in_service >= IN_SERVICE
                && chance > BETTER * own
                && !context.claims.holds(theory.trip)
                && is_ready(theory, has_moved, timetable)
                && run.is_none_or(|run| displaces(theory, run, seen, timetable))
        });
        let Some((&theory, _)) = clear else {
            let is_over = |run: &&Run| own < MISTAKEN && is_mistaken(run, seen, timetable);
            return run.filter(is_over).map(|_| Verdict::Leave);
        };
        let schedule = timetable.schedule(dated_trip(&theory, finished, timetable, context));
        let progress = if theory.is_waiting(&schedule) {
            Progress::new(&schedule, seen)
        } else {
            Progress::placed(&schedule, theory.along_m, seen)
        };
        Some(Verdict::Take(
            schedule.dated,
            progress.into(),
            self.grounds(run, &schedule, timetable),
        ))
    }

    fn grounds(&self, run: Option<&Run>, schedule: &Schedule<'_>, timetable: &Timetable) -> Reason {
        let named = [self.scope.has_block_of(schedule), self.scope.has_route_of(schedule)];
        match (run, named) {
            (Some(run), _) if !run.is_presumed => Reason::HintContradicted,
            (Some(run), _) if !is_ending(run, timetable) => Reason::Corrected,
            (_, [Some(true), _]) => Reason::MatchedInBlock,
            (_, [Some(false), _] | [_, Some(false)]) => Reason::HintContradicted,
            (_, [_, Some(true)]) => Reason::MatchedOnRoute,
            (_, [None, None]) => Reason::MatchedByMovement,
        }
    }

    pub fn why_no_trip(&self) -> Reason {
        match &self.search {
            Some(search) if search.is_parked() => Reason::Parked,
            _ if self.in_service < MISTAKEN => Reason::OutOfService,
            _ => Reason::TripUnclear,
        }
    }

    pub fn note_begun(&mut self) {
        self.is_stood_down = false;
    }

    pub fn note_ended(&mut self, run: &Run, timetable: &Timetable) {
        if run.has_driver() {
            self.stand_down();
        } else if run.state == RunState::Completed && !self.is_stood_down {
            let (schedule, time) = (timetable.schedule(run.trip), run.progress.advanced_at());
            self.search.get_or_insert_default().conclude(&schedule, time, timetable);
        }
    }

    /// From now on the vehicle gets a trip only by starting one.
    pub fn stand_down(&mut self) {
        (self.search, self.is_stood_down) = (None, true);
    }

    /// Goes on believing in a recalled guess, whose evidence was not kept.
    pub fn resume(&mut self, run: &Run, seen: &Observation, timetable: &Timetable) {
        let schedule = timetable.schedule(run.trip);
        self.search = Some(Search::resumed(&schedule, run.progress.along_m(), seen));
    }
}

/// The likeliest trip, if it stands out. Failing that, riders are better off with the likeliest trip
/// of the right route than with none.
fn clear_trip<'a>(
    chances: &[(&'a Theory, f64)],
    timetable: &Timetable,
) -> Option<(&'a Theory, f64)> {
    let &(best, chance) = chances.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let route = |theory: &Theory| timetable.patterns[theory.subject().0].route;
    let on_route = chances.iter().filter(|(it, _)| route(it) == route(best)).map(|it| it.1);
    let is_settled = best.followed_m >= SETTLED_M && on_route.sum::<f64>() >= IN_SERVICE;
    (chance >= CLEAR || is_settled).then_some((best, chance))
}

/// A run starts at the first stop, or on the move along the path.
fn is_ready(theory: &Theory, has_moved: bool, timetable: &Timetable) -> bool {
    let schedule = theory.schedule(timetable);
    let is_following = has_moved
        && theory.followed_m >= FOLLOWED_M
        && schedule.pattern.last().along_m - theory.along_m > ALL_BUT_OVER_M;
    theory.strayed_m == 0.0 && (theory.is_waiting(&schedule) || is_following)
}

fn displaces(theory: &Theory, run: &Run, seen: &Observation, timetable: &Timetable) -> bool {
    let schedule = theory.schedule(timetable);
    if run.is_presumed {
        // A run that is pulling in is left to reach its last stop.
        return !(theory.is_waiting(&schedule) && is_ending(run, timetable) && !is_astray(run));
    }
    // It is no contradiction to drive along another route to the start of the named trip, in time.
    let free_at = seen.time + (schedule.end() - schedule.due_at(theory.along_m));
    theory.followed_m >= SETTLED_M && free_at > run.due_out + OVERDUE_SECS
}

/// Whether a run that the search no longer believes in has had its chance.
fn is_mistaken(run: &Run, seen: &Observation, timetable: &Timetable) -> bool {
    let has_had_chance = if run.progress.has_departed() {
        !is_ending(run, timetable)
    } else {
        seen.time > run.due_out.max(run.since) + OVERDUE_SECS
    };
    run.is_presumed && has_had_chance
}

fn is_astray(run: &Run) -> bool {
    matches!(run.progress.whereabouts(), Whereabouts::Approaching | Whereabouts::OffRoute)
}

fn is_ending(run: &Run, timetable: &Timetable) -> bool {
    run.progress.is_on_last_stretch(&timetable.schedule(run.trip))
}

/// A lap is named for when it must have started.
fn dated_trip(
    theory: &Theory,
    finished: &[DatedTrip],
    timetable: &Timetable,
    context: &Context,
) -> DatedTrip {
    let schedule = theory.schedule(timetable);
    if !schedule.trip.keeps_headway() {
        return theory.trip;
    }
    let delay_secs = theory.time - schedule.due_at(theory.along_m);
    let start = ServiceTime(theory.trip.start.0 + delay_secs as i32);
    free_lap(DatedTrip { start, ..theory.trip }, |lap| {
        context.is_taken(lap) || finished.contains(&lap)
    })
}
