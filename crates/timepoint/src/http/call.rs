//! What a handler is given, and how it fails.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use axum::Json;
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use timepoint_store::StoreError;
use timepoint_views::golemio::ApiError;

use super::{App, Office, Peer};
use crate::access::Grant;
use crate::fields::Errors;
use crate::redis::replication::questions;
use crate::server::{Front, Hub, Live, NotStored, Question};

pub type Reply = Result<Response, Failure>;

#[expect(clippy::unnecessary_wraps, reason = "it ends most handlers")]
pub fn json(body: impl Serialize) -> Reply {
    Ok(Json(body).into_response())
}

/// A request that has passed its route's access rule.
pub struct Call {
    pub app: Arc<App>,
    pub head: Parts,
    grant: Option<Grant>,
    /// The path's one parameter.
    pub parameter: String,
    pub body: Bytes,
    query: OnceLock<Vec<(String, String)>>,
}

impl Call {
    pub(super) fn new(
        app: Arc<App>,
        head: Parts,
        grant: Option<Grant>,
        parameter: String,
        body: Bytes,
    ) -> Self {
        Self { app, head, grant, parameter, body, query: OnceLock::new() }
    }

    pub fn front(&self) -> &Front {
        &self.app.front
    }

    pub fn hub(&self) -> Result<&Hub, Failure> {
        match &self.app.office {
            Office::Here(hub, _) => Ok(hub),
            Office::Elsewhere(_) => Err(Failure::only_at_leader()),
        }
    }

    pub async fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T, Failure> {
        let answer = match &self.app.office {
            Office::Here(hub, _) => question.answer(hub).await?,
            Office::Elsewhere(redis) => {
                questions::ask(redis, &question).await.map_err(|error| {
                    Failure::new(
                        StatusCode::SERVICE_UNAVAILABLE,
                        format!("Cannot ask the leader: {error}"),
                    )
                })?
            }
        };
        serde_json::from_value(answer).map_err(Failure::internal)
    }

    pub fn live(&self) -> Result<&Live, Failure> {
        self.front().live.get().map(Arc::as_ref).ok_or_else(Failure::loading)
    }

    pub fn grant(&self) -> Result<&Grant, Failure> {
        self.grant.as_ref().ok_or_else(Failure::forbidden)
    }

    pub fn peer(&self) -> Result<Peer, Failure> {
        self.head.extensions.get().copied().ok_or_else(Failure::forbidden)
    }

    /// A query parameter, even if it is empty.
    pub fn given(&self, name: &str) -> Option<&str> {
        let parse = || {
            form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect()
        };
        self.query
            .get_or_init(parse)
            .iter()
            .rfind(|(key, _)| key == name)
            .map(|(_, value)| &**value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.given(name).filter(|text| !text.is_empty())
    }

    pub fn parse<T: FromStr<Err: Display>>(
        &self,
        name: &'static str,
    ) -> Result<Option<T>, Failure> {
        let parsed = self.text(name).map(str::parse).transpose();
        Ok(parsed.map_err(|cause: T::Err| Errors::of(name, cause.to_string()))?)
    }

    /// The server as its caller knows it, such as `https://example.org`.
    pub fn origin(&self) -> String {
        let header = |name| self.head.headers.get(name).and_then(|value| value.to_str().ok());
        let is_secure = self.peer().is_ok_and(|peer| peer.is_secure)
            || header("x-forwarded-proto") == Some("https");
        format!(
            "{}://{}",
            if is_secure { "https" } else { "http" },
            header(header::HOST.as_str()).unwrap_or("localhost")
        )
    }
}

pub(super) fn is_golemio(path: &str) -> bool {
    path.starts_with("/v") || path.starts_with("/input-gateway/")
}

pub struct Failure(Box<Refusal>);

struct Refusal {
    status: StatusCode,
    body: Value,
    header: Option<(HeaderName, String)>,
}

impl Failure {
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        Self::json(status, json!({ "detail": detail.to_string() }))
    }

    pub fn json(status: StatusCode, body: impl Serialize) -> Self {
        Self(Box::new(Refusal { status, body: json!(body), header: None }))
    }

    pub fn with(mut self, name: HeaderName, value: impl Display) -> Self {
        self.0.header = Some((name, value.to_string()));
        self
    }

    /// A plain `detail` is Databús's form of error. Under Golemio's paths it takes Golemio's.
    pub(super) fn at(self, path: &str) -> Response {
        let Refusal { status, body, header } = *self.0;
        let translated = body["detail"]
            .as_str()
            .filter(|_| is_golemio(path))
            .map(|detail| ApiError::new(status.as_u16(), detail).body);
        (status, header.map(|header| [header]), Json(translated.unwrap_or(body))).into_response()
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "Not found.")
    }

    pub fn forbidden() -> Self {
        Self::new(StatusCode::FORBIDDEN, "You do not have permission to perform this action.")
    }

    pub(super) fn loading() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "The timetable is still loading.")
    }

    pub fn only_at_leader() -> Self {
        let detail = "This server is a read replica. Send this request to the leader.";
        Self::new(StatusCode::MISDIRECTED_REQUEST, detail)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<ApiError> for Failure {
    fn from(ApiError { status, body }: ApiError) -> Self {
        Self::json(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST), body)
    }
}

impl From<Errors> for Failure {
    fn from(errors: Errors) -> Self {
        Self::json(StatusCode::BAD_REQUEST, errors)
    }
}

impl From<NotStored> for Failure {
    fn from(error: NotStored) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error).with(header::RETRY_AFTER, 5)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("The store failed: {error}"))
    }
}
