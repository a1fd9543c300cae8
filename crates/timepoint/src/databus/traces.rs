//! The trace resources: what vehicles have reported, read-only.

use std::str::FromStr;

use jiff::Timestamp;
use serde_json::{Value, json};
use timepoint_engine::lifecycle::RunId;
use timepoint_store::{ReportFilter, StoredReport};
use timepoint_timetable::UnixTime;

use super::lists::{self, Page};
use super::{escaped, iso};
use crate::access::Roles;
use crate::fields::Errors;
use crate::http::{Call, Reply, Route};
use crate::registry::kinds::VEHICLE;
use crate::server::Pending;

struct Trace {
    name: &'static str,
    /// Whether a report has a row in this trace, and that row's own fields.
    has: Option<fn(&StoredReport) -> bool>,
    fields: fn(&StoredReport) -> Option<Value>,
}

static TRACES: [Trace; 4] = [
    Trace { name: "position", has: Some(|it| it.past.report.fix.is_some()), fields: position },
    Trace { name: "stop-status", has: Some(|it| it.stop.is_some()), fields: stop_status },
    Trace {
        name: "occupancy",
        has: Some(|it| it.past.report.occupancy.is_some()),
        fields: occupancy,
    },
    // Congestion is shown live, and is not kept on record.
    Trace { name: "congestion", has: None, fields: |_| None },
];

pub fn names() -> impl Iterator<Item = &'static str> {
    TRACES.iter().map(|trace| trace.name)
}

pub fn routes() -> impl Iterator<Item = Route> {
    TRACES.iter().map(|trace| {
        let name = trace.name;
        let route = Route::new(
            &format!("GET /api/{name}/"),
            format!("List each recorded {name}"),
            |call| list(call, trace),
        );
        route
            .returns("[trace]")
            .open_to(Roles::STAFF)
            .query(["vehicle", "run", "since", "until"])
            .query(lists::PAGING)
    })
}

async fn list(call: Call, trace: &'static Trace) -> Reply {
    let (hub, page, snapshot) = (call.hub()?, Page::of(&call)?, call.live()?.snapshot());
    let Some(is_wanted) = trace.has else { return crate::http::json([(); 0]) };
    hub.flush(Pending::Anything).await;
    let (run, vehicle_id) = (call.parse("run")?.map(RunId), call.text("vehicle").map(String::from));
    let is_unknown =
        vehicle_id.as_ref().is_some_and(|id| hub.registrar.current().get(&VEHICLE, id).is_none());
    let whose = match run {
        Some(id) => ReportFilter::of_run(
            &hub.store.run(id).await?.ok_or(Errors::of("run", "There is no such run."))?,
        ),
        None => ReportFilter::all(),
    };
    let time = |name| Ok::<_, crate::http::Failure>(call.parse::<Instant>(name)?.map(|it| it.0));
    let period = time("since")?.unwrap_or_default()..=time("until")?.unwrap_or(UnixTime::NEVER);
    let vehicle_id = vehicle_id.or(whose.vehicle_id);
    let filter = ReportFilter {
        vehicle_id,
        period,
        is_wanted,
        offset: page.offset,
        limit: page.length,
        ..whose
    };
    let mut reports = hub.store.reports(filter).await?;
    // A vehicle that has been deleted still has its past.
    if is_unknown && reports.is_empty() {
        return Err(Errors::of("vehicle", "There is no such vehicle.").into());
    }
    reports.sort_by_key(StoredReport::time);
    let origin = call.origin();
    lists::array(&reports, |stored| {
        let (mut row, vehicle_id, time) = (
            (trace.fields)(stored).unwrap_or_default(),
            &stored.past.report.vehicle_id,
            stored.time(),
        );
        let (name, vehicle, secs) = (trace.name, escaped(vehicle_id), time.0);
        row["url"] =
            format!("{origin}/api/{name}/?vehicle={vehicle}&since={secs}&until={secs}").into();
        row["vehicle"] = (**vehicle_id).into();
        row["run"] = stored.past.run.map(|run| run.0.to_string()).into();
        row["timestamp"] = iso(time.timestamp(), &snapshot.timetable.zone).into();
        row
    })
}

fn position(stored: &StoredReport) -> Option<Value> {
    let fix = stored.past.report.fix?;
    let (latitude, longitude) = (fix.position.latitude, fix.position.longitude);
    Some(json!({
        "point": format!("SRID=4326;POINT ({longitude} {latitude})"),
        "latitude": latitude,
        "longitude": longitude,
        "bearing": fix.bearing,
        "odometer": fix.odometer_m,
        "speed": fix.speed_mps,
    }))
}

fn stop_status(stored: &StoredReport) -> Option<Value> {
    let stop = stored.stop.as_ref()?;
    Some(
        json!({"current_stop_sequence": stop.stop_sequence, "stop_id": stop.stop_id, "current_status": stop.status.name()}),
    )
}

fn occupancy(stored: &StoredReport) -> Option<Value> {
    let occupancy = stored.past.report.occupancy?;
    Some(json!({
        "occupancy_status": occupancy.status().name(),
        "occupancy_percentage": occupancy.percentage,
        "occupancy_count": occupancy.count,
    }))
}

/// Unix seconds, or ISO 8601 with an offset.
struct Instant(UnixTime);

impl FromStr for Instant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A plus sign in a query arrives as a space.
        let time =
            text.parse().map_or_else(|_| text.replace(' ', "+").parse(), Timestamp::from_second);
        time.map(|time| Self(time.into()))
            .map_err(|_| "Expected Unix seconds, or ISO 8601 with an offset.")
    }
}
