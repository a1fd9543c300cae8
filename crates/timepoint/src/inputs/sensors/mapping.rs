//! Where in a tracking service's JSON each part of a report is, as a sensor's mapping says.

use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiter::JsonValue;
use serde::Deserialize;
use timepoint_timetable::UnixTime;

use crate::inputs::contract::{self, Checked, Records, Value};
use crate::inputs::{json, timestamps};

/// A misspelt path or unit is refused, since it would otherwise lose or distort a value in silence.
#[derive(Deserialize)]
pub struct Mapping {
    paths: Paths,
    #[serde(default)]
    units: Units,
    #[serde(default)]
    timestamp: TimeForm,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Paths {
    lat: String,
    lon: String,
    vehicle_id: Option<String>,
    timestamp: Option<String>,
    speed: Option<String>,
    odometer: Option<String>,
    bearing: Option<String>,
    trip_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Units {
    speed: SpeedUnit,
    odometer: DistanceUnit,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SpeedUnit {
    #[default]
    #[serde(alias = "ms", alias = "m/s")]
    Mps,
    #[serde(alias = "km/h")]
    Kmh,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum DistanceUnit {
    #[default]
    M,
    Km,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct TimeForm {
    format: Option<String>,
    tz: Option<String>,
}

impl Mapping {
    /// For one that is being saved. Databús's have a `type`, which the answer itself shows.
    pub fn check(json: &serde_json::Value) -> Result<(), String> {
        const PARTS: [&str; 4] = ["paths", "units", "timestamp", "type"];
        let mut keys = json.as_object().into_iter().flat_map(serde_json::Map::keys);
        match keys.find(|key| !PARTS.contains(&key.as_str())) {
            Some(key) => Err(format!("{key:?} is not one of {}.", PARTS.join(", "))),
            None => Self::read(json).map(drop),
        }
    }

    pub fn read(json: &serde_json::Value) -> Result<Self, String> {
        let mapping = Self::deserialize(json).map_err(|error| format!("{error}."))?;
        match &mapping.timestamp.tz {
            Some(name) if TimeZone::get(name).is_err() => {
                Err(format!("{name:?} is not a zone such as Europe/Prague."))
            }
            _ => Ok(mapping),
        }
    }

    /// A list of readings, or one. A reading that names no vehicle is of the sensor's own.
    pub fn reports(
        &self,
        body: &[u8],
        vehicle_id: &str,
        zone: &TimeZone,
    ) -> Result<Vec<Checked>, String> {
        let is_list = body.trim_ascii_start().starts_with(b"[");
        let readings = if is_list { json::items(body)? } else { vec![body] };
        let named_zone = self.timestamp.tz.as_deref().and_then(|name| TimeZone::get(name).ok());
        let zone = named_zone.as_ref().unwrap_or(zone);
        readings
            .into_iter()
            .map(|it| Ok(self.report(&json::parse(it)?, vehicle_id, zone)))
            .collect()
    }

    fn report(&self, reading: &JsonValue<'_>, vehicle_id: &str, zone: &TimeZone) -> Checked {
        let Self { paths, units, .. } = self;
        let at = |path: &Option<String>| {
            path.as_ref().map_or(Value::Absent, |path| json::at(reading, path))
        };
        contract::check(Records::Position, |name| match name {
            "vehicle_id" if paths.vehicle_id.is_none() => Value::Text(vehicle_id),
            "vehicle_id" => at(&paths.vehicle_id),
            "latitude" => json::at(reading, &paths.lat),
            "longitude" => json::at(reading, &paths.lon),
            "timestamp" => self
                .time(at(&paths.timestamp), zone)
                .map_or(Value::Absent, |time| Value::Integer(time.0)),
            "speed" => at(&paths.speed).times(match units.speed {
                SpeedUnit::Mps => 1.0,
                SpeedUnit::Kmh => 1.0 / 3.6,
            }),
            "odometer" => at(&paths.odometer).times(match units.odometer {
                DistanceUnit::M => 1.0,
                DistanceUnit::Km => 1000.0,
            }),
            "bearing" => at(&paths.bearing),
            "trip_id" => at(&paths.trip_id),
            _ => Value::Absent,
        })
    }

    fn time(&self, value: Value<'_>, zone: &TimeZone) -> Option<UnixTime> {
        let text = match value {
            Value::Text(text) => text.to_owned(),
            Value::Integer(number) => number.to_string(),
            _ => String::new(),
        };
        let Some(format) = &self.timestamp.format else { return timestamps::read(value, zone) };
        let parts = strtime::parse(format, text).ok()?;
        parts
            .to_timestamp()
            .ok()
            .or_else(|| timestamps::local(parts.to_datetime().ok()?, zone))
            .map(UnixTime::from)
    }
}
