//! The values of Golemio's Redis caches, as JSON. Their keys and lifetimes are the writer's business.

pub mod config;
pub mod departures;
pub mod duties;
pub mod stops;
pub mod trips;
pub mod vehicles;

use std::collections::BTreeMap;

use jiff::Timestamp;
use timepoint_timetable::{Route, UnixTime};

use super::json::{Encode, Shown};
use super::names;

pub type Json = Vec<u8>;
/// A hash's fields, with their values.
pub type Fields = BTreeMap<String, Vec<u8>>;

/// As JavaScript writes a time: in UTC, with milliseconds.
struct Utc(Timestamp);

impl From<UnixTime> for Utc {
    fn from(time: UnixTime) -> Self {
        Self(time.timestamp())
    }
}

impl Encode for Utc {
    fn encode(&self, json: &mut Vec<u8>) {
        Shown(format_args!("{:.3}", self.0)).encode(json);
    }
}

/// Golemio's readers fail on a type that they have no name for.
fn route_type(route: &Route) -> u16 {
    const MISCELLANEOUS: u16 = 1700;
    let is_named = names::MODES.iter().any(|&(_, number)| number == route.route_type);
    if is_named { route.route_type } else { MISCELLANEOUS }
}

/// Adds to a field that holds ids with commas between them.
fn append(fields: &mut Fields, field: &str, id: &str) {
    let ids = fields.entry(field.into()).or_default();
    ids.extend((!ids.is_empty()).then_some(b','));
    ids.extend(id.as_bytes());
}
