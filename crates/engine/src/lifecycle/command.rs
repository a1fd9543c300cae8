//! What a person may tell a run to do, and the guards that it must pass.

use timepoint_timetable::{Call, Timetable, UnixTime};

use super::{Guard, Run, RunEvent, RunState, Transition};
use crate::tracking::HALTED_MPS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    System,
    Driver,
    Dispatcher,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub event: RunEvent,
    pub actor: Actor,
    /// Where the run is turned short, or completed.
    pub stop_id: Option<String>,
    /// What the person has seen of the vehicle. Its own reports speak where they are silent.
    pub speed_mps: Option<f64>,
    pub last_seen: Option<UnixTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandRefusal {
    /// The run has ended, or there never was one.
    NotLive,
    NoTransition(RunState),
    Guard(Transition, Guard),
}

impl CommandRefusal {
    /// The state that a live run stays in.
    pub fn state(self) -> Option<RunState> {
        match self {
            Self::NotLive => None,
            Self::NoTransition(state) | Self::Guard(Transition { from: state, .. }, _) => {
                Some(state)
            }
        }
    }
}

/// How a vehicle seems when a command comes.
pub struct Signs {
    pub speed_mps: Option<f64>,
    pub is_heard: bool,
    pub is_expired: bool,
}

impl Command {
    /// The transition that it asks of a run, if the run may take it.
    pub(crate) fn check(
        &self,
        run: &Run,
        signs: &Signs,
        timetable: &Timetable,
    ) -> Result<Transition, CommandRefusal> {
        let transition = run.state.on(self.event).ok_or(CommandRefusal::NoTransition(run.state))?;
        let schedule = timetable.schedule(run.trip);
        let is_named =
            |call: &Call| self.stop_id.as_deref() == Some(&timetable.stops[call.stop].id);
        let holds = |guard: Guard| match guard {
            Guard::Heard => signs.is_heard,
            Guard::Moving => signs.speed_mps.is_some_and(|speed| speed > HALTED_MPS),
            Guard::Silent => !signs.is_heard,
            Guard::Expired => signs.is_expired,
            Guard::ByDispatcher => self.actor != Actor::Driver,
            Guard::TurnsOnTrip => {
                schedule.pattern.calls[..schedule.last_call()].iter().any(is_named)
            }
            Guard::AtLastStop if self.stop_id.is_some() => is_named(schedule.pattern.last()),
            Guard::AtLastStop => run.progress.is_on_last_stretch(&schedule),
        };
        match transition.guards.iter().find(|&&guard| !holds(guard)) {
            Some(&guard) => Err(CommandRefusal::Guard(transition, guard)),
            None => Ok(transition),
        }
    }
}
