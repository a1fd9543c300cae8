//! Golemio's departure board. It is never compressed: some displays cannot decode gzip.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use timepoint_views::golemio;

use super::extract::Ready;

pub async fn departure_board(Ready(live): Ready, uri: Uri) -> Response {
    let (snapshot, now) = live.now();
    match golemio::departure_board(&snapshot, uri.query().unwrap_or_default(), now) {
        Ok(json) => {
            let headers = [
                (header::CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8")),
                (
                    header::CACHE_CONTROL,
                    HeaderValue::from_static("public, s-maxage=5, stale-while-revalidate=5"),
                ),
            ];
            (headers, json).into_response()
        }
        Err(error) => {
            let status =
                StatusCode::from_u16(error.error_status).unwrap_or(StatusCode::BAD_REQUEST);
            (status, Json(error)).into_response()
        }
    }
}
