//! What a handler can ask of a request before it runs.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::{App, problem};
use crate::server::{Input, Live};

/// The timetable is loaded and the engine is running.
pub struct Ready(pub Arc<Live>);

impl FromRequestParts<Arc<App>> for Ready {
    type Rejection = Response;

    async fn from_request_parts(_: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let loading =
            || problem(StatusCode::SERVICE_UNAVAILABLE, "The timetable is still loading.");
        app.hub.live.get().cloned().map(Self).ok_or_else(loading)
    }
}

/// The request carries the admin token.
pub struct Admin;

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let detail = match token(&parts.headers) {
            Some(token) if app.token.accepts(token) => return Ok(Self),
            Some(_) => "Invalid token.",
            None => "Authentication credentials were not provided.",
        };
        app.hub.metrics.count_unauthorized(Input::Http);
        Err(([(header::WWW_AUTHENTICATE, "Token")], problem(StatusCode::UNAUTHORIZED, detail))
            .into_response())
    }
}

/// Databús's clients send `Authorization: Token`, Golemio's `X-Access-Token`, and others `Bearer`.
fn token(headers: &HeaderMap) -> Option<&[u8]> {
    let authorization = headers.get(header::AUTHORIZATION).and_then(|value| {
        let (scheme, token) = std::str::from_utf8(value.as_bytes()).ok()?.split_once(' ')?;
        let is_known =
            scheme.eq_ignore_ascii_case("token") || scheme.eq_ignore_ascii_case("bearer");
        is_known.then_some(token.trim().as_bytes())
    });
    authorization.or_else(|| Some(headers.get("x-access-token")?.as_bytes()))
}
