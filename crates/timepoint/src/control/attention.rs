//! The engine's concerns in words, each with the service changes that would answer it.

use serde_json::{Value, json};
use timepoint_engine::Snapshot;
use timepoint_engine::attention::{Concern, Trouble, concerns};

use super::changes::naming;
use crate::http::{self, Call, Reply};

/// A fleet that has gone silent makes every trip a concern, and nobody reads past these.
const LIMIT: usize = 500;

pub async fn list(call: Call) -> Reply {
    let (snapshot, now) = call.live()?.now();
    http::json(
        concerns(&snapshot, now)
            .iter()
            .take(LIMIT)
            .map(|it| item(it, &snapshot))
            .collect::<Value>(),
    )
}

fn item(concern: &Concern, snapshot: &Snapshot) -> Value {
    let (timetable, vehicles) = (&*snapshot.timetable, &concern.vehicle_ids);
    let (schedule, trip) = (timetable.schedule(concern.trip), naming(concern.trip, timetable));
    let route = timetable.route_of(schedule.trip);
    let stop = |call: &usize| &timetable.stops[schedule.pattern.calls[*call].stop];
    let label =
        |id: &str| snapshot.description(id).and_then(|it| it.label.clone()).unwrap_or(id.into());
    let labels: Vec<_> = vehicles.iter().map(|id| label(id)).collect();
    let [own, other] = [0, 1].map(|place| labels.get(place).map_or("", String::as_str));
    let minutes = (concern.secs.unwrap_or(0) + 30) / 60;
    let leaves = timetable.zone.to_datetime(schedule.departure(0).timestamp());
    let [from, to] = [0, schedule.last_call()].map(|call| &stop(&call).name);
    let name = format!("the {} from {from} to {to}", leaves.strftime("%H:%M"));
    let bypassed: Vec<_> = concern.bypass.iter().flat_map(|it| &it.calls).map(stop).collect();

    let action = |label: String, mut change: Value| {
        for (field, value) in &trip {
            change[field] = value.clone();
        }
        json!({"label": label, "change": change})
    };
    let release = |id: &str| {
        action(
            format!("Release {}", label(id)),
            json!({"kind": "release_vehicle", "vehicle_id": id}),
        )
    };
    let releases = || vehicles.iter().map(|id| release(id)).collect();
    let (kind, text, actions): (_, _, Vec<Value>) = match concern.trouble {
        Trouble::Detour => {
            let names: Vec<_> = bypassed.iter().map(|it| &*it.name).collect();
            let way = concern.bypass.iter().flat_map(|it| &*it.way);
            let change = json!({
                "kind": "detour",
                "route_id": route.id,
                "start_date": trip["start_date"],
                "stop_ids": bypassed.iter().map(|it| &it.id).collect::<Vec<_>>(),
                "path": way.map(|it| [it.longitude, it.latitude]).collect::<Vec<_>>(),
            });
            let text = format!(
                "{other} and then {own} left the route, and bypassed {}.",
                names.join(", ")
            );
            ("detour", text, vec![json!({"label": "Publish the detour", "change": change})])
        }
        Trouble::TwoVehicles => (
            "two_vehicles",
            format!("{} are on the same trip, {name}.", labels.join(" and ")),
            releases(),
        ),
        Trouble::OffRoute => {
            ("off_route", format!("{own} is off its route, on {name}."), releases())
        }
        Trouble::LostSignal => {
            ("lost_signal", format!("{own} has gone silent, on {name}."), releases())
        }
        Trouble::Early => {
            ("early", format!("{own} is {minutes} min early, on {name}."), Vec::new())
        }
        Trouble::Late => ("late", format!("{own} is {minutes} min late, on {name}."), Vec::new()),
        Trouble::Gapped => (
            "gapped",
            format!("There is a gap of {minutes} min between {other} and {own}."),
            Vec::new(),
        ),
        Trouble::Bunched => {
            ("bunched", format!("{own} is only {minutes} min behind {other}."), Vec::new())
        }
        Trouble::NoVehicle => {
            let cancel = action("Cancel the trip".into(), json!({"kind": "cancel_trip"}));
            (
                "no_vehicle",
                format!("No vehicle is on {name}, due out {minutes} min ago."),
                vec![cancel],
            )
        }
    };
    let place = concern.bypass.as_ref().map_or(vehicles.join(" "), |it| it.calls[0].to_string());
    let mut item = json!({
        "id": format!("{kind} {} {} {} {place}", concern.trip.date, concern.trip.start, schedule.trip.id),
        "kind": kind,
        "text": text,
        "seconds": concern.secs,
        "vehicle_ids": vehicles,
        "route_id": route.id,
        "route_name": route.name,
        "actions": actions,
    });
    for (field, value) in trip {
        item[field] = value;
    }
    item
}
