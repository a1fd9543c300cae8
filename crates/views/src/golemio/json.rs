//! The pieces that replies are written from. Clients index every key, so an unknown value is null.

use std::fmt::Display;

use jiff::tz::TimeZone;
use serde::{Serialize, Serializer};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DAY_SECS, ServiceTime, UnixTime};

use crate::departures::Departure;

/// A JSON object, written as fast as a struct of its own would be. A `..part` adds another's keys.
macro_rules! object {
    (..$first:ident $(, ..$part:ident)*) => { object!(@ [] [$first $($part)*]) };
    ($($key:ident: $value:expr),+ $(, ..$part:ident)* $(,)?) => { object!(@ [$($key: $value),+] [$($part)*]) };
    (@ [$($key:ident: $value:expr),*] [$($part:ident)*]) => {{
        #[derive(serde::Serialize)]
        #[allow(clippy::struct_field_names)]
        struct Object<$($key,)* $($part,)*> {
            $($key: $key,)*
            $(#[serde(flatten)] $part: $part,)*
        }
        Object { $($key: $value,)* $($part,)* }
    }};
}
pub(super) use object;

#[expect(clippy::unnecessary_wraps, reason = "it ends every endpoint")]
pub fn reply(body: &impl Serialize) -> super::Reply {
    Ok(bytes(body))
}

pub fn bytes(body: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(4096);
    // These types have only text keys, so writing them to memory cannot fail.
    drop(serde_json::to_writer(&mut json, body));
    json
}

pub fn list<T, U>(items: impl IntoIterator<Item = T>, each: impl FnMut(T) -> U) -> Vec<U> {
    items.into_iter().map(each).collect()
}

pub fn point(position: Position) -> impl Serialize {
    object! { coordinates: [position.longitude, position.latitude], r#type: "Point" }
}

pub fn feature(position: Position, properties: impl Serialize) -> impl Serialize {
    object! { geometry: point(position), properties: properties, r#type: "Feature" }
}

pub fn collection(features: Vec<impl Serialize>) -> impl Serialize {
    object! { features: features, r#type: "FeatureCollection" }
}

/// To the metre.
pub fn km(metres: f64) -> f64 {
    metres.round() / 1000.0
}

/// GTFS's 0 for unknown, 1 for yes and 2 for no.
pub fn code(flag: Option<bool>) -> u8 {
    flag.map_or(0, |yes| if yes { 1 } else { 2 })
}

/// To the nearest.
pub fn minutes(row: &Departure<'_>, now: UnixTime) -> i64 {
    (row.secs_to_go(now) + 30).div_euclid(60)
}

/// Text, because the shortest wait is `<1`.
pub struct Minutes(pub i64);

impl Serialize for Minutes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 < 1 { serializer.serialize_str("<1") } else { serializer.collect_str(&self.0) }
    }
}

/// ISO 8601 with the zone's offset.
pub struct LocalTime<'a>(pub UnixTime, pub &'a TimeZone);

impl Serialize for LocalTime<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let timestamp = self.0.timestamp();
        serializer.collect_str(&timestamp.display_with_offset(self.1.to_offset(timestamp)))
    }
}

/// A value as the text that it displays as.
pub struct Shown<T>(pub T);

impl<T: Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Seconds of a service day as a time on the clock, which starts again at midnight.
pub fn clock(secs: i64) -> Shown<ServiceTime> {
    Shown(ServiceTime(secs.rem_euclid(DAY_SECS) as i32))
}
