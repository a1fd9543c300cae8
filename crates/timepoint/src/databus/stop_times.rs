//! `stop-times/`. Its file can be huge, so it is served from the loaded timetable.

use serde_json::json;
use timepoint_timetable::{ServiceTime, Trip, TripIdx};

use super::escaped;
use super::lists::{self, Page};
use crate::http::{Call, Reply};

/// `trip` is what the simulator sends for `trip_id`.
pub const FILTERS: [&str; 4] = ["trip_id", "trip", "stop_id", "stop_sequence"];

pub async fn list(call: Call) -> Reply {
    let (snapshot, version) = (call.live()?.snapshot(), call.live()?.version());
    let (timetable, stop_id, sequence) =
        (&*snapshot.timetable, call.text("stop_id"), call.parse::<u32>("stop_sequence")?);
    let stop = stop_id.and_then(|id| timetable.stops.find(id));
    let mut trips: Vec<TripIdx> = match (call.text("trip_id").or(call.text("trip")), stop_id) {
        (Some(id), _) => timetable.trips.find(id).into_iter().collect(),
        (None, Some(_)) => {
            let patterns = stop.iter().flat_map(|&stop| &timetable.stops[stop].calls);
            patterns
                .flat_map(|&(pattern, _)| &timetable.patterns[pattern].starts)
                .map(|&(_, trip)| trip)
                .collect()
        }
        (None, None) => timetable.trips.indices().collect(),
    };
    trips.sort_unstable();
    trips.dedup();
    let trips =
        trips.into_iter().map(|trip| &timetable.trips[trip]).filter(|trip| !trip.is_retired);
    let rows = trips.flat_map(|trip: &Trip| {
        let calls =
            timetable.patterns[trip.pattern].calls.iter().zip(&timetable.timings[trip.timing]);
        calls.map(move |(call, times)| (trip, call, times))
    });
    let rows = rows.filter(|(_, call, _)| {
        (stop_id.is_none() || stop == Some(call.stop))
            && sequence.is_none_or(|sequence| sequence == call.stop_sequence)
    });
    let origin = call.origin();
    lists::array(&Page::of(&call)?.take(rows), |&(trip, call, times)| {
        let clock = |secs| ServiceTime(trip.start.0 + secs).to_string();
        json!({
            "url": format!("{origin}/api/stop-times/?trip_id={}&stop_sequence={}", escaped(&trip.id), call.stop_sequence),
            "feed": version.id,
            "trip_id": *trip.id,
            "stop_id": *timetable.stops[call.stop].id,
            "stop_sequence": call.stop_sequence,
            "arrival_time": clock(times.arrival),
            "departure_time": clock(times.departure),
            "stop_headsign": call.headsign.as_deref(),
            "pickup_type": call.pickup_type,
            "drop_off_type": call.drop_off_type,
            "timepoint": u8::from(call.is_timepoint),
        })
    })
}
