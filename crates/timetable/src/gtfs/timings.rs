//! Turns a trip's stop times into running times, with the blanks filled in.

use super::stop_time_rows::StopTime;
use crate::{Call, CallTimes, DAY_SECS, ServiceTime};

const DAY: i32 = DAY_SECS as i32;
/// A town bus, stops included: 18 km/h. It serves where a trip has too few times to show a pace.
const USUAL_SECS_PER_M: f64 = 0.2;

/// A fault in one row that makes its whole trip unusable.
pub struct BadTrip {
    pub line: u32,
    pub cause: &'static str,
}

/// The trip's times as seconds of its service day. Blank ones are zero until [`fill_blanks`].
pub fn read(rows: &[StopTime], times: &mut Vec<CallTimes>) -> Result<(), BadTrip> {
    times.clear();
    let mut reached = 0;
    for row in rows {
        let mut advance = |ServiceTime(time)| {
            // Spreadsheets turn 24:05 into 00:05. Half a day backwards can only be that.
            let time = if reached - time > DAY / 2 { time + DAY } else { time };
            if time < reached {
                return Err(BadTrip { line: row.line, cause: "its times go backwards" });
            }
            reached = time;
            Ok(time)
        };
        times.push(match row.times {
            Some([arrival, departure]) => CallTimes {
                arrival: advance(arrival)?,
                departure: advance(departure)?,
                interpolated: false,
            },
            None => CallTimes { arrival: 0, departure: 0, interpolated: true },
        });
    }
    if times[0].interpolated {
        return Err(BadTrip { line: rows[0].line, cause: "its first stop has no time" });
    }
    Ok(())
}

/// Spreads the time between two timed calls over those between them, by distance. After the last
/// timed call, the trip keeps the pace that it had until then.
pub fn fill_blanks(times: &mut [CallTimes], calls: &[Call]) {
    let pace = |times: &[CallTimes], from: usize, to: usize| {
        let length_m = calls[to].along_m - calls[from].along_m;
        (length_m > 0.0).then(|| f64::from(times[to].arrival - times[from].departure) / length_m)
    };
    let fill = |times: &mut [CallTimes], from: usize, to: usize, secs_per_m: f64| {
        for blank in from + 1..to {
            let secs = (calls[blank].along_m - calls[from].along_m) * secs_per_m;
            let time = times[from].departure + secs.min(f64::from(DAY)).round() as i32;
            (times[blank].arrival, times[blank].departure) = (time, time);
        }
    };
    let mut from = 0;
    for to in 1..times.len() {
        if !times[to].interpolated {
            if to > from + 1 {
                fill(times, from, to, pace(times, from, to).unwrap_or(0.0));
            }
            from = to;
        }
    }
    fill(times, from, times.len(), pace(times, 0, from).unwrap_or(USUAL_SECS_PER_M));
}
