//! What the engine made of one report.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    NoFix,
    OldFix,
    FalseFix,
    // Why there is no run.
    TripUnclear,
    Parked,
    OutOfService,
    UnknownTrip,
    TripNotRunning,
    TripFinished,
    NotOnTrip,
    LeftTrip,
    RunUnconfirmed,
    // Why there is this run.
    SignedOn,
    NamedByVehicle,
    NextInDuty,
    MatchedInBlock,
    MatchedOnRoute,
    MatchedByMovement,
    Corrected,
    HintContradicted,
    // Where the vehicle is on its run.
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
        self.words().0
    }

    /// For a dispatcher, about the vehicle.
    pub fn explanation(self) -> &'static str {
        self.words().1
    }

    #[rustfmt::skip]
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::NoFix => ("no_fix", "The report had no position."),
            Self::OldFix => ("old_fix", "The fix is no newer than the last."),
            Self::FalseFix => ("false_fix", "The fix is too far from the last to have been driven."),
            Self::TripUnclear => ("trip_unclear", "It may be in service, but its movement does not yet show on which trip."),
            Self::Parked => ("parked", "It is standing, and no trip is waiting for it."),
            Self::OutOfService => ("out_of_service", "Its movement fits no trip that is running now."),
            Self::UnknownTrip => ("unknown_trip", "The timetable does not have the trip that it names."),
            Self::TripNotRunning => ("trip_not_running", "The trip that it names does not run around now."),
            Self::TripFinished => ("trip_finished", "It has finished its trip."),
            Self::NotOnTrip => ("not_on_trip", "It is not following the trip that it names."),
            Self::LeftTrip => ("left_trip", "It has left its trip, or has been taken off it."),
            Self::RunUnconfirmed => ("run_unconfirmed", "Its driver has not confirmed the run."),
            Self::SignedOn => ("signed_on", "A driver or a dispatcher made this run."),
            Self::NamedByVehicle => ("named_by_vehicle", "The vehicle named this trip."),
            Self::NextInDuty => ("next_in_duty", "This trip comes next in the duty that it has been working."),
            Self::MatchedInBlock => ("matched_in_block", "Its place and time fit this trip of the block that it names."),
            Self::MatchedOnRoute => ("matched_on_route", "Its place and time fit this trip of the route that it names."),
            Self::MatchedByMovement => ("matched_by_movement", "Its path and timing fit this trip best."),
            Self::Corrected => ("corrected", "Its movement has come to fit this trip better than the one guessed before."),
            Self::HintContradicted => ("hint_contradicted", "What it names was set aside, because its movement fits another trip."),
            Self::Approaching => ("approaching", "It has not reached its trip yet."),
            Self::AtTerminal => ("at_terminal", "It is waiting at the first stop."),
            Self::OnRoute => ("on_route", "It is following its trip."),
            Self::OffRoute => ("off_route", "It is away from its route."),
            Self::FinishingPreviousTrip => ("finishing_previous_trip", "It names its next trip, and is still on this one."),
        }
    }
}
