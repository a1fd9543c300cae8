//! Service changes as registry documents: their fields, and what the engine reads in them.

use std::str::FromStr;

use serde_json::Value;
use timepoint_engine::{ChangeKind, ServiceChange, Trips};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{ServiceDate, ServiceTime};

use super::kinds::{ALERT, ID, Kind, Writes};
use crate::access::Roles;
use crate::fields::Type::{Choice, Count, Id, Json, Own, Stamp, Text, Texts};
use crate::fields::{self, Document, Errors, Extent, optional, required, text};

/// A longer change belongs in the timetable.
const DAYS_LIMIT: i32 = 366;

/// Each kind, with the fields that it takes beside its dates.
const KINDS: [(&str, &str); 8] = [
    ("cancel_trip", "trip_id start_time"),
    ("change_platform", "trip_id start_time stop_id platform"),
    ("close_stops", "stop_ids route_id trip_id start_time from_time until_time"),
    ("short_turn", "trip_id start_time stop_id stop_sequence onto_trip_id"),
    (
        "detour",
        "stop_ids route_id trip_id start_time from_time until_time replacement_stop_ids path",
    ),
    ("add_trip", "trip_id start_time"),
    ("assign_vehicle", "vehicle_id trip_id start_time"),
    ("release_vehicle", "vehicle_id trip_id start_time"),
];
const KIND_NAMES: [&str; 8] = [
    KINDS[0].0, KINDS[1].0, KINDS[2].0, KINDS[3].0, KINDS[4].0, KINDS[5].0, KINDS[6].0, KINDS[7].0,
];

pub static SERVICE_CHANGE: Kind = Kind {
    name: "service-changes",
    readers: Roles::STAFF,
    writes: Writes::AddAndDelete(Roles::DISPATCH),
    fields: &[
        ID,
        required("kind", Choice(&KIND_NAMES)),
        optional("start_date", Id),
        optional("end_date", Id),
        optional("from_time", Text),
        optional("until_time", Text),
        optional("route_id", Id),
        optional("trip_id", Id),
        optional("start_time", Text),
        optional("stop_id", Id),
        optional("stop_sequence", Count),
        optional("stop_ids", Texts),
        optional("platform", Text),
        optional("onto_trip_id", Id),
        optional("replacement_stop_ids", Texts),
        optional("path", Json(|json| way(json).map(drop))),
        optional("vehicle_id", Id),
        optional("note", Text),
        optional("alert", Json(|json| alert_fields(json).map(drop))),
        optional("new_trip_id", Own),
        optional("author", Own),
        optional("source", Own),
        optional("created_at", Stamp),
    ],
};

pub fn read(id: &str, document: &Document) -> Result<ServiceChange, Errors> {
    let given = |field| text(document, field).ok_or(Errors::of(field, Errors::REQUIRED));
    let stop_ids = || {
        Some(ids(document, "stop_ids"))
            .filter(|ids| !ids.is_empty())
            .ok_or(Errors::of("stop_ids", Errors::REQUIRED))
    };
    let kind = match given("kind")? {
        "cancel_trip" => ChangeKind::Cancel,
        "add_trip" => given("start_time").map(|_| ChangeKind::Add)?,
        "close_stops" => ChangeKind::Close { stop_ids: stop_ids()? },
        "short_turn" => ChangeKind::ShortTurn {
            stop_id: given("stop_id")?.into(),
            stop_sequence: document
                .get("stop_sequence")
                .and_then(Value::as_u64)
                .map(|it| it as u32),
            onto_trip_id: text(document, "onto_trip_id").map(String::from),
        },
        "detour" => ChangeKind::Detour {
            stop_ids: stop_ids()?,
            replacement_stop_ids: ids(document, "replacement_stop_ids"),
            way: document.get("path").and_then(|json| way(json).ok()).unwrap_or_default(),
        },
        "assign_vehicle" => ChangeKind::Assign { vehicle_id: given("vehicle_id")?.into() },
        "release_vehicle" => ChangeKind::Release { vehicle_id: given("vehicle_id")?.into() },
        _ => ChangeKind::Platform {
            stop_id: given("stop_id")?.into(),
            platform: given("platform")?.into(),
        },
    };
    let trips = match (given("trip_id"), text(document, "route_id"), &kind) {
        (Ok(id), ..) => Trips::One(id.into(), fields::parsed(document, "start_time")?),
        (_, Some(id), ChangeKind::Close { .. } | ChangeKind::Detour { .. }) => {
            Trips::OfRoute(id.into())
        }
        (_, None, ChangeKind::Close { .. } | ChangeKind::Detour { .. }) => Trips::All,
        (Err(missing), ..) => return Err(missing),
    };
    let first = ServiceDate::from_str(given("start_date")?)
        .map_err(|cause| Errors::of("start_date", cause))?;
    let last = fields::parsed(document, "end_date")?.unwrap_or(first);
    if !(0..DAYS_LIMIT).contains(&last.days_since(first)) {
        return Err(Errors::of("end_date", "It must be from start_date to a year after it."));
    }
    let from = fields::parsed(document, "from_time")?.unwrap_or(ServiceTime(i32::MIN));
    let hours = from..fields::parsed(document, "until_time")?.unwrap_or(ServiceTime(i32::MAX));
    if hours.is_empty() {
        return Err(Errors::of(
            "until_time",
            "It must be after from_time; 02:00 that night is 26:00.",
        ));
    }
    Ok(ServiceChange { id: id.into(), dates: first..=last, hours, trips, kind })
}

/// A field that its kind does not read would seem to narrow a change, and would not.
pub fn check_fields(document: &Document) -> Result<(), Errors> {
    if document.contains_key("start_time") && !document.contains_key("trip_id") {
        return Err(Errors::of(
            "start_time",
            "It chooses a start of a trip_id. The hours are from_time and until_time.",
        ));
    }
    let takes = |fields: &str, name| fields.split(' ').any(|field| field == name);
    let (kind, own) = KINDS
        .into_iter()
        .find(|(kind, _)| Some(*kind) == text(document, "kind"))
        .unwrap_or_default();
    let given = SERVICE_CHANGE
        .fields
        .iter()
        .map(|field| field.name)
        .filter(|name| document.contains_key(*name));
    let mut strays = given
        .filter(|name| !takes(own, *name) && KINDS.iter().any(|(_, other)| takes(other, *name)));
    strays.next().map_or(Ok(()), |field| {
        Err(Errors::of(field, format!("A {kind} does not take this field.")))
    })
}

pub fn ids(document: &Document, field: &str) -> Vec<String> {
    let items = document.get(field).and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str).map(String::from).collect()
}

fn way(json: &Value) -> Result<Vec<Position>, String> {
    let points: Vec<(f64, f64)> = serde::Deserialize::deserialize(json).unwrap_or_default();
    let is_on_earth =
        |&(longitude, latitude): &(f64, f64)| longitude.abs() <= 180.0 && latitude.abs() <= 90.0;
    if points.len() < 2 || !points.iter().all(is_on_earth) {
        return Err("Expected two or more points, each as [longitude, latitude].".into());
    }
    Ok(points.into_iter().map(|(longitude, latitude)| Position { latitude, longitude }).collect())
}

/// An alert's fields, or only its header.
pub fn alert_fields(json: &Value) -> Result<Document, String> {
    let json =
        if json.is_string() { serde_json::json!({ "header_text": json }) } else { json.clone() };
    let given = json.as_object().ok_or("Expected a text, or an alert's fields.")?;
    fields::read(given, ALERT.fields, Extent::Whole).map_err(|errors| errors.to_string())
}
