//! Phones and trackers that speak Traccar's languages: the OsmAnd protocol, in its query and JSON
//! forms, and a Traccar server's position forwarding.

use jiff::tz::TimeZone;
use timepoint_engine::{Fault, Refusal};

use super::contract::{self, Checked, Records, Refused, Value};
use super::{json, timestamps};

const KNOT_MPS: f64 = 1852.0 / 3600.0;

pub struct Sender<'a> {
    /// The token's own vehicle, for a message that names none.
    pub vehicle_id: Option<&'a str>,
    pub zone: &'a TimeZone,
}

/// A message's fields, by the names that a report has for them, but in the sender's own forms.
struct Message<F> {
    get: F,
    speed_unit_mps: f64,
    is_valid: bool,
}

impl Sender<'_> {
    /// OsmAnd's query or form. Further parameters, such as `trip_id`, are a report's own fields.
    pub fn parameters<'a>(&self, find: impl Fn(&str) -> Option<&'a str>) -> Checked {
        let location = find("location").and_then(|both| both.split_once(','));
        let get = |name| {
            let text = match name {
                "vehicle_id" => find("id").or(find("deviceid")),
                "latitude" => find("lat").or(location.map(|(latitude, _)| latitude)),
                "longitude" => find("lon").or(location.map(|(_, longitude)| longitude)),
                "bearing" => find("bearing").or(find("heading")),
                name => find(name),
            };
            text.map_or(Value::Absent, Value::Text)
        };
        let is_valid = !matches!(find("valid"), Some("false" | "0"));
        self.check(&Message { get, speed_unit_mps: KNOT_MPS, is_valid })
    }

    /// Traccar Client's own JSON, or what a Traccar server forwards.
    pub fn json(&self, body: &[u8]) -> Result<Checked, String> {
        let json = json::parse(body)?;
        let is_forwarded = !matches!(json::at(&json, "position"), Value::Absent);
        let get = |name| {
            let (own, forwarded) = match name {
                "vehicle_id" => ("device_id", "device.uniqueId"),
                "timestamp" => ("location.timestamp", "position.fixTime"),
                "latitude" => ("location.coords.latitude", "position.latitude"),
                "longitude" => ("location.coords.longitude", "position.longitude"),
                "speed" => ("location.coords.speed", "position.speed"),
                "bearing" => ("location.coords.heading", "position.course"),
                "odometer" => ("location.odometer", "position.attributes.odometer"),
                name if is_forwarded => {
                    return json::at(&json, &format!("position.attributes.{name}"));
                }
                name => return json::at(&json, &format!("location.extras.{name}")),
            };
            json::at(&json, if is_forwarded { forwarded } else { own })
        };
        let is_valid = !matches!(json::at(&json, "position.valid"), Value::Flag(false));
        Ok(self.check(&Message {
            get,
            speed_unit_mps: if is_forwarded { KNOT_MPS } else { 1.0 },
            is_valid,
        }))
    }

    fn check<'a>(&self, message: &Message<impl Fn(&'static str) -> Value<'a>>) -> Checked {
        let report = contract::check(Records::Either, |name| match (name, (message.get)(name)) {
            ("vehicle_id", Value::Absent) => self.vehicle_id.map_or(Value::Absent, Value::Text),
            // A phone says -1 for what it does not know.
            ("speed" | "bearing", value) if value.number().is_some_and(|number| number < 0.0) => {
                Value::Absent
            }
            ("speed", value) => value.times(message.speed_unit_mps),
            ("timestamp", value) => {
                timestamps::read(value, self.zone).map_or(value, |time| Value::Integer(time.0))
            }
            (_, value) => value,
        })?;
        if message.is_valid {
            return Ok(report);
        }
        Err(Refused {
            refusal: Refusal { field: "position", fault: Fault::Invalid },
            vehicle_id: Some(report.vehicle_id),
        })
    }
}
