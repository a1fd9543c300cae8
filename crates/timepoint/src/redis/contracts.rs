//! The records that a replica reads back. What is written has been checked at the input. In what is
//! read, a bad optional field costs only itself.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use timepoint_engine::{Fix, Occupancy};
use timepoint_timetable::UnixTime;
use timepoint_timetable::geometry::Position;

use super::records::Record;

pub type Fields = HashMap<Vec<u8>, Vec<u8>>;

const LATITUDE: &str = "latitude";
const LONGITUDE: &str = "longitude";
const BEARING: &str = "bearing";
const SPEED: &str = "speed";
const ODOMETER: &str = "odometer";
const TIMESTAMP: &str = "timestamp";
const STATUS: &str = "occupancy_status";
const PERCENTAGE: &str = "occupancy_percentage";
const COUNT: &str = "occupancy_count";

pub fn position(fix: &Fix, timestamp: UnixTime) -> Record {
    // As Python writes them, with a decimal point even in a whole number.
    let float = |number: f64| format!("{number:?}");
    Record::hash([
        (LATITUDE, Some(float(fix.position.latitude))),
        (LONGITUDE, Some(float(fix.position.longitude))),
        (BEARING, fix.bearing.map(float)),
        (SPEED, fix.speed_mps.map(float)),
        (ODOMETER, fix.odometer_m.map(float)),
        (TIMESTAMP, Some(timestamp.0.to_string())),
    ])
}

pub fn read_position(fields: &Fields) -> Option<(Fix, Option<UnixTime>)> {
    let within =
        |name, range: RangeInclusive<f64>| read(fields, name).filter(|it| range.contains(it));
    let position = Position {
        latitude: within(LATITUDE, -90.0..=90.0)?,
        longitude: within(LONGITUDE, -180.0..=180.0)?,
    };
    let fix = Fix {
        position,
        bearing: within(BEARING, 0.0..=360.0),
        speed_mps: within(SPEED, 0.0..=f32::MAX.into()),
        odometer_m: within(ODOMETER, 0.0..=f64::MAX),
    };
    Some((fix, read::<u32>(fields, TIMESTAMP).map(|secs| UnixTime(secs.into()))))
}

pub fn occupancy(occupancy: Occupancy) -> Record {
    Record::hash([
        (STATUS, Some(occupancy.status().name().into())),
        (PERCENTAGE, occupancy.percentage.map(|it| it.to_string())),
        (COUNT, occupancy.count.map(|it| it.to_string())),
    ])
}

/// The status follows from the percentage.
pub fn read_occupancy(fields: &Fields) -> Option<Occupancy> {
    let (percentage, count) = (read(fields, PERCENTAGE), read(fields, COUNT));
    percentage.or(count).map(|_| Occupancy { percentage, count })
}

fn read<T: std::str::FromStr>(fields: &Fields, name: &str) -> Option<T> {
    str::from_utf8(fields.get(name.as_bytes())?).ok()?.parse().ok()
}
