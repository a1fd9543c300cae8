//! The bodies of the REST API as JSON Schemas, by the names that routes give them.

use serde_json::{Map, Value, json};

use crate::fields::Type;
use crate::inputs::contract::{HINT_FIELDS, NUMBER_FIELDS};
use crate::registry::kinds::{self, Kind, TOKEN};

/// Each with its fields. A type that ends in `?` may be null, and one in brackets is a list.
const OBJECTS: [(&str, &str); 18] = [
    ("created", "id:string"),
    ("receipt", "accepted:integer rejected:[rejection]"),
    ("rejection", "index:integer reason:string"),
    ("sign-in", "token:string operator_id:string first_name:string last_name:string"),
    ("new-run", "status:string run_id:string run_lifecycle_state:string"),
    ("run-state", "status:string run_lifecycle_state:string"),
    (
        "run",
        "url:string run_id:string vehicle_id:string operator_id:string? route_id:string \
        trip_id:string direction_id:integer? shape_id:string? start_date:string? start_time:string? \
        run_lifecycle_state:string request_timestamp:string last_event_at:string",
    ),
    ("history", "run_id:string transitions:[step] refused:[step]"),
    ("step", "event:string from_state:string timestamp:string actor_role:string"),
    (
        "stop-visit",
        "stop_sequence:integer stop_id:string skipped:boolean arrival_time:string? \
        departure_time:string? scheduled_arrival_time:string scheduled_departure_time:string",
    ),
    ("trace", "url:string vehicle:string run:string? timestamp:string"),
    ("service", "service_id:string"),
    ("shape", "shape_id:string shape_name:string shape_from:string shape_to:string"),
    ("timetables", "in_force:timetable waiting:[timetable] error:string?"),
    ("timetable", "id:string source:string first_day:string? last_day:string?"),
    ("golemio-error", "error_message:string error_status:integer"),
    ("empty-board", "departures:[object]"),
    ("object", ""),
];

pub fn all() -> Map<String, Value> {
    let objects = OBJECTS.iter().map(|&(name, fields)| {
        let fields = fields.split_whitespace().filter_map(|field| field.split_once(':'));
        (name, object(fields.map(|(name, of)| (name.into(), named(of))).collect()))
    });
    let resources = kinds::ALL.iter().map(|kind| (kind.name, resource(kind)));
    let all = objects.chain(resources).chain([("report", report())]);
    all.map(|(name, schema)| (name.into(), schema)).collect()
}

/// The schema of a type as [`OBJECTS`] spells it.
pub fn named(name: &str) -> Value {
    if let Some(item) = name.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        return json!({"type": "array", "items": named(item)});
    }
    match (name, name.strip_suffix('?')) {
        (_, Some(name)) => or_null(&named(name)),
        ("string" | "integer" | "boolean", _) => json!({ "type": name }),
        _ => json!({"$ref": format!("#/components/schemas/{name}")}),
    }
}

fn or_null(schema: &Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

fn object(properties: Map<String, Value>) -> Value {
    let required: Vec<_> = properties.keys().cloned().collect();
    json!({"type": "object", "required": required, "properties": Value::Object(properties)})
}

/// Even a required field can be null, as in a vehicle that its first report registered.
fn resource(kind: &Kind) -> Value {
    let shown = kind.fields.iter().filter(|field| !matches!(field.of, Type::Secret));
    let fields = shown.map(|field| (field.name.to_owned(), or_null(&field.of.schema())));
    let address = ("url".into(), named("string"));
    let mut schema = object(std::iter::once(address).chain(fields).collect());
    if kind == &TOKEN {
        schema["properties"]["token"] =
            json!({"type": "string", "description": "The secret, shown only when it is made"});
    }
    schema
}

fn report() -> Value {
    let of = |name| match name {
        "run_number" | "trip_number" | "scheduled_time" => named("integer"),
        "trip_ended" => named("boolean"),
        _ => named("string"),
    };
    let numbers = NUMBER_FIELDS.into_iter().chain(["timestamp"]);
    let numbers = numbers.map(|name| (name.to_owned(), json!({"type": "number"})));
    let texts = HINT_FIELDS.into_iter().chain(["vehicle_id"]).map(|name| (name.into(), of(name)));
    let properties: Map<_, _> = numbers.chain(texts).collect();
    json!({"type": "object", "required": ["vehicle_id"], "properties": properties})
}
