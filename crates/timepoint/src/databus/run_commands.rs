//! Making a run, and sending it events.

use std::sync::Arc;

use axum::http::StatusCode;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};
use timepoint_engine::lifecycle::{Actor, Command, CommandRefusal, RunEvent, RunState};
use timepoint_engine::{RequestRefusal, RunRequest};
use timepoint_timetable::Timetable;

use super::{lifecycle, run_queries};
use crate::access::Role;
use crate::control::implied_changes;
use crate::fields::Type::{Choice, Count, Id, Json, Text};
use crate::fields::{self, Document, Errors, Extent, Field, optional, parsed, required, text};
use crate::http::{self, Call, Failure, Reply};
use crate::inputs::{contract, timestamps};
use crate::registry::kinds::{OPERATOR, VEHICLE};

const RELATIONSHIPS: &[&str] =
    &["SCHEDULED", "ADDED", "UNSCHEDULED", "CANCELED", "DUPLICATED", "DELETED"];

pub const CREATE: &[Field] = &[
    required("vehicle_id", Id),
    required("operator_id", Id),
    required("route_id", Id),
    required("trip_id", Id),
    required("schedule_relationship", Choice(RELATIONSHIPS)),
    optional("shape_id", Id),
    optional("direction_id", Count),
    optional("start_date", Text),
    optional("start_time", Text),
];
pub const UPDATE: &[Field] =
    &[required("event", Id), optional("details", Json(fields::is::<Document>))];
const DETAILS: &[Field] = &[
    optional("stop_id", Id),
    optional("short_turn_stop_id", Id),
    optional("speed", Text),
    optional("last_seen_at", Text),
];

pub async fn create(call: Call) -> Reply {
    let fail = |status, step: &str, errors: Value| {
        Failure::json(status, json!({"status": "error", "step": step, "errors": errors}))
    };
    let (snapshot, registry) = (call.live()?.snapshot(), call.front().registrar.current());
    let given = fields::parse(&call.body, CREATE, Extent::Whole);
    let read = given.and_then(|given| Ok((request(&given, &snapshot.timetable)?, given)));
    let (request, given) =
        read.map_err(|errors| fail(StatusCode::BAD_REQUEST, "serialization", json!(errors)))?;

    let mut unknown = Document::new();
    if registry.get(&VEHICLE, &request.vehicle_id).is_none() {
        unknown.insert("vehicle_id".into(), "Vehicle not found".into());
    }
    if registry.get(&OPERATOR, &request.operator_id).is_none() {
        unknown.insert("operator_id".into(), "Operator not found".into());
    }
    if !unknown.is_empty() {
        return Err(fail(StatusCode::BAD_REQUEST, "operational_validation", unknown.into()));
    }
    if !call.grant()?.may_act_for(Some(&request.operator_id)) {
        return Err(Failure::forbidden());
    }

    let objection = objection(&given, &request, &snapshot.timetable);
    let made = call.hub()?.at_desk(move |desk| match objection {
        Some((field, why)) => {
            desk.reject(&request, why.clone());
            Err((field, why))
        }
        None => desk
            .request_run(&request)
            .map_err(|refusal| (lifecycle::request_field(refusal), refusal.to_string())),
    });
    match made.await {
        Ok(Ok((id, state))) => {
            implied_changes::review(call.hub()?, call.live()?).await?;
            http::json(
                json!({"status": "success", "run_id": id.0.to_string(), "run_lifecycle_state": state.name()}),
            )
        }
        Ok(Err((field, why))) => {
            Err(fail(StatusCode::UNPROCESSABLE_ENTITY, "gtfs_validation", json!({ field: why })))
        }
        Err(error) => Err(fail(
            StatusCode::SERVICE_UNAVAILABLE,
            "registration",
            json!({"detail": error.to_string()}),
        )),
    }
}

fn request(given: &Document, timetable: &Timetable) -> Result<RunRequest, Errors> {
    let id = |field| text(given, field).unwrap_or_default();
    // GTFS lets a trip lack these two, and only then may its request.
    let trip = timetable.trips.find(id("trip_id")).map(|trip| &timetable.trips[trip]);
    let needs = [
        ("shape_id", trip.is_some_and(|it| it.shape_id.is_some())),
        ("direction_id", trip.is_some_and(|it| it.direction.is_some())),
    ];
    if let Some((field, _)) = needs
        .iter()
        .find(|(field, is_needed)| *is_needed && given.get(*field).is_none_or(Value::is_null))
    {
        return Err(Errors::of(field, Errors::REQUIRED));
    }
    Ok(RunRequest {
        vehicle_id: Arc::from(id("vehicle_id")),
        operator_id: Arc::from(id("operator_id")),
        route_id: id("route_id").into(),
        trip_id: id("trip_id").into(),
        direction: given
            .get("direction_id")
            .and_then(Value::as_u64)
            .map(|direction| direction.try_into().unwrap_or(u8::MAX)),
        shape_id: text(given, "shape_id").map(String::from),
        start_date: parsed(given, "start_date")?,
        start_time: parsed(given, "start_time")?,
    })
}

