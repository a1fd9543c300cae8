//! The pieces that replies are written from. Clients index every key, so an unknown value is null.

use std::fmt::Display;

use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::TimeZone;
use serde::Serializer;
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DAY_SECS, ServiceTime, UnixTime};

pub(super) use super::encode::{Encode, Members, object};
use crate::departures::Departure;

#[expect(clippy::unnecessary_wraps, reason = "it ends every endpoint")]
pub fn reply(body: &impl Encode) -> super::Reply {
    // Room for a board, which would otherwise be moved several times as it grew.
    Ok(encoded(body, 16 * 1024))
}

pub fn bytes(body: &impl Encode) -> Vec<u8> {
    encoded(body, 512)
}

fn encoded(body: &impl Encode, expected_bytes: usize) -> Vec<u8> {
    let mut json = Vec::with_capacity(expected_bytes);
    body.encode(&mut json);
    json
}

pub fn list<T, U>(items: impl IntoIterator<Item = T>, each: impl FnMut(T) -> U) -> Vec<U> {
    items.into_iter().map(each).collect()
}

pub fn point(position: Position) -> impl Encode {
    object! { coordinates: [position.longitude, position.latitude], r#type: "Point" }
}

pub fn feature(position: Position, properties: impl Encode) -> impl Encode {
    object! { geometry: point(position), properties: properties, r#type: "Feature" }
}

pub fn collection(features: Vec<impl Encode>) -> impl Encode {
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

impl Encode for Minutes {
    fn encode(&self, json: &mut Vec<u8>) {
        if self.0 < 1 { "<1".encode(json) } else { quoted(json, |json| self.0.encode(json)) }
    }
}

/// For text that has nothing to escape.
fn quoted(json: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    json.push(b'"');
    write(json);
    json.push(b'"');
}

/// ISO 8601 with the zone's offset.
pub struct LocalTime<'a>(pub UnixTime, pub &'a TimeZone);

impl Encode for LocalTime<'_> {
    fn encode(&self, json: &mut Vec<u8>) {
        const PRINTER: DateTimePrinter = DateTimePrinter::new();
        let timestamp = self.0.timestamp();
        let offset = self.1.to_offset(timestamp);
        quoted(json, |json| drop(PRINTER.print_timestamp_with_offset(&timestamp, offset, json)));
    }
}

/// A value as the text that it displays as.
pub struct Shown<T>(pub T);

impl<T: Display> Encode for Shown<T> {
    fn encode(&self, json: &mut Vec<u8>) {
        drop(serde_json::Serializer::new(json).collect_str(&self.0));
    }
}

/// Seconds of a service day as a time on the clock, which starts again at midnight.
pub fn clock(secs: i64) -> Shown<ServiceTime> {
    Shown(ServiceTime(secs.rem_euclid(DAY_SECS) as i32))
}
