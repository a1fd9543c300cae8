//! `POST /api/telemetry/`.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::extract::{Admin, Ready};
use super::{App, problem};
use crate::inputs::json;
use crate::server::Input;

/// Room for one report from each of a country's vehicles.
pub const BODY_LIMIT_BYTES: usize = 16 << 20;

#[derive(Serialize)]
struct Receipt {
    accepted: usize,
    rejected: Vec<Rejected>,
}

#[derive(Serialize)]
struct Rejected {
    index: usize,
    reason: String,
}

pub async fn post(
    State(app): State<Arc<App>>,
    _: Admin,
    _: Ready,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let reports = match body.map(|body| json::batch(&body)) {
        Ok(Ok(reports)) => reports,
        Ok(Err(cause)) => return problem(StatusCode::BAD_REQUEST, &cause),
        Err(unread) if unread.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            return problem(
                unread.status(),
                &format!("the body is larger than {} MiB", BODY_LIMIT_BYTES >> 20),
            );
        }
        Err(unread) => return problem(unread.status(), &unread.body_text()),
    };
    let count = reports.len();
    match app.hub.submit(Input::Http, reports).await {
        Ok(refusals) => {
            let rejected = refusals
                .iter()
                .map(|&(index, refusal)| Rejected { index, reason: refusal.to_string() });
            Json(Receipt { accepted: count - refusals.len(), rejected: rejected.collect() })
                .into_response()
        }
        Err(error) => problem(StatusCode::SERVICE_UNAVAILABLE, &error.to_string()),
    }
}
