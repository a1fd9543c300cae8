//! The lifecycle, whole. A run's state changes only by a row of this table.

use Guard as G;
use RunEvent as E;
use RunState as S;
use serde::{Deserialize, Serialize};

#[rustfmt::skip]
pub const TRANSITIONS: &[Transition] = &[
    //  from            event                to              what a person's command needs
    row(S::Requested,   E::Validate,         S::Validated,   &[]),
    row(S::Requested,   E::Reject,           S::Cancelled,   &[]),
    row(S::Validated,   E::Initialize,       S::Initialized, &[]),
    row(S::Validated,   E::Reject,           S::Cancelled,   &[]),
    row(S::Initialized, E::Confirm,          S::Confirmed,   &[]),
    row(S::Initialized, E::Reject,           S::Cancelled,   &[]),
    row(S::Initialized, E::Cancel,           S::Cancelled,   &[]),
    row(S::Confirmed,   E::TrackingStarted,  S::Tracking,    &[G::Heard]),
    row(S::Confirmed,   E::Cancel,           S::Cancelled,   &[]),
    row(S::Tracking,    E::Started,          S::InProgress,  &[G::Moving]),
    row(S::Tracking,    E::Cancel,           S::Cancelled,   &[]),
    row(S::Tracking,    E::TrackingExpired,  S::Cancelled,   &[G::Expired]),
    row(S::InProgress,  E::TrackingLost,     S::NoSignal,    &[G::Silent]),
    row(S::InProgress,  E::Interrupt,        S::Interrupted, &[]),
    row(S::InProgress,  E::ShortTurn,        S::ShortTurned, &[G::ByDispatcher, G::TurnsOnTrip]),
    row(S::InProgress,  E::Complete,         S::Completed,   &[G::AtLastStop]),
    row(S::NoSignal,    E::TrackingRestored, S::InProgress,  &[G::Heard]),
    row(S::NoSignal,    E::Interrupt,        S::Interrupted, &[]),
    row(S::NoSignal,    E::TrackingExpired,  S::Cancelled,   &[G::Expired]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub from: RunState,
    pub event: RunEvent,
    pub to: RunState,
    pub guards: &'static [Guard],
}

const fn row(
    from: RunState,
    event: RunEvent,
    to: RunState,
    guards: &'static [Guard],
) -> Transition {
    Transition { from, event, to, guards }
}

/// The system fires an event on its own evidence. A person's command must pass these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Heard,
    Moving,
    Silent,
    Expired,
    ByDispatcher,
    /// The stop is on the trip, before its end.
    TurnsOnTrip,
    AtLastStop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunState {
    Requested,
    Validated,
    Initialized,
    Confirmed,
    /// The vehicle is heard from, and has not yet left its first stop.
    Tracking,
    InProgress,
    NoSignal,
    Completed,
    Interrupted,
    ShortTurned,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunEvent {
    Validate,
    Initialize,
    Confirm,
    Reject,
    Cancel,
    Interrupt,
    ShortTurn,
    TrackingStarted,
    Started,
    TrackingLost,
    TrackingRestored,
    TrackingExpired,
    Complete,
}

impl RunEvent {
    pub fn all() -> impl Iterator<Item = Self> {
        TRANSITIONS.iter().map(|row| row.event)
    }
}

impl RunState {
    pub fn on(self, event: RunEvent) -> Option<Transition> {
        TRANSITIONS.iter().copied().find(|row| row.from == self && row.event == event)
    }

    /// How the system ends a run that is going nowhere.
    pub fn abandoned(self) -> Option<Transition> {
        self.on(RunEvent::Cancel).or(self.on(RunEvent::Interrupt))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        TRANSITIONS.iter().flat_map(|row| [row.from, row.to])
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|state| state.name() == name)
    }

    pub fn is_final(self) -> bool {
        TRANSITIONS.iter().all(|row| row.from != self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Requested => "Requested",
            Self::Validated => "Validated",
            Self::Initialized => "Initialized",
            Self::Confirmed => "Confirmed",
            Self::Tracking => "Tracking",
            Self::InProgress => "In Progress",
            Self::NoSignal => "No Signal",
            Self::Completed => "Completed",
            Self::Interrupted => "Interrupted",
            Self::ShortTurned => "Short Turned",
            Self::Cancelled => "Cancelled",
        }
    }
}
