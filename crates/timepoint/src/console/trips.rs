//! A route's dated trips, for a driver or a dispatcher to pick from.

use serde_json::{Value, json};
use timepoint_engine::Snapshot;
use timepoint_timetable::{Schedule, ServiceDate, UnixTime};

use crate::http::{self, Call, Reply};

/// A driver may take a trip this long before it starts, and a late one this long after its end.
const AHEAD_SECS: i64 = 3 * 3600;
const BEHIND_SECS: i64 = 15 * 60;

pub async fn list(call: Call) -> Reply {
    let (snapshot, now) = call.live()?.now();
    let timetable = &*snapshot.timetable;
    let route = super::named_route(&call, timetable)?;
    let date: Option<ServiceDate> = call.parse("date")?;
    let around_now = now - BEHIND_SECS..=now + AHEAD_SECS;
    let (days, until): (Vec<_>, _) = if let Some(date) = date {
        let origin = date.origin(&timetable.zone);
        (vec![(date, origin)], origin + timetable.latest_end.secs())
    } else {
        (timetable.days_during(&around_now).collect(), *around_now.end())
    };
    let mut trips: Vec<Schedule<'_>> = Vec::new();
    for (index, pattern) in timetable.patterns.iter_enumerated().filter(|(_, it)| it.route == route)
    {
        for &(date, origin) in &days {
            trips.extend(timetable.starting(pattern, (date, origin), origin..=until));
            let added = snapshot.changes.added_to(index).iter().filter(|it| it.date == date);
            trips.extend(added.map(|&dated| timetable.schedule(dated)));
        }
    }
    trips.retain(|trip| date.is_some() || trip.runs_during(&around_now));
    trips.sort_by_key(|trip| (trip.departure(0), trip.dated));
    http::json(trips.iter().map(|trip| row(trip, &snapshot, now)).collect::<Vec<_>>())
}

fn row(schedule: &Schedule<'_>, snapshot: &Snapshot, now: UnixTime) -> Value {
    let Schedule { dated, trip, pattern, .. } = *schedule;
    let live = snapshot.trip(dated).filter(|live| now <= live.live_until);
    json!({
        "trip_id": schedule.trip_id(),
        "start_date": dated.date.to_string(),
        "start_time": dated.start.to_string(),
        "direction_id": trip.direction,
        "shape_id": trip.shape_id,
        "keeps_headway": trip.keeps_headway(),
        "origin": snapshot.timetable.stops[pattern.first().stop].name,
        "headsign": snapshot.timetable.headsign(trip),
        "departure": schedule.departure(0).0,
        "vehicle_id": live.and_then(|live| live.vehicle()),
        "is_cancelled": snapshot.is_cancelled(dated),
    })
}
