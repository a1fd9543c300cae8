//! Reading runs. A driver sees only their own.

use axum::http::StatusCode;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use timepoint_engine::lifecycle::{Actor, RunId, RunState};
use timepoint_store::{RunFilter, RunRecord, Step, Visit};
use timepoint_timetable::UnixTime;

use super::lists::{self, Page};
use super::run_commands::refuse;
use super::{iso, lifecycle};
use crate::access::Role;
use crate::fields::{Errors, yes_or_no};
use crate::http::{self, Call, Failure, Reply};
use crate::server::Pending;

pub async fn find(call: &Call) -> Result<RunRecord, Failure> {
    let missing = || refuse(StatusCode::NOT_FOUND, json!({"run_id": "Run not found"}));
    look_up(call, Pending::Transitions).await?.ok_or_else(missing)
}

async fn look_up(call: &Call, pending: Pending) -> Result<Option<RunRecord>, Failure> {
    call.live()?;
    let Ok(id) = call.parameter.parse() else { return Ok(None) };
    call.hub()?.flush(pending).await;
    match call.hub()?.store.run(RunId(id)).await? {
        Some(run) if !call.grant()?.may_act_for(run.operator_id.as_deref()) => {
            Err(Failure::forbidden())
        }
        run => Ok(run),
    }
}

pub async fn state(call: Call) -> Reply {
    http::json(json!({"status": "success", "run_lifecycle_state": find(&call).await?.state.name()}))
}

pub async fn detail(call: Call) -> Reply {
    http::json(object(&find(&call).await?, &call.origin(), &call.live()?.snapshot().timetable.zone))
}

pub async fn list(call: Call) -> Reply {
    let (grant, page, snapshot) = (call.grant()?, Page::of(&call)?, call.live()?.snapshot());
    let text = |name| call.text(name).map(String::from);
    let state = call
        .text("state")
        .map(|name| RunState::named(name).ok_or(Errors::of("state", "There is no such state.")));
    let is_live = call
        .text("live")
        .map(|text| yes_or_no(text).ok_or(Errors::of("live", "Must be a valid boolean.")));
    let own = grant.subject.as_deref().filter(|_| grant.role == Role::Driver).map(String::from);
    let filter = RunFilter {
        id: None,
        vehicle_id: text("vehicle_id"),
        operator_id: text("operator_id").or(own),
        route_id: text("route_id"),
        trip_id: text("trip_id"),
        start_date: call.parse("start_date")?,
        state: state.transpose()?,
        is_live: is_live.transpose()?,
        limit: Some(page.length),
        offset: page.offset,
    };
    if !grant.may_act_for(filter.operator_id.as_deref()) {
        return Err(Failure::forbidden());
    }
    call.hub()?.flush(Pending::Transitions).await;
    let (runs, origin) = (call.hub()?.store.runs(filter).await?, call.origin());
    lists::array(&runs, |run| object(run, &origin, &snapshot.timetable.zone))
}

fn object(run: &RunRecord, origin: &str, zone: &TimeZone) -> Value {
    let RunRecord { id: RunId(id), trip, .. } = run;
    json!({
        "url": format!("{origin}/api/runs/{id}/"),
        "run_id": id.to_string(),
        "vehicle_id": *run.vehicle_id,
        "operator_id": run.operator_id.as_deref(),
        "route_id": trip.route_id,
        "trip_id": trip.trip_id,
        "direction_id": trip.direction,
        "shape_id": trip.shape_id,
        "start_date": trip.start.map(|(date, _)| date.to_string()),
        "start_time": trip.start.map(|(_, time)| time.to_string()),
        "run_lifecycle_state": run.state.name(),
        "request_timestamp": iso(run.requested, zone),
        "last_event_at": iso(run.changed, zone),
    })
}

pub async fn history(call: Call) -> Reply {
    let missing = || {
        refuse(
            StatusCode::NOT_FOUND,
            json!({"detail": format!("run {} not found", call.parameter)}),
        )
    };
    let run = look_up(&call, Pending::Transitions).await?.ok_or_else(missing)?;
    let steps = call.hub()?.store.steps(run.id).await?;
    let entries = |is_transition| {
        steps.iter().filter(move |step| step.is_transition() == is_transition).map(entry)
    };
    http::json(json!({
        "run_id": run.id.0.to_string(),
        "transitions": entries(true).collect::<Vec<_>>(),
        "refused": entries(false).collect::<Vec<_>>(),
    }))
}

fn entry(step: &Step) -> Value {
    let mut entry = json!({
        "event": lifecycle::event_name(step.event),
        "from_state": step.from.name(),
        "timestamp": iso(step.time, &TimeZone::UTC),
        "actor_role": match step.actor {
            Actor::System => "system",
            Actor::Driver => "operator",
            Actor::Dispatcher => "dispatcher",
        },
    });
    if step.is_transition() {
        entry["to_state"] = step.to.name().into();
        entry["guards"] =
            lifecycle::outcomes(lifecycle::guards(step.from, step.event), true).into();
        entry["actions"] =
            lifecycle::outcomes(lifecycle::actions(step.from, step.event), true).into();
    }
    for (field, text) in [("stop_id", &step.stop_id), ("reason", &step.refusal)] {
        if let Some(text) = text {
            entry[field] = text.as_str().into();
        }
    }
    entry
}

pub async fn visits(call: Call) -> Reply {
    let run = look_up(&call, Pending::Anything).await?.ok_or_else(Failure::not_found)?;
    let (visits, snapshot) = (call.hub()?.store.visits(run.id).await?, call.live()?.snapshot());
    let local = |time: UnixTime| iso(time.timestamp(), &snapshot.timetable.zone);
    lists::array(&visits, |Visit { observed, scheduled_arrival, scheduled_departure }| {
        json!({
            "stop_sequence": observed.stop_sequence,
            "stop_id": *observed.stop_id,
            "skipped": observed.skipped,
            "arrival_time": (!observed.skipped).then(|| local(observed.arrival)),
            "departure_time": (!observed.skipped).then(|| local(observed.departure)),
            "scheduled_arrival_time": local(*scheduled_arrival),
            "scheduled_departure_time": local(*scheduled_departure),
        })
    })
}
