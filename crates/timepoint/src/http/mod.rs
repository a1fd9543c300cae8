//! The HTTP interface. What riders see needs no token; a write does.

mod boards;
mod editions;
mod extract;
mod feeds;
mod operations;
mod telemetry;

use std::sync::Arc;

use anyhow::Context;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use tokio::net::TcpListener;
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use crate::server::{AdminToken, Hub};

pub struct App {
    hub: Arc<Hub>,
    token: AdminToken,
    editions: editions::Editions,
}

pub async fn serve(listener: TcpListener, hub: Arc<Hub>, token: AdminToken) -> anyhow::Result<()> {
    let app = Arc::new(App { hub, token, editions: editions::Editions::new() });
    // Tokens travel in headers and never in cookies, so any page may call.
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods(Any)
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers::<[HeaderName; 1]>([header::ETAG]);
    let telemetry = post(telemetry::post).layer(DefaultBodyLimit::max(telemetry::BODY_LIMIT_BYTES));
    let routes = Router::new()
        .route("/", get(operations::index))
        .route("/health", get(operations::health))
        .route("/ready", get(operations::ready))
        .route("/metrics", get(operations::metrics))
        .route("/api/telemetry/", telemetry.clone())
        .route("/api/telemetry", telemetry)
        .route("/feed/schedule/feed.zip", get(feeds::schedule))
        .route("/feed/realtime/{file}", get(feeds::realtime))
        .route("/v2/vehiclepositions/gtfsrt/{file}", get(feeds::realtime))
        .route("/v2/pid/departureboards", get(boards::departure_board))
        .route("/v2/pid/departureboards/", get(boards::departure_board))
        .fallback(async || not_found())
        .layer(cors)
        .with_state(app);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes).await.context("the HTTP server stopped")
}

/// An error in Databús's form.
fn problem(status: StatusCode, detail: &str) -> Response {
    (status, Json(serde_json::json!({ "detail": detail }))).into_response()
}

fn not_found() -> Response {
    problem(StatusCode::NOT_FOUND, "Not found.")
}
