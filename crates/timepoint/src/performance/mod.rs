//! How the service ran, over HTTP: measures, exports and diagrams.

mod csv_file;
mod exports;
mod measures;
mod recorded;
mod tides;

use std::ops::RangeInclusive;

use timepoint_performance::diagram;
use timepoint_timetable::ServiceDate;

use crate::access::Roles;
use crate::fields::Errors;
use crate::http::{self, Call, Failure, Reply, Route};
use crate::server::Pending;

const DEFAULT_DAYS: i32 = 7;
const DAYS_LIMIT: i32 = 366;

pub fn routes() -> [Route; 3] {
    let measure = "How the service ran: punctuality, headways, running-times, service-delivered or prediction-accuracy";
    let export = "The record as CSV: stop_visits, trips_performed or vehicle_locations of TIDES, or reports to replay";
    [
        Route::new("GET /api/reports/{name}/", measure, measures::answer)
            .gives(&["application/json", "text/csv"])
            .query(["from", "to", "route_id", "direction_id", "stop_id", "by", "format"]),
        Route::new("GET /api/exports/{name}/", export, exports::answer)
            .gives(&["text/csv"])
            .query(["from", "to"]),
        Route::new(
            "GET /api/route-diagram/",
            "A route's day as time against distance",
            route_diagram,
        )
        .query(["route_id", "direction_id", "date"]),
    ]
    .map(|route| route.open_to(Roles::STAFF))
}

async fn route_diagram(call: Call) -> Reply {
    let (hub, live) = (call.hub()?, call.live()?);
    let route_id = call.text("route_id").ok_or(Errors::of("route_id", Errors::REQUIRED))?;
    let (date, direction) =
        (date(&call, "date")?.unwrap_or_else(|| live.today()), direction(&call)?);
    hub.flush(Pending::Anything).await;
    let (snapshot, now) = live.now();
    let sheet = hub.archive.turn(&snapshot, now).await.read_ahead(date, route_id).await?;
    if sheet.stop_ids.is_empty() && snapshot.timetable.routes.find(route_id).is_none() {
        return Err(Errors::of("route_id", "There is no such route.").into());
    }
    tokio::task::block_in_place(|| {
        http::json(diagram::draw(&sheet, direction, &snapshot.timetable))
    })
}

fn dates(call: &Call) -> Result<RangeInclusive<ServiceDate>, Failure> {
    let to = date(call, "to")?.unwrap_or(call.live()?.today());
    let from = date(call, "from")?.unwrap_or(to.plus_days(1 - DEFAULT_DAYS));
    match to.days_since(from) {
        ..0 => {
            Err(Errors::of("from", format!("It is after the last date, {}.", to.civil())).into())
        }
        DAYS_LIMIT.. => {
            Err(Errors::of("from", format!("A range has at most {DAYS_LIMIT} days.")).into())
        }
        _ => Ok(from..=to),
    }
}

fn date(call: &Call, name: &'static str) -> Result<Option<ServiceDate>, Failure> {
    match call.parse::<ServiceDate>(name)? {
        Some(date) if !(1970..9000).contains(&date.civil().year()) => {
            Err(Errors::of(name, "Expected a year from 1970 to 8999.").into())
        }
        date => Ok(date),
    }
}

fn direction(call: &Call) -> Result<Option<u32>, Failure> {
    match call.text("direction_id") {
        None => Ok(None),
        Some("0") => Ok(Some(0)),
        Some("1") => Ok(Some(1)),
        Some(_) => Err(Errors::of("direction_id", "Expected 0 or 1.").into()),
    }
}
