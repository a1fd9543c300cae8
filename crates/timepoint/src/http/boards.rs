//! Golemio's departure board. It is never compressed: some displays cannot decode gzip.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::IntoResponse;
use timepoint_views::golemio;

use super::{Call, Failure, Reply};

pub async fn departure_board(call: Call) -> Reply {
    let (snapshot, now) = call.live()?.now();
    let json = golemio::departure_board(&snapshot, call.head.uri.query().unwrap_or_default(), now)
        .map_err(|error| {
            Failure::json(
                StatusCode::from_u16(error.error_status).unwrap_or(StatusCode::BAD_REQUEST),
                error,
            )
        })?;
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8")),
        (
            header::CACHE_CONTROL,
            HeaderValue::from_static("public, s-maxage=5, stale-while-revalidate=5"),
        ),
    ];
    Ok((headers, json).into_response())
}
