//! Databús's interface: its REST API, its status socket and its events. This folder only translates.

pub mod events;
mod lifecycle;
mod lists;
mod login;
mod pickers;
mod registry;
mod run_commands;
mod run_queries;
mod schedule;
mod status;
mod stop_times;
mod traces;

use std::collections::BTreeMap;

use axum::http::StatusCode;
use jiff::Timestamp;
use jiff::tz::TimeZone;
pub use status::Status;

use crate::access::Roles;
use crate::http::{self, Call, Reply, Route};
use crate::registry::kinds;

pub fn routes() -> Vec<Route> {
    let run_filters =
        ["vehicle_id", "operator_id", "route_id", "trip_id", "start_date", "state", "live"];
    let mut routes = vec![
        Route::new("GET /api/", "The address of each resource", index).public(),
        Route::new("POST /api/login/", "Exchange a name and password for a token", login::login)
            .public()
            .fields(login::FIELDS)
            .returns("sign-in"),
        Route::new("POST /api/create-run/", "Make a driver's run", run_commands::create)
            .open_to(Roles::CREW)
            .fields(run_commands::CREATE)
            .returns("new-run"),
        Route::new("POST /api/runs/{id}/update/", "Send a run an event", run_commands::update)
            .open_to(Roles::CREW)
            .fields(run_commands::UPDATE)
            .returns("run-state"),
        Route::new("GET /api/runs/", "List runs, newest first", run_queries::list)
            .returns("[run]")
            .open_to(Roles::PEOPLE)
            .query(run_filters)
            .query(lists::PAGING),
        Route::new("GET /api/runs/{id}/", "A run", run_queries::detail)
            .returns("run")
            .open_to(Roles::PEOPLE),
        Route::new("GET /api/runs/{id}/state/", "A run's state", run_queries::state)
            .returns("run-state")
            .open_to(Roles::PEOPLE),
        Route::new(
            "GET /api/runs/{id}/history/",
            "A run's transitions, and its refused commands",
            run_queries::history,
        )
        .returns("history")
        .open_to(Roles::PEOPLE),
        Route::new(
            "GET /api/runs/{id}/stop-visits/",
            "A run's observed arrivals and departures",
            run_queries::visits,
        )
        .returns("[stop-visit]")
        .open_to(Roles::PEOPLE),
        Route::new("GET /api/service-today/", "The services that run on a date", pickers::services)
            .returns("[service]")
            .for_riders()
            .query(["date"]),
        Route::new("GET /api/which-shapes/", "A route's shapes", pickers::shapes)
            .returns("[shape]")
            .for_riders()
            .query(["route_id"]),
        Route::new(
            "GET /api/find-trips/",
            "The trips of a route, service and shape",
            pickers::trips,
        )
        .returns("[object]")
        .for_riders()
        .query(["route_id", "service_id", "shape_id"]),
        Route::new("GET /api/stop-times/", "List stop times", stop_times::list)
            .returns("[object]")
            .for_riders()
            .query(stop_times::FILTERS)
            .query(lists::PAGING),
        Route::new(
            "GET /ws/status/",
            "A WebSocket that tells how many runs are in progress",
            status::socket,
        )
        .for_riders()
        .answers(StatusCode::SWITCHING_PROTOCOLS),
    ];
    routes.extend(registry::routes());
    routes.extend(schedule::routes());
    routes.extend(traces::routes());
    routes
}

async fn index(call: Call) -> Reply {
    let names = kinds::ALL
        .iter()
        .map(|kind| kind.name)
        .chain(schedule::names())
        .chain(traces::names())
        .chain(["runs", "stop-times"]);
    http::json(
        names
            .map(|name| (name, format!("{}/api/{name}/", call.origin())))
            .collect::<BTreeMap<_, _>>(),
    )
}

/// ISO 8601 with the zone's offset, which for UTC is `+00:00`.
pub fn iso(time: Timestamp, zone: &TimeZone) -> String {
    let places = if time.subsec_millisecond() == 0 { 0 } else { 3 };
    format!("{:.places$}", time.display_with_offset(zone.to_offset(time)))
}

/// Text as one part of a URL's path or query.
fn escaped(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
