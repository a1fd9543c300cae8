//! Turns a trip's stop times into running times, with the blanks filled in.

use super::stop_times::StopTime;
use crate::{Call, CallTimes, DAY_SECS, ServiceTime};

const DAY: i32 = DAY_SECS as i32;

/// A fault in one row that makes its whole trip unusable.
pub struct BadTrip {
    pub line: u32,
    pub cause: &'static str,
}

/// The trip's times as seconds of its service day. Blank ones are zero until [`fill_blanks`].
pub fn read(rows: &[&StopTime], times: &mut Vec<CallTimes>) -> Result<(), BadTrip> {
    times.clear();
    let mut reached = 0;
    for (place, row) in rows.iter().enumerate() {
        let bad = |cause| BadTrip { line: row.line, cause };
        let Some((arrival, departure)) = row.times else {
            if place == 0 || place + 1 == rows.len() {
                return Err(bad("its first and last stops need times"));
            }
            times.push(CallTimes { arrival: 0, departure: 0, interpolated: true });
            continue;
        };
        let mut advance = |ServiceTime(time)| {
            // Spreadsheets turn 24:05 into 00:05. Half a day backwards can only be that.
            let time = if reached - time > DAY / 2 { time + DAY } else { time };
            if time < reached {
                return Err(bad("its times go backwards"));
            }
            reached = time;
            Ok(time)
        };
        times.push(CallTimes {
            arrival: advance(arrival)?,
            departure: advance(departure)?,
            interpolated: false,
        });
    }
    Ok(())
}

/// Spreads the time between two timed calls over those between them, by distance.
pub fn fill_blanks(times: &mut [CallTimes], calls: &[Call]) {
    let mut from = 0;
    for to in 1..times.len() {
        if times[to].interpolated {
            continue;
        }
        let (left, secs) = (times[from].departure, times[to].arrival - times[from].departure);
        let length_m = (calls[to].along_m - calls[from].along_m).max(f64::EPSILON);
        for blank in from + 1..to {
            let share = (calls[blank].along_m - calls[from].along_m) / length_m;
            let time = left + (f64::from(secs) * share).round() as i32;
            (times[blank].arrival, times[blank].departure) = (time, time);
        }
        from = to;
    }
}
