//! Times as logs and trackers write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use timepoint_timetable::UnixTime;

use super::contract::Value;

/// As seconds this is the year 5138; as milliseconds, 1973.
const MILLISECONDS_FROM: f64 = 1e11;

/// Unix seconds or milliseconds, or ISO 8601. One with no offset is in `zone`, and means nothing in
/// the hour when the clocks change.
pub fn read(value: Value<'_>, zone: &TimeZone) -> Option<UnixTime> {
    let time = match (value.number(), value) {
        (Some(number), _) if number.is_finite() && number >= 0.0 => {
            let secs = if number < MILLISECONDS_FROM { number } else { number / 1000.0 };
            Timestamp::from_second(secs as i64).ok()
        }
        (None, Value::Text(text)) => text.parse().ok().or_else(|| local(text.parse().ok()?, zone)),
        _ => None,
    };
    time.map(UnixTime::from)
}

pub fn lacks_offset(text: &str) -> bool {
    text.parse::<f64>().is_err() && text.parse::<Timestamp>().is_err()
}

pub fn local(time: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    zone.to_ambiguous_timestamp(time).unambiguous().ok()
}
