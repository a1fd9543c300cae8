//! When a dispatcher ends a driver's run, riders are told that the trip is cancelled or cut short.
//! That holds until the trip is given another vehicle.

use std::sync::Arc;
use std::time::Duration;

use timepoint_engine::lifecycle::{Command, RunState};
use timepoint_store::RunRecord;
use timepoint_timetable::{DatedTrip, Timetable};

use super::changes::{author, complete, naming};
use crate::fields::text;
use crate::http::{Call, Failure};
use crate::registry::kinds::SERVICE_CHANGE;
use crate::registry::{Edit, EditError, Registry};
use crate::server::{Hub, Live};

const SOURCE: &str = "run";

pub async fn after_command(
    call: &Call,
    run: &RunRecord,
    command: &Command,
    state: RunState,
) -> Result<(), Failure> {
    let ((snapshot, now), hub) = (call.live()?.now(), call.hub()?);
    let is_left = |trip: &DatedTrip| snapshot.runs().all(|(other, _)| other.trip != *trip);
    let Some(trip) =
        run.trip.find_in(&snapshot.timetable).filter(|it| run.operator_id.is_some() && is_left(it))
    else {
        return Ok(());
    };
    let mut change = naming(trip, &snapshot.timetable);
    let mut set = |field: &str, value: serde_json::Value| drop(change.insert(field.into(), value));
    match (state, hub.store.visits(run.id).await?.pop()) {
        (RunState::ShortTurned, _) => {
            set("kind", "short_turn".into());
            set("stop_id", command.stop_id.clone().into());
            if complete(&mut change, &snapshot, now).is_err() {
                return Ok(());
            }
        }
        (RunState::Interrupted, Some(last)) => {
            set("kind", "short_turn".into());
            set("stop_id", (*last.observed.stop_id).into());
            set("stop_sequence", last.observed.stop_sequence.into());
        }
        (RunState::Cancelled | RunState::Interrupted, _) => set("kind", "cancel_trip".into()),
        _ => return Ok(()),
    }
    change.extend([("source".into(), SOURCE.into()), ("author".into(), author(call)?.into())]);
    let id = format!("{SOURCE}:{}", run.id.0);
    Ok(hub.edit(call.live()?, |edit| edit.replace(&SERVICE_CHANGE, &id, change)).await?)
}

/// Withdraws those whose trips now have a driver, or a vehicle under way.
pub async fn review(hub: &Hub, live: &Live) -> Result<(), EditError> {
    let snapshot = live.snapshot();
    let is_worked = |trip| {
        let mut runs = snapshot.runs().map(|(run, _)| run);
        runs.any(|run| {
            run.trip == trip && (run.operator_id.is_some() || run.state == RunState::InProgress)
        })
    };
    if standing(&hub.registrar.current(), is_worked, &snapshot.timetable).is_empty() {
        return Ok(());
    }
    let change = |edit: &mut Edit| {
        withdraw(edit, is_worked, &snapshot.timetable);
        Ok(())
    };
    hub.edit(live, change).await
}

/// A store that fails is logged elsewhere.
pub async fn keep_reviewing(hub: Arc<Hub>, live: Arc<Live>) -> anyhow::Result<()> {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        drop(review(&hub, &live).await);
    }
}

pub(super) fn withdraw(
    edit: &mut Edit,
    is_meant: impl Fn(DatedTrip) -> bool,
    timetable: &Timetable,
) {
    let ids = standing(&edit.registry, is_meant, timetable);
    edit.delete_all(&SERVICE_CHANGE, |id, _| ids.iter().any(|it| **it == *id));
}

fn standing(
    registry: &Registry,
    is_meant: impl Fn(DatedTrip) -> bool,
    timetable: &Timetable,
) -> Vec<Arc<str>> {
    let is_implied = |id: &str| {
        registry.get(&SERVICE_CHANGE, id).is_some_and(|it| text(it, "source") == Some(SOURCE))
    };
    let implied =
        registry.changes.iter().filter(|it| it.id.starts_with(SOURCE) && is_implied(&it.id));
    implied
        .filter(|it| it.named_trip(timetable).is_some_and(&is_meant))
        .map(|it| it.id.clone())
        .collect()
}
