//! What an operator's tools call.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::App;
use super::extract::Ready;

pub async fn index() -> &'static str {
    concat!(
        "Timepoint ",
        env!("CARGO_PKG_VERSION"),
        "

GET  /v2/pid/departureboards?ids=STOP_ID
GET  /feed/realtime/trip_updates.pb       (or .json)
GET  /feed/realtime/vehicle_positions.pb  (or .json)
GET  /feed/schedule/feed.zip
POST /api/telemetry/
GET  /health, /ready, /metrics
"
    )
}

pub async fn health() -> &'static str {
    "alive\n"
}

pub async fn ready(_: Ready) -> &'static str {
    "ready\n"
}

pub async fn metrics(State(app): State<Arc<App>>) -> Response {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    match app.hub.metrics.text(app.hub.live.get().map(Arc::as_ref)) {
        Ok(text) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
