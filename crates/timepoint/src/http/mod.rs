//! The HTTP interface. One table of [`routes`] makes the router, the access rules and the `OpenAPI`
//! document, so that none of them can miss a route.

mod accuracy;
mod body;
mod call;
mod credentials;
mod editions;
mod feeds;
pub mod gzip;
mod openapi;
mod operations;
mod route;
mod routes;
mod schemas;
mod telemetry;
pub mod websocket;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderName, Request, StatusCode, Uri, header};
pub use call::{Call, Failure, Reply, json};
pub use credentials::{caller_address, is_local};
pub use editions::Editions;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
pub use route::Route;
use timepoint_views::golemio::Map;
use tokio_util::either::Either;
use tower_http::cors::{AllowHeaders, Any, CorsLayer};
use tower_service::Service as _;

use crate::databus::Status;
use crate::inputs::mqtt::Broker;
use crate::redis::Redis;
use crate::server::{Front, Hub, Stopping, Stream};

/// How long a connection may wait to send a request's head, between requests too.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// Room for the longest URL, which is 64 KiB, and as much again for headers.
const HEAD_LIMIT_BYTES: usize = 128 * 1024;

pub struct App {
    pub front: Arc<Front>,
    pub office: Office,
    pub status: Status,
    pub map: Mutex<Map>,
}

/// Where the engine and the store are.
pub enum Office {
    Here(Arc<Hub>, Arc<Broker>),
    /// With the leader, of which this server is a replica.
    Elsewhere(Redis),
}

#[derive(Clone)]
pub struct Service(Router, Stopping);

/// Where a request came from.
#[derive(Clone, Copy)]
pub struct Peer {
    pub address: SocketAddr,
    pub is_secure: bool,
}

impl App {
    pub fn new(front: Arc<Front>, office: Office) -> Arc<Self> {
        Arc::new(Self { front, office, status: Status::new(), map: Mutex::default() })
    }

    pub fn service(self: &Arc<Self>) -> Service {
        // Tokens travel in headers and never in cookies, so any page may call.
        let cors = CorsLayer::new()
            .allow_origin(Any)
            .allow_methods(Any)
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers::<[HeaderName; 1]>([header::ETAG]);
        let router = routes::all()
            .into_iter()
            .fold(Router::new(), |router, route| route.add_to(router, self));
        let router = router
            .fallback(async |uri: Uri| Failure::not_found().at(uri.path()))
            .method_not_allowed_fallback(async |uri: Uri| {
                Failure::new(StatusCode::METHOD_NOT_ALLOWED, "Method not allowed.").at(uri.path())
            });
        // Giving the state builds each route once, and not for every request.
        Service(router.layer(cors).with_state(()), self.front.stopping.clone())
    }
}

impl Service {
    pub async fn serve(self, stream: Stream, address: SocketAddr) {
        let peer = Peer { address, is_secure: matches!(stream, Either::Right(_)) };
        let mut hold = self.1.hold();
        let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(peer);
            self.0.clone().call(request)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(HEAD_LIMIT_BYTES);
        let connection = http.serve_connection(TokioIo::new(stream), service).with_upgrades();
        let mut connection = std::pin::pin!(connection);
        // A client that breaks off or talks nonsense is no concern of anybody else's.
        tokio::select! {
            biased;
            _ = &mut connection => {}
            () = hold.stop_begun() => {
                connection.as_mut().graceful_shutdown();
                drop(connection.await);
            }
        }
    }
}
