//! Every route. Databús's and Golemio's are listed in their own folders.

use axum::http::StatusCode;

use super::{Route, accuracy, feeds, openapi, operations, telemetry, websocket};
use crate::access::Roles;
use crate::{console, control, databus, golemio, performance};

const TEXT: &[&str] = &["text/plain"];

pub fn all() -> Vec<Route> {
    let feed = "A GTFS-Realtime feed: vehicle_positions, trip_updates, alerts, pid_feed or pid_display_alerts, with .pb or .json";
    let forms = &["application/x-protobuf", "application/json"];
    let realtime =
        |line| Route::new(line, feed, feeds::realtime).for_riders().gives(forms).tagged();
    let osmand = ["id", "lat", "lon", "timestamp", "speed", "bearing", "valid", "trip_id"];
    let from_tracker = |line, summary| {
        Route::new(line, summary, telemetry::tracker)
            .open_to(Roles::REPORTERS)
            .token_in_url()
            .returns("receipt")
    };
    let mut routes = vec![
        Route::new("GET /health", "Whether the process is alive", operations::health)
            .public()
            .gives(TEXT),
        Route::new("GET /ready", "Whether it is serving a timetable", operations::ready)
            .public()
            .gives(TEXT),
        Route::new("GET /metrics", "Metrics for Prometheus", operations::metrics)
            .public()
            .gives(&["application/openmetrics-text"]),
        Route::new("GET /openapi.json", "This document", openapi::document).public(),
        Route::new(
            "GET /api/docs/schema/",
            "This document, at Databús's address",
            openapi::document,
        )
        .public(),
        Route::new(
            "GET /api/timetable/",
            "The timetable in force, and those that wait",
            operations::timetable,
        )
        .returns("timetables")
        .open_to(Roles::STAFF),
        Route::new(
            "GET /api/accuracy/",
            "How good the predictions have been",
            accuracy::scoreboard,
        )
        .open_to(Roles::STAFF),
        Route::new("POST /api/timetable/reload/", "Fetch the timetable now", operations::reload)
            .returns("timetables"),
        Route::new("POST /api/telemetry/", "Send an array of reports", telemetry::batch)
            .open_to(Roles::REPORTERS)
            .bulk("application/json")
            .takes("[report]")
            .returns("receipt"),
        from_tracker("GET /api/osmand/", "Send a fix in the OsmAnd protocol").query(osmand),
        from_tracker(
            "POST /api/osmand/",
            "Send a fix in the OsmAnd protocol, as a query, a form or JSON",
        )
        .query(osmand)
        .small("application/json")
        .takes("object"),
        from_tracker("POST /api/traccar/", "Forward a position from a Traccar server")
            .small("application/json")
            .takes("object"),
        Route::new(
            "GET /mqtt",
            "MQTT over WebSocket; the token is the MQTT password",
            websocket::mqtt,
        )
        .public()
        .answers(StatusCode::SWITCHING_PROTOCOLS),
        Route::new(
            "GET /feed/schedule/feed.zip",
            "The timetable in force, as it was published",
            feeds::schedule,
        )
        .gives(&["application/zip"])
        .tagged()
        .for_riders(),
        realtime("GET /feed/realtime/{file}"),
        realtime("GET /v2/vehiclepositions/gtfsrt/{file}"),
    ];
    routes.extend(control::routes());
    routes.extend(performance::routes());
    routes.extend(console::routes());
    routes.extend(databus::routes());
    routes.extend(golemio::routes());
    routes
}
