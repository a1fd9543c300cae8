//! What the engine made of one report.

use std::sync::Arc;

use crate::{LiveRun, LiveTrip, Occupancy};

#[derive(Debug)]
pub struct Outcome<'a> {
    pub reason: Reason,
    /// The run that the fix belongs to, which it may have ended.
    pub run: Option<LiveRun>,
    /// The occupancy that now holds, from this report or an earlier one.
    pub occupancy: Option<Occupancy>,
    /// What the fix predicts: the run's own trip, then the vehicle's next ones.
    pub trips: &'a [Arc<LiveTrip>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NoFix,
    OldFix,
    FalseFix,
    NoTripHint,
    UnknownTrip,
    TripNotRunning,
    TripFinished,
    NotOnTrip,
    RunUnconfirmed,
    Approaching,
    AtTerminal,
    OnRoute,
    OffRoute,
    FinishingPreviousTrip,
}

impl Reason {
    /// Whether the report moved the vehicle.
    pub fn is_new_fix(self) -> bool {
        !matches!(self, Self::NoFix | Self::OldFix | Self::FalseFix)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NoFix => "no_fix",
            Self::OldFix => "old_fix",
            Self::FalseFix => "false_fix",
            Self::NoTripHint => "no_trip_hint",
            Self::UnknownTrip => "unknown_trip",
            Self::TripNotRunning => "trip_not_running",
            Self::TripFinished => "trip_finished",
            Self::NotOnTrip => "not_on_trip",
            Self::RunUnconfirmed => "run_unconfirmed",
            Self::Approaching => "approaching",
            Self::AtTerminal => "at_terminal",
            Self::OnRoute => "on_route",
            Self::OffRoute => "off_route",
            Self::FinishingPreviousTrip => "finishing_previous_trip",
        }
    }
}
