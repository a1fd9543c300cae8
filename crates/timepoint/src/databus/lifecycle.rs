//! Databús's names for the lifecycle's events, guards and actions.

use serde_json::{Map, Value};
use timepoint_engine::RequestRefusal;
use timepoint_engine::lifecycle::{CommandRefusal, Guard, RunEvent, RunState};

pub fn event_name(event: RunEvent) -> &'static str {
    match event {
        RunEvent::Validate => "validate_run",
        RunEvent::Initialize => "initialize_run",
        RunEvent::Confirm => "run_confirmed_by_operator",
        RunEvent::Reject => "run_rejected",
        RunEvent::Cancel => "cancel_run",
        RunEvent::Interrupt => "run_interrupted",
        RunEvent::ShortTurn => "run_short_turned",
        RunEvent::TrackingStarted => "run_tracking_started",
        RunEvent::Started => "run_started",
        RunEvent::TrackingLost => "run_tracking_lost",
        RunEvent::TrackingRestored => "run_tracking_restored",
        RunEvent::TrackingExpired => "run_tracking_expired",
        RunEvent::Complete => "run_completed",
    }
}

/// Databús knows this name, and has no transition for it.
pub const REQUESTED: &str = "run_requested";

pub fn event_named(name: &str) -> Option<RunEvent> {
    match name {
        // The simulator still sends these two former names.
        "interrupt_run" => Some(RunEvent::Interrupt),
        "short_turn_run" => Some(RunEvent::ShortTurn),
        _ => RunEvent::all().find(|&event| event_name(event) == name),
    }
}

pub fn guards(from: RunState, event: RunEvent) -> &'static [&'static str] {
    match (event, from) {
        (RunEvent::Validate, _) => {
            &["is_gtfs_valid", "is_trip_available", "is_vehicle_available", "is_operator_available"]
        }
        (RunEvent::Initialize, _) => &["is_run_validated"],
        (RunEvent::Reject, RunState::Initialized) | (RunEvent::Cancel, _) => {
            &["is_cancellation_authorized"]
        }
        (RunEvent::Confirm | RunEvent::Reject, _) => &[],
        (RunEvent::Interrupt, _) => &["is_interruption_authorized"],
        (RunEvent::ShortTurn, _) => {
            &["is_short_turn_authorized", "is_short_turn_geometrically_valid"]
        }
        (RunEvent::TrackingStarted, _) => &["is_vehicle_tracked"],
        (RunEvent::Started, _) => &["is_vehicle_moving"],
        (RunEvent::TrackingLost, _) => &["is_telemetry_stale"],
        (RunEvent::TrackingRestored, _) => &["is_telemetry_fresh", "is_vehicle_tracked"],
        (RunEvent::TrackingExpired, _) => &["is_telemetry_grace_period_exceeded"],
        (RunEvent::Complete, _) => &["is_at_terminal_stop"],
    }
}

pub fn actions(from: RunState, event: RunEvent) -> &'static [&'static str] {
    const SYNC: &str = "sync_lifecycle_state";
    const TRACK: &str = "add_to_tracking_set";
    const UNTRACK: &str = "remove_from_tracking_set";
    const PROGRESS: &str = "add_to_in_progress_set";
    const DROP: &str = "remove_from_system_state";
    const FREE: &str = "release_resources";
    match (event, from) {
        (RunEvent::Validate, _) | (RunEvent::Reject, RunState::Requested) => &[],
        (RunEvent::Initialize, _) => &["update_system_state"],
        (RunEvent::Reject, RunState::Validated) => &[FREE],
        (RunEvent::Cancel, RunState::Tracking) => &[UNTRACK, DROP, FREE],
        (RunEvent::Reject | RunEvent::Cancel, _) => &[DROP, FREE],
        (RunEvent::Confirm | RunEvent::TrackingLost, _) => &[SYNC],
        (RunEvent::TrackingStarted, _) => &[SYNC, TRACK],
        (RunEvent::Started, _) => &[SYNC, PROGRESS],
        (RunEvent::TrackingRestored, _) => &[SYNC, TRACK, PROGRESS],
        (
            RunEvent::Interrupt
            | RunEvent::ShortTurn
            | RunEvent::Complete
            | RunEvent::TrackingExpired,
            _,
        ) => &[SYNC, UNTRACK, "remove_from_in_progress_set", FREE],
    }
}

/// Each name with the same outcome.
pub fn outcomes(names: &[&str], outcome: bool) -> Map<String, Value> {
    names.iter().map(|&name| (name.into(), outcome.into())).collect()
}

/// The field of a request for a run that a refusal is about.
pub fn request_field(refusal: RequestRefusal) -> &'static str {
    match refusal {
        RequestRefusal::UnknownRoute | RequestRefusal::WrongRoute => "route_id",
        RequestRefusal::UnknownTrip | RequestRefusal::NotRunning | RequestRefusal::TripTaken => {
            "trip_id"
        }
        RequestRefusal::WrongDirection => "direction_id",
        RequestRefusal::WrongShape => "shape_id",
        RequestRefusal::WrongStart => "start_time",
        RequestRefusal::VehicleTaken
        | RequestRefusal::VehicleReleased
        | RequestRefusal::FleetFull => "vehicle_id",
        RequestRefusal::OperatorTaken => "operator_id",
    }
}

/// Why a command was refused, and the field of it that is to blame, if one is.
pub fn explain(refusal: CommandRefusal) -> (Option<&'static str>, &'static str) {
    let CommandRefusal::Guard(_, guard) = refusal else {
        return (None, "The run's state has no transition for this event");
    };
    match guard {
        Guard::Heard => (None, "The vehicle has not been heard from lately"),
        Guard::Moving => (None, "The vehicle is not moving"),
        Guard::Silent => (None, "The vehicle is still being heard from"),
        Guard::Expired => (None, "The vehicle has not been silent for long enough"),
        Guard::ByDispatcher => (Some("actor_role"), "Only a dispatcher may turn a run short"),
        Guard::TurnsOnTrip => {
            (Some("short_turn_stop_id"), "It must be a stop of the trip, before its last")
        }
        Guard::AtLastStop => (Some("stop_id"), "The run is not at its last stop"),
    }
}
