//! How long keys last. Each figure is Golemio's.

use jiff::civil::time;
use jiff::tz::TimeZone;
use timepoint_timetable::{DAY_SECS, ServiceDate, UnixTime};

/// A vehicle set, or any other once it has been replaced.
pub const SET_SECS: i64 = 60;
pub const STOP_TIMES_SECS: i64 = 65 * 60;
/// As long as a position holds there.
pub const DELAY_COMPUTATION_SECS: i64 = 5 * 60;
pub const DEPARTURES_SECS: i64 = 7 * 3600;
pub const TRIP_STOPS_SECS: i64 = 6 * 3600;

/// Until the next 03:00 that leaves time to write the key again.
pub fn nightly_secs(now: UnixTime, zone: &TimeZone) -> i64 {
    const SOONEST_SECS: i64 = 120;
    let today = ServiceDate::at(now, zone);
    let nights = today.through(today.plus_days(2)).filter_map(|date| {
        zone.to_timestamp(date.civil().to_datetime(time(3, 0, 0, 0))).ok().map(UnixTime::from)
    });
    nights.map(|night| night - now).find(|&secs| secs >= SOONEST_SECS).unwrap_or(DAY_SECS)
}
