//! The web pages: the console, the driver's page and the stop display.
//!
//! The first two are written in `console/`, beside this crate's `src/`. They use the ordinary APIs,
//! and the few routes here for what those lack.

mod assets;
mod directions;
mod display;
mod network;
mod session;
mod streets;
mod trips;
mod words;

use std::future::ready;

use axum::http::StatusCode;
use serde_json::json;
pub use streets::Streets;
use timepoint_timetable::{RouteIdx, Timetable};

use crate::access::Roles;
use crate::cli::ServerOptions;
use crate::fields::Errors;
use crate::http::{self, Call, Office, Reply, Route};

/// What a server holds for its pages.
pub struct Console {
    streets: Streets,
    /// This is a demo, and it listens only on loopback.
    is_open_demo: bool,
    network: network::Cache,
}

impl Console {
    pub fn new(options: &ServerOptions) -> Self {
        let is_on_loopback = [options.http, options.https].iter().all(|it| it.ip().is_loopback());
        Self {
            streets: options.streets.clone().unwrap_or_default(),
            is_open_demo: options.is_demo && is_on_loopback,
            network: network::Cache::default(),
        }
    }
}

/// A build without the console says so in plain text.
const PAGE: &[&str] = &["text/html", "text/plain"];

pub fn routes() -> Vec<Route> {
    let page = |line, summary, file| {
        Route::new(line, summary, move |call| ready(assets::page(&call, file)))
            .public()
            .gives(PAGE)
            .tagged()
    };
    let display = |route: Route| route.for_riders().token_in_url().query(display::PARAMETERS);
    vec![
        page("GET /", "The console", "index.html"),
        page("GET /driver", "The driver's page", "driver.html"),
        display(
            Route::new("GET /board/{id}", "A stop's or a preset's display", display::page)
                .gives(&["text/html"]),
        ),
        display(
            Route::new("GET /board/{id}/stream", "Its changes", display::stream)
                .gives(&["text/event-stream"]),
        ),
        Route::new("GET /assets/{file}", "A script, style or font", assets::file)
            .public()
            .gives(&["*/*"])
            .tagged(),
        Route::new("GET /console/site", "The server's clock and settings", site).public(),
        Route::new("GET /console/network", "Routes and stops, as compact GeoJSON", network::get)
            .gives(&["application/geo+json"])
            .tagged()
            .for_riders(),
        Route::new("GET /console/trips", "A route's trips, on a date or around now", trips::list)
            .for_riders()
            .query(["route_id", "date"]),
        Route::new("GET /console/directions", "A route's stops, in order", directions::list)
            .for_riders()
            .query(["route_id"]),
        Route::new("GET /api/session/", "The caller's role", session::get).open_to(Roles::ALL),
        Route::new("DELETE /api/session/", "End the caller's sign-in", session::end)
            .open_to(Roles::ALL)
            .answers(StatusCode::NO_CONTENT),
        Route::new("POST /api/demo-login/", "Sign in to a demo on this machine", session::demo)
            .public()
            .fields(session::DEMO_FIELDS),
    ]
}

fn named_route(call: &Call, timetable: &Timetable) -> Result<RouteIdx, Errors> {
    let route = call.text("route_id").and_then(|id| timetable.routes.find(id));
    route.ok_or(Errors::of("route_id", "There is no such route."))
}

/// A page needs this before it can ask for a token, so it tells nothing of the service.
async fn site(call: Call) -> Reply {
    let (live, front) = (call.live()?, call.front());
    let timetable = &live.snapshot().timetable;
    http::json(json!({
        "now_ms": live.clock().exact().as_millisecond(),
        "timetable_id": live.version().id,
        "zone": timetable.zone.iana_name(),
        "language": timetable.language,
        "streets": front.console.streets.styles(),
        "has_demo_login": session::admits_to_demo(&call),
        "is_replica": matches!(call.app.office, Office::Elsewhere(_)),
        "riders_need_token": front.access.riders_need_token(),
        "trusts_local": front.access.trusts_local,
    }))
}
