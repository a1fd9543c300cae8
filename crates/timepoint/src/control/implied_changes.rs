//! When a dispatcher ends a driver's run, riders are told that the trip is cancelled or cut short.
//! That holds until the trip is given another vehicle.

use timepoint_engine::lifecycle::{Command, RunState};
use timepoint_store::RunRecord;
use timepoint_timetable::{DatedTrip, Timetable};

use super::changes::{author, complete, naming};
use crate::fields::text;
use crate::http::{Call, Failure};
use crate::registry::kinds::SERVICE_CHANGE;
use crate::registry::{Edit, Registry, service_changes};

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

/// A driver has a new run on this vehicle.
pub async fn after_sign_on(call: &Call, vehicle_id: &str) -> Result<(), Failure> {
    let (snapshot, registry) = (call.live()?.snapshot(), call.front().registrar.current());
    let trip =
        snapshot.runs().find(|(run, _)| *run.vehicle_id == *vehicle_id).map(|(run, _)| run.trip);
    if !standing(&registry, trip, &snapshot.timetable).is_empty() {
        let change = |edit: &mut Edit| {
            withdraw(edit, trip, &snapshot.timetable);
            Ok(())
        };
        call.hub()?.edit(call.live()?, change).await?;
    }
    Ok(())
}

pub(super) fn withdraw(edit: &mut Edit, trip: Option<DatedTrip>, timetable: &Timetable) {
    let ids = standing(&edit.registry, trip, timetable);
    edit.delete_all(&SERVICE_CHANGE, |id, _| ids.iter().any(|it| it == id));
}

fn standing(registry: &Registry, trip: Option<DatedTrip>, timetable: &Timetable) -> Vec<String> {
    let implied =
        registry.all(&SERVICE_CHANGE).filter(|(_, it)| text(it, "source") == Some(SOURCE));
    let changes = implied.filter_map(|(id, it)| service_changes::read(id, it).ok());
    changes
        .filter(|it| trip.is_some() && it.named_trip(timetable) == trip)
        .map(|it| it.id.to_string())
        .collect()
}
