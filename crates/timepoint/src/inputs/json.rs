//! Reports as JSON: an array over HTTP, or one object on an MQTT topic.

use jiter::{Jiter, JiterError, JsonValue, LinePosition, Peek};
use timepoint_engine::{Fault, Refusal, Report};

use super::contract::{self, Checked, ITEM_LIMIT_BYTES, ITEMS_LIMIT, Records, Refused, Value};

/// Python writes a bare `NaN`. Reading it lets one vehicle's fault cost only its own report.
const ALLOW_NAN: bool = true;
const NOT_AN_OBJECT: Refusal = Refusal { field: "report", fault: Fault::Malformed };

pub fn batch(body: &[u8]) -> Result<Vec<Checked>, String> {
    items(body)?.into_iter().map(|item| Ok(check(&parse(item)?, Records::Either, None))).collect()
}

/// The items of an array, each still unread.
pub fn items(body: &[u8]) -> Result<Vec<&[u8]>, String> {
    let (mut reader, mut items) = (Jiter::new(body).with_allow_inf_nan(), Vec::new());
    let unusable = |error: JiterError| {
        not_json(format_args!("{} at {}", error.error_type, LinePosition::find(body, error.index)))
    };
    if reader.peek().map_err(unusable)? != Peek::Array {
        return Err("the body must be a JSON array".into());
    }
    let mut next = reader.known_array().map_err(unusable)?;
    while let Some(kind) = next {
        let start = reader.current_index();
        reader.known_skip(kind).map_err(unusable)?;
        let item = reader.slice_to_current(start);
        if item.len() > ITEM_LIMIT_BYTES {
            let (index, limit) = (items.len(), ITEM_LIMIT_BYTES >> 20);
            return Err(format!("item {index} is larger than {limit} MiB"));
        }
        if items.len() == ITEMS_LIMIT {
            return Err(format!("the array has over {ITEMS_LIMIT} items"));
        }
        items.push(item);
        next = reader.array_step().map_err(unusable)?;
    }
    reader.finish().map(|()| items).map_err(unusable)
}

fn not_json(cause: impl std::fmt::Display) -> String {
    format!("the body is not JSON: {cause}")
}

/// The vehicle that an MQTT topic belongs to, and the rest of the topic.
pub fn topic_parts(topic: &str) -> Option<(&str, &str)> {
    topic.strip_prefix("transit/vehicle/")?.split_once('/')
}

/// A message on `transit/vehicle/<id>/position` or `/occupancy`. Other topics are not reports.
pub fn message(topic: &str, payload: &[u8]) -> Option<Checked> {
    let (vehicle_id, records) = match topic_parts(topic)? {
        (id, "position") => (id, Records::Position),
        (id, "occupancy") => (id, Records::Occupancy),
        _ => return None,
    };
    let json = JsonValue::parse(payload, ALLOW_NAN).unwrap_or(JsonValue::Null);
    Some(check(&json, records, Some(vehicle_id)))
}

/// A report as a device sends it.
pub fn write(report: &Report) -> serde_json::Value {
    let Report { vehicle_id, timestamp, fix, occupancy, hints } = report;
    let mut json = serde_json::json!({
        "vehicle_id": **vehicle_id,
        "timestamp": timestamp.map(|time| time.0),
        "latitude": fix.map(|fix| fix.position.latitude),
        "longitude": fix.map(|fix| fix.position.longitude),
        "speed": fix.and_then(|fix| fix.speed_mps),
        "bearing": fix.and_then(|fix| fix.bearing),
        "odometer": fix.and_then(|fix| fix.odometer_m),
        "occupancy_percentage": occupancy.and_then(|occupancy| occupancy.percentage),
        "occupancy_count": occupancy.and_then(|occupancy| occupancy.count),
        "trip_id": hints.trip_id.as_deref(),
        "start_date": hints.start_date.map(|date| date.to_string()),
        "start_time": hints.start_time.map(|time| time.to_string()),
        "route_id": hints.route_id.as_deref(),
        "block_id": hints.block_id.as_deref(),
        "run_number": hints.run_number,
        "line": hints.line.as_deref(),
        "trip_number": hints.trip_number,
        "scheduled_time": hints.scheduled_time.map(|time| time.0),
        "trip_ended": hints.trip_ended.then_some(true),
    });
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    json
}

fn check(json: &JsonValue<'_>, records: Records, vehicle_id: Option<&str>) -> Checked {
    let JsonValue::Object(fields) = json else {
        let vehicle_id = vehicle_id.map(|id| format!("{id:.255}").into());
        return Err(Refused { refusal: NOT_AN_OBJECT, vehicle_id });
    };
    contract::check(records, |name| match vehicle_id {
        Some(id) if name == "vehicle_id" => Value::Text(id),
        _ => fields
            .iter()
            .rfind(|(key, _)| key == name)
            .map_or(Value::Absent, |(_, json)| value(json)),
    })
}

/// What is at a path such as `gps.fixes.0.lat`. A key that itself has dots in it is found first.
pub(super) fn at<'a>(json: &'a JsonValue<'_>, path: &str) -> Value<'a> {
    fn child<'a, 'j>(json: &'a JsonValue<'j>, key: &str) -> Option<&'a JsonValue<'j>> {
        match json {
            JsonValue::Object(fields) => {
                fields.iter().rfind(|(name, _)| name == key).map(|(_, json)| json)
            }
            JsonValue::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }
    child(json, path).or_else(|| path.split('.').try_fold(json, child)).map_or(Value::Absent, value)
}

/// The error says why the body as a whole is unusable.
pub(super) fn parse(body: &[u8]) -> Result<JsonValue<'_>, String> {
    JsonValue::parse(body, ALLOW_NAN).map_err(|error| not_json(error.description(body)))
}

fn value<'a>(json: &'a JsonValue<'_>) -> Value<'a> {
    match json {
        JsonValue::Null => Value::Absent,
        JsonValue::Int(number) => Value::Integer(*number),
        JsonValue::BigInt(_) => Value::Number(f64::MAX),
        JsonValue::Float(number) => Value::Number(*number),
        JsonValue::Str(text) => Value::Text(text),
        JsonValue::Bool(flag) => Value::Flag(*flag),
        JsonValue::Array(_) | JsonValue::Object(_) => Value::Other,
    }
}