/// What is wrong with a request in terms that only Databús has.
fn objection(
    given: &Document,
    request: &RunRequest,
    timetable: &Timetable,
) -> Option<(&'static str, String)> {
    let keeps_headway = timetable
        .trips
        .find(&request.trip_id)
        .is_some_and(|trip| timetable.trips[trip].keeps_headway());
    match text(given, "schedule_relationship") {
        _ if request.direction > Some(1) => {
            Some(("direction_id", RequestRefusal::WrongDirection.to_string()))
        }
        Some("SCHEDULED") => None,
        Some("DUPLICATED" | "ADDED") if timetable.copy_named(&request.trip_id).is_some() => None,
        Some("UNSCHEDULED") if keeps_headway => None,
        _ => Some(("schedule_relationship", "A run must be of a trip in the timetable".into())),
    }
}

pub async fn update(call: Call) -> Reply {
    let actor = if call.grant()?.role == Role::Driver { Actor::Driver } else { Actor::Dispatcher };
    let command =
        command(&call.body, actor).map_err(|errors| refuse(StatusCode::BAD_REQUEST, errors))?;
    let run = run_queries::find(&call).await?;
    let Some(command) = command else { return Err(refused(CommandRefusal::NotLive, run.state)) };
    let explain = |refusal| lifecycle::explain(refusal).1.into();
    let (id, obeyed) = (run.id, command.clone());
    match call.hub()?.at_desk(move |desk| desk.command(id, &obeyed, explain)).await {
        Ok(Ok(state)) => {
            if actor == Actor::Dispatcher && state.is_final() && !speaks_for_driver(&call.body) {
                implied_changes::after_command(&call, &run, &command, state).await?;
            }
            http::json(json!({"status": "success", "run_lifecycle_state": state.name()}))
        }
        Ok(Err(refusal)) => match refusal.state() {
            Some(state) => Err(refused(refusal, state)),
            // It may have ended since it was looked up.
            None => Err(refused(refusal, run_queries::find(&call).await?.state)),
        },
        Err(error) => {
            Err(refuse(StatusCode::SERVICE_UNAVAILABLE, json!({"detail": error.to_string()})))
        }
    }
}

/// The token tells what somebody may do. A gateway with a dispatcher's may still pass on a driver's word.
fn speaks_for_driver(body: &[u8]) -> bool {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    matches!(body["details"]["actor_role"].as_str(), Some("operator" | "driver"))
}
fn command(body: &[u8], actor: Actor) -> Result<Option<Command>, Errors> {
    let given = fields::parse(body, UPDATE, Extent::Whole)?;
    let name = text(&given, "event").unwrap_or_default();
    if name == lifecycle::REQUESTED {
        return Ok(None);
    }
    let event = lifecycle::event_named(name)
        .ok_or_else(|| Errors::of("event", format!("\"{name}\" is not a valid choice.")))?;
    let details = given.get("details").and_then(Value::as_object).cloned().unwrap_or_default();
    let details = fields::read(&details, DETAILS, Extent::Whole)?;
    let last_seen = text(&details, "last_seen_at").map(|time| {
        timestamps::read(contract::Value::Text(time), &TimeZone::UTC)
            .ok_or(Errors::of("last_seen_at", "Expected an ISO 8601 time."))
    });
    let stop = if event == RunEvent::ShortTurn { "short_turn_stop_id" } else { "stop_id" };
    Ok(Some(Command {
        event,
        actor,
        stop_id: text(&details, stop).map(String::from),
        speed_mps: parsed(&details, "speed")?,
        last_seen: last_seen.transpose()?,
    }))
}

fn refused(refusal: CommandRefusal, state: RunState) -> Failure {
    let attempt = match refusal {
        CommandRefusal::Guard(transition, _) => Some(json!({
            "event_name": lifecycle::event_name(transition.event),
            "from_state": transition.from.name(),
            "to_state": transition.to.name(),
            "guards": lifecycle::outcomes(lifecycle::guards(transition.from, transition.event), false),
            "actions": {},
        })),
        CommandRefusal::NotLive | CommandRefusal::NoTransition(_) => None,
    };
    let errors = match lifecycle::explain(refusal) {
        (Some(field), why) => json!({ field: why }),
        (None, why) => {
            json!({"detail": why, "attempts": attempt.as_slice(), "current_state": state.name()})
        }
    };
    refuse(StatusCode::UNPROCESSABLE_ENTITY, errors)
}

pub(super) fn refuse(status: StatusCode, errors: impl Serialize) -> Failure {
    Failure::json(status, json!({"status": "error", "errors": errors}))
}
