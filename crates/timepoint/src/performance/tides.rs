//! Three tables of TIDES 1.0. Each has all of its columns, in order, and those not known are empty.

use serde_json::{Value, json};
use timepoint_engine::StopStatus;
use timepoint_performance::{Run, Sheet};
use timepoint_timetable::{ServiceDate, Timetable, UnixTime};

use super::recorded::Recorded;

pub const STOP_VISITS: &str = "service_date trip_id_performed trip_stop_sequence scheduled_stop_sequence \
    pattern_id vehicle_id dwell stop_id timepoint schedule_arrival_time schedule_departure_time \
    actual_arrival_time actual_departure_time distance boarding_1 alighting_1 boarding_2 alighting_2 \
    departure_load door_open door_close door_status ramp_deployed_time ramp_failure kneel_deployed_time \
    lift_deployed_time bike_rack_deployed bike_load revenue number_of_transactions schedule_relationship";
pub const TRIPS_PERFORMED: &str = "service_date trip_id_performed vehicle_id trip_id_scheduled route_id \
    route_type ntd_mode route_type_agency shape_id pattern_id direction_id operator_id block_id \
    trip_start_stop_id trip_end_stop_id schedule_trip_start schedule_trip_end actual_trip_start \
    actual_trip_end trip_type schedule_relationship";
pub const VEHICLE_LOCATIONS: &str = "location_ping_id service_date event_timestamp trip_id_performed \
    trip_id_scheduled trip_stop_sequence scheduled_stop_sequence vehicle_id device_id pattern_id stop_id \
    current_status latitude longitude gps_quality heading speed odometer schedule_deviation \
    headway_deviation trip_type schedule_relationship";

/// A run is what TIDES calls a trip performed.
pub struct Performed<'a> {
    pub date: ServiceDate,
    pub route_id: &'a str,
    pub sheet: &'a Sheet,
    pub run: &'a Run,
    pub timetable: &'a Timetable,
}

pub fn stop_visits(&Performed { date, sheet, run, .. }: &Performed<'_>) -> Vec<Value> {
    let (plan, start) = (sheet.plan_of(run), sheet.start_of(run));
    let (date, id) = (date.civil().to_string(), run.id().0.to_string());
    let visits = (1..).zip(sheet.visits(run)).map(|(number, (call, times))| {
        let (call, due) = (plan.calls[call], plan.calls[call].due(start));
        json!({
            "service_date": date,
            "trip_id_performed": id,
            "trip_stop_sequence": number,
            "scheduled_stop_sequence": call.stop_sequence,
            "vehicle_id": run.vehicle_id,
            "dwell": times.map(|it| it.departure - it.arrival),
            "stop_id": sheet.stop_ids[call.stop as usize],
            "timepoint": (!plan.is_partial).then_some(call.is_timepoint),
            "schedule_arrival_time": instant(due.arrival),
            "schedule_departure_time": instant(due.departure),
            "actual_arrival_time": times.map(|it| instant(it.arrival)),
            "actual_departure_time": times.map(|it| instant(it.departure)),
            "schedule_relationship": if times.is_some() { "Scheduled" } else { "Skipped" },
        })
    });
    visits.collect()
}

pub fn trip_performed(
    &Performed { date, route_id, sheet, run, timetable }: &Performed<'_>,
) -> Vec<Value> {
    let (plan, start) = (sheet.plan_of(run), sheet.start_of(run));
    let end = |place: usize| {
        let call = plan.calls.get(place).filter(|_| !plan.is_partial)?;
        let seen = sheet.visits(run).find_map(|(call, times)| times.filter(|_| call == place));
        Some((&sheet.stop_ids[call.stop as usize], call.due(start), seen))
    };
    let (first, last) = (end(0), end(plan.calls.len().saturating_sub(1)));
    let route = timetable.routes.find(route_id).map(|route| &timetable.routes[route]);
    let original = original(&run.trip_id, timetable);
    let relationship = match original {
        Some(_) => "Duplicated",
        None if plan.keeps_headway => "Unscheduled",
        None => "Scheduled",
    };
    vec![json!({
        "service_date": date.civil().to_string(),
        "trip_id_performed": run.id().0.to_string(),
        "vehicle_id": run.vehicle_id,
        "trip_id_scheduled": original.unwrap_or(&run.trip_id),
        "route_id": route_id,
        "route_type": route.and_then(|route| route_type(route.route_type)),
        "shape_id": run.shape_id,
        "direction_id": plan.direction,
        "operator_id": run.operator_id,
        "trip_start_stop_id": first.map(|(stop_id, ..)| stop_id),
        "trip_end_stop_id": last.map(|(stop_id, ..)| stop_id),
        "schedule_trip_start": first.map(|(_, due, _)| instant(due.departure)),
        "schedule_trip_end": last.map(|(_, due, _)| instant(due.arrival)),
        "actual_trip_start": first.and_then(|(.., seen)| Some(instant(seen?.departure))),
        "actual_trip_end": last.and_then(|(.., seen)| Some(instant(seen?.arrival))),
        "trip_type": "In service",
        "schedule_relationship": relationship,
    })]
}

pub fn vehicle_location(
    Recorded { stored, date, number, run, has_visits, timetable }: &Recorded<'_>,
) -> Option<Value> {
    // A run that ended with no visit performed no trip: it may have been a wrong guess.
    let run = run.filter(|run| *has_visits || !run.state.is_final());
    let (report, stop) = (&stored.past.report, run.and(stored.stop.as_ref()));
    let fix = report.fix?;
    Some(json!({
        "location_ping_id": format!("{date}-{number}"),
        "service_date": date.civil().to_string(),
        "event_timestamp": instant(stored.time()),
        "trip_id_performed": run.filter(|_| *has_visits).map(|run| run.id.0.to_string()),
        "trip_id_scheduled": run.map(|run| original(&run.trip.trip_id, timetable).unwrap_or(&run.trip.trip_id)),
        "scheduled_stop_sequence": stop.map(|stop| stop.stop_sequence),
        "vehicle_id": *report.vehicle_id,
        "stop_id": stop.map(|stop| &stop.stop_id),
        "current_status": stop.map(|stop| match stop.status {
            StopStatus::IncomingAt => "Incoming at",
            StopStatus::StoppedAt => "Stopped at",
            StopStatus::InTransitTo => "In transit to",
        }),
        "latitude": fix.position.latitude,
        "longitude": fix.position.longitude,
        "heading": fix.bearing,
        "speed": fix.speed_mps,
        "odometer": fix.odometer_m,
    }))
}

/// The timetable's trip that an added one is a copy of.
fn original<'a>(trip_id: &str, timetable: &'a Timetable) -> Option<&'a str> {
    timetable.copy_named(trip_id).map(|(trip, _)| timetable.trips.id(trip))
}

/// In UTC, which is the default form of a Table Schema's `datetime`.
fn instant(time: UnixTime) -> String {
    time.timestamp().to_string()
}

fn route_type(number: u16) -> Option<&'static str> {
    Some(match number {
        0 => "Tram / Streetcar / Light rail",
        1 => "Subway / Metro",
        2 => "Rail",
        3 => "Bus",
        4 => "Ferry",
        5 => "Cable tram",
        6 => "Aerial lift",
        7 => "Funicular",
        11 => "Trolleybus",
        12 => "Monorail",
        _ => return None,
    })
}
