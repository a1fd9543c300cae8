//! What the engine made of one report.

use std::sync::Arc;

use crate::{LiveRun, LiveTrip};

#[derive(Debug)]
pub struct Outcome<'a> {
    pub reason: Reason,
    /// The run that the fix belongs to, which it may have ended.
    pub run: Option<LiveRun>,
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
    Approaching,
    AtTerminal,
    OnRoute,
    OffRoute,
    FinishingPreviousTrip,
}

impl Reason {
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
            Self::Approaching => "approaching",
            Self::AtTerminal => "at_terminal",
            Self::OnRoute => "on_route",
            Self::OffRoute => "off_route",
            Self::FinishingPreviousTrip => "finishing_previous_trip",
        }
    }
}
