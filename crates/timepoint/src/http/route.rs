//! One route: who may call it, what it takes, and what answers it.

use std::future::Future;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::Router;
use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{App, Call, Failure, Reply, body, credentials};
use crate::access::Roles;
use crate::fields::Field;

pub struct Route {
    pub(super) method: Method,
    /// It has at most one `{parameter}`.
    pub(super) path: String,
    pub(super) summary: String,
    /// `None` is everybody.
    pub(super) roles: Option<Roles>,
    /// Settings may limit it, or make it need a token.
    pub(super) is_for_riders: bool,
    pub(super) query: Vec<&'static str>,
    pub(super) body: Body,
    pub(super) takes_token_in_url: bool,
    pub(super) success: StatusCode,
    /// The rest is for the `OpenAPI` document alone.
    pub(super) media_types: &'static [&'static str],
    /// Of a JSON reply and a JSON body, as [`schemas::named`](super::schemas::named) reads them.
    pub(super) reply_shape: Option<String>,
    pub(super) body_shape: Option<&'static str>,
    pub(super) missing_shape: Option<&'static str>,
    pub(super) is_tagged: bool,
    handler: Box<dyn Fn(Call) -> BoxFuture<'static, Reply> + Send + Sync>,
}

#[derive(Clone, Copy)]
pub enum Body {
    None,
    Fields(&'static [Field]),
    /// Of this media type.
    Small(&'static str),
    /// The same, and possibly large.
    Bulk(&'static str),
}

impl Route {
    /// `line` is a method and a path. Until it is opened to others, only an admin may call it.
    pub fn new<F: Future<Output = Reply> + Send + 'static>(
        line: &str,
        summary: impl Into<String>,
        handler: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self {
        let (method, path) = line.split_once(' ').unwrap_or_default();
        Self {
            method: method.parse().unwrap_or_default(),
            path: path.into(),
            summary: summary.into(),
            roles: Some(Roles::ADMIN),
            is_for_riders: false,
            query: Vec::new(),
            body: Body::None,
            takes_token_in_url: false,
            success: StatusCode::OK,
            media_types: &["application/json"],
            reply_shape: None,
            body_shape: None,
            missing_shape: None,
            is_tagged: false,
            handler: Box::new(move |call| handler(call).boxed()),
        }
    }

    pub fn public(self) -> Self {
        Self { roles: None, ..self }
    }

    pub fn for_riders(self) -> Self {
        Self { roles: None, is_for_riders: true, ..self }
    }

    pub fn open_to(self, roles: Roles) -> Self {
        Self { roles: Some(roles), ..self }
    }

    pub fn query(mut self, names: impl IntoIterator<Item = &'static str>) -> Self {
        self.query.extend(names);
        self
    }

    pub fn fields(self, fields: &'static [Field]) -> Self {
        Self { body: Body::Fields(fields), ..self }
    }

    pub fn small(self, media_type: &'static str) -> Self {
        Self { body: Body::Small(media_type), ..self }
    }

    pub fn bulk(self, media_type: &'static str) -> Self {
        Self { body: Body::Bulk(media_type), ..self }
    }

    /// For devices that cannot set a header.
    pub fn token_in_url(self) -> Self {
        Self { takes_token_in_url: true, ..self }
    }

    /// The status that a 200 from the handler becomes.
    pub fn answers(self, success: StatusCode) -> Self {
        Self { success, ..self }
    }

    /// For a reply that is not always JSON.
    pub fn gives(self, media_types: &'static [&'static str]) -> Self {
        Self { media_types, ..self }
    }

    pub fn returns(self, shape: impl Into<String>) -> Self {
        Self { reply_shape: Some(shape.into()), ..self }
    }

    pub fn takes(self, shape: &'static str) -> Self {
        Self { body_shape: Some(shape), ..self }
    }

    /// For a 404 whose body is an empty answer, and not an error.
    pub fn misses_with(self, shape: &'static str) -> Self {
        Self { missing_shape: Some(shape), ..self }
    }

    /// Its replies have an `ETag`, so it may answer 304.
    pub fn tagged(self) -> Self {
        Self { is_tagged: true, ..self }
    }

    /// A final slash may be left out or added. Databús redirects a read to the path that has one.
    pub(super) fn add_to(self, router: Router, app: &Arc<App>) -> Router {
        let method = MethodFilter::try_from(self.method.clone()).unwrap_or(MethodFilter::GET);
        let (path, is_redirected) = (
            self.path.clone(),
            self.path.starts_with("/api/")
                && self.method == Method::GET
                && !self.takes_token_in_url,
        );
        let (route, app) = (Arc::new(self), app.clone());
        let answer = on(method, async move |request: Request| route.answer(app, request).await);
        match path.strip_suffix('/') {
            Some("") => router,
            Some(bare) if is_redirected => {
                router.route(bare, on(method, async |uri: Uri| with_slash(&uri)))
            }
            Some(bare) => router.route(bare, answer.clone()),
            None => router.route(&format!("{path}/"), answer.clone()),
        }
        .route(&path, answer)
    }

    async fn answer(&self, app: Arc<App>, request: Request) -> Response {
        let has_body = !request.body().is_end_stream();
        let call = match self.admit(app, request).await {
            Ok(call) => call,
            // A body left unread ends the connection, and the client must not count on it.
            Err(failure) => {
                return (
                    has_body.then_some([(header::CONNECTION, "close")]),
                    failure.at(&self.path),
                )
                    .into_response();
            }
        };
        let reply = AssertUnwindSafe(async { (self.handler)(call).await }).catch_unwind().await;
        let reply =
            reply.unwrap_or_else(|_| Err(Failure::internal("The server's log has the cause.")));
        let mut response = reply.unwrap_or_else(|failure| failure.at(&self.path));
        if response.status() == StatusCode::OK {
            *response.status_mut() = self.success;
        }
        response
    }

    async fn admit(&self, app: Arc<App>, request: Request) -> Result<Call, Failure> {
        let (mut head, body) = request.into_parts();
        let grant = credentials::check(self, &head, &app).await?;
        let body = match self.body {
            Body::None => Bytes::new(),
            Body::Fields(_) | Body::Small(_) => body::read(body, body::SMALL_BYTES).await?,
            Body::Bulk(_) => body::read(body, body::BULK_BYTES).await?,
        };
        let mut parameter = String::new();
        if self.path.contains('{') {
            let found = RawPathParams::from_request_parts(&mut head, &())
                .await
                .map_err(|_| Failure::not_found())?;
            parameter.extend(found.iter().map(|(_, value)| value));
        }
        Ok(Call::new(app, head, grant, parameter, body))
    }
}

fn with_slash(uri: &Uri) -> Response {
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    (StatusCode::MOVED_PERMANENTLY, [(header::LOCATION, format!("{}/{query}", uri.path()))])
        .into_response()
}
