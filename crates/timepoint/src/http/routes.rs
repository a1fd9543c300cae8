//! Every route. Databús's and Golemio's are listed in their own folders.

use axum::http::StatusCode;

use super::{Route, accuracy, feeds, openapi, operations, telemetry, websocket};
use crate::access::Roles;
use crate::{console, control, databus, golemio, performance};

pub fn all() -> Vec<Route> {
    let feed = "A GTFS-Realtime feed: vehicle_positions, trip_updates, alerts, pid_feed or pid_display_alerts, with .pb or .json";
    let osmand = ["id", "lat", "lon", "timestamp", "speed", "bearing", "valid", "trip_id"];
    let from_tracker = |line, summary| {
        Route::new(line, summary, telemetry::tracker).open_to(Roles::REPORTERS).token_in_url()
    };
    let mut routes = vec![
        Route::new("GET /health", "Whether the process is alive", operations::health).public(),
        Route::new("GET /ready", "Whether it is serving a timetable", operations::ready).public(),
        Route::new("GET /metrics", "Metrics for Prometheus", operations::metrics).public(),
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
        .open_to(Roles::STAFF),
        Route::new(
            "GET /api/accuracy/",
            "How good the predictions have been",
            accuracy::scoreboard,
        )
        .open_to(Roles::STAFF),
        Route::new("POST /api/timetable/reload/", "Fetch the timetable now", operations::reload),
        Route::new("POST /api/telemetry/", "Send an array of reports", telemetry::batch)
            .open_to(Roles::REPORTERS)
            .bulk("application/json"),
        from_tracker("GET /api/osmand/", "Send a fix in the OsmAnd protocol").query(osmand),
        from_tracker(
            "POST /api/osmand/",
            "Send a fix in the OsmAnd protocol, as a query, a form or JSON",
        )
        .query(osmand)
        .bulk("application/json"),
        from_tracker("POST /api/traccar/", "Forward a position from a Traccar server")
            .bulk("application/json"),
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
        .for_riders(),
        Route::new("GET /feed/realtime/{file}", feed, feeds::realtime).for_riders(),
        Route::new("GET /v2/vehiclepositions/gtfsrt/{file}", feed, feeds::realtime).for_riders(),
    ];
    routes.extend(control::routes());
    routes.extend(performance::routes());
    routes.extend(console::routes());
    routes.extend(databus::routes());
    routes.extend(golemio::routes());
    routes
}
