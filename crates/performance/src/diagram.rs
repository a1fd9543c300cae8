//! A route's day as time against distance, planned and actual.

use serde::Serialize;
use timepoint_timetable::{ServiceTime, Timetable, UnixTime};

use crate::measures::stop_name;
use crate::{Call, Plan, Run, Sheet, Times};

#[derive(Serialize)]
pub struct Diagram<'a> {
    direction_id: Option<u32>,
    stops: Vec<Stop<'a>>,
    trips: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Stop<'a> {
    #[serde(rename = "stop_id")]
    id: &'a str,
    name: &'a str,
    along_m: u32,
}

/// One run, or a trip that has none.
#[derive(Serialize)]
struct Line<'a> {
    trip_id: &'a str,
    start_time: String,
    is_cancelled: bool,
    run_id: Option<String>,
    vehicle_id: Option<&'a str>,
    planned: Points,
    actual: Points,
}

type Points = Vec<(UnixTime, u32)>;

/// Distances are along the trip with the most stops. Without a direction, the first is drawn.
pub fn draw<'a>(sheet: &'a Sheet, direction: Option<u32>, timetable: &'a Timetable) -> Diagram<'a> {
    let mut trips = sheet.trips();
    let direction_id = direction.or_else(|| trips.iter().filter_map(|it| it.plan.direction).min());
    trips.retain(|trip| trip.plan.direction.is_none_or(|own| Some(own) == direction_id));
    let whole = trips.iter().map(|trip| trip.plan).filter(|plan| !plan.is_partial);
    let axis = whole.max_by_key(|plan| plan.calls.len()).map_or(&[][..], |plan| &plan.calls);
    let stops = axis.iter().map(|call| {
        let id = &sheet.stop_ids[call.stop as usize];
        Stop { id, name: stop_name(id, timetable), along_m: call.along_m }
    });
    let mut lines = Vec::new();
    for trip in &trips {
        let due = trip.plan.calls.iter().map(|call| Some(call.due(trip.start))).enumerate();
        let planned = points(trip.plan, axis, due);
        let line = |run: Option<&'a Run>| Line {
            trip_id: trip.id,
            start_time: ServiceTime((trip.start - sheet.at(0)) as i32).to_string(),
            is_cancelled: trip.is_cancelled,
            run_id: run.filter(|run| !run.is_made_up).map(|run| run.id().0.to_string()),
            vehicle_id: run.map(|run| &*run.vehicle_id),
            planned: planned.clone(),
            actual: run
                .map_or_else(Vec::new, |run| points(sheet.plan_of(run), axis, sheet.visits(run))),
        };
        lines.extend(trip.runs.iter().map(|&run| line(Some(run))));
        lines.extend(trip.runs.is_empty().then(|| line(None)));
    }
    Diagram { direction_id, stops: stops.collect(), trips: lines }
}

/// A branch is drawn only at the stops that it shares with the axis.
fn points(
    plan: &Plan,
    axis: &[Call],
    calls: impl Iterator<Item = (usize, Option<Times>)>,
) -> Points {
    let mut next = 0;
    let places = plan.calls.iter().map(|call| {
        next += axis[next..].iter().position(|it| it.stop == call.stop)? + 1;
        Some(axis[next - 1].along_m)
    });
    let places: Vec<_> = places.collect();
    let mut points: Points = calls
        .filter_map(|(call, times)| Some((call, times?, places[call]?)))
        .flat_map(|(call, Times { arrival, departure }, along_m)| {
            // A layover is no part of the trip, and would run into the line before.
            [(if call == 0 { departure } else { arrival }, along_m), (departure, along_m)]
        })
        .collect();
    points.dedup();
    points
}
