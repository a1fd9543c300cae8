//! The lifecycle, whole. A run's state changes only by a row of this table.

use RunEvent as E;
use RunState as S;

#[rustfmt::skip]
pub const TRANSITIONS: &[Transition] = &[
    //  from            event                to
    row(S::Requested,   E::Validate,         S::Validated),
    row(S::Requested,   E::Reject,           S::Cancelled),
    row(S::Validated,   E::Initialize,       S::Initialized),
    row(S::Validated,   E::Reject,           S::Cancelled),
    row(S::Initialized, E::Confirm,          S::Confirmed),
    row(S::Initialized, E::Reject,           S::Cancelled),
    row(S::Initialized, E::Cancel,           S::Cancelled),
    row(S::Confirmed,   E::TrackingStarted,  S::Tracking),
    row(S::Confirmed,   E::Cancel,           S::Cancelled),
    row(S::Tracking,    E::Started,          S::InProgress),
    row(S::Tracking,    E::Cancel,           S::Cancelled),
    row(S::Tracking,    E::TrackingExpired,  S::Cancelled),
    row(S::InProgress,  E::TrackingLost,     S::NoSignal),
    row(S::InProgress,  E::Interrupt,        S::Interrupted),
    row(S::InProgress,  E::ShortTurn,        S::ShortTurned),
    row(S::InProgress,  E::Complete,         S::Completed),
    row(S::NoSignal,    E::TrackingRestored, S::InProgress),
    row(S::NoSignal,    E::Interrupt,        S::Interrupted),
    row(S::NoSignal,    E::TrackingExpired,  S::Cancelled),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub from: RunState,
    pub event: RunEvent,
    pub to: RunState,
}

const fn row(from: RunState, event: RunEvent, to: RunState) -> Transition {
    Transition { from, event, to }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

impl RunState {
    pub fn on(self, event: RunEvent) -> Option<Transition> {
        TRANSITIONS.iter().copied().find(|row| row.from == self && row.event == event)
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
