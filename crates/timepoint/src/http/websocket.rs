//! Turns a request into a WebSocket.

use std::future::Future;

use axum::body::Body;
use axum::http::{HeaderValue, Request, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::{Call, Failure, Office, Reply, credentials};
use crate::inputs::mqtt::PACKET_LIMIT_BYTES;
use crate::server::Stream;

/// The library's default would cost each connection 128 KiB.
const BUFFER_BYTES: usize = 4096;
/// A browser may put several MQTT packets in one message.
const MESSAGE_LIMIT_BYTES: usize = 4 * PACKET_LIMIT_BYTES;

pub fn accept<F: Future<Output = ()> + Send>(
    call: Call,
    talk: impl FnOnce(WebSocketStream<Stream>) -> F + Send + 'static,
) -> Reply {
    let request = Request::from_parts(call.head, ());
    let response = create_response_with_body(&request, Body::empty);
    let response = response
        .map_err(|_| Failure::new(StatusCode::UPGRADE_REQUIRED, "This address is a WebSocket."))?;
    let upgrade = hyper::upgrade::on(request);
    tokio::spawn(async move {
        let Ok(Ok(parts)) =
            upgrade.await.map(hyper::upgrade::Upgraded::downcast::<TokioIo<Stream>>)
        else {
            return;
        };
        let limits = WebSocketConfig::default()
            .read_buffer_size(BUFFER_BYTES)
            .max_frame_size(Some(MESSAGE_LIMIT_BYTES))
            .max_message_size(Some(MESSAGE_LIMIT_BYTES));
        let socket = WebSocketStream::from_partially_read(
            parts.io.into_inner(),
            parts.read_buf.into(),
            Role::Server,
            Some(limits),
        );
        talk(socket.await).await;
    });
    Ok(response)
}

pub async fn mqtt(call: Call) -> Reply {
    let Office::Here(_, broker) = &call.app.office else { return Err(Failure::only_at_leader()) };
    let (broker, is_local) = (broker.clone(), credentials::is_local(&call.head.headers));
    let offered =
        call.head.headers.get(header::SEC_WEBSOCKET_PROTOCOL).and_then(|list| list.to_str().ok());
    let protocol = offered
        .and_then(|list| list.split(',').map(str::trim).find(|name| name.starts_with("mqtt")));
    let protocol = protocol.and_then(|name| HeaderValue::from_str(name).ok());
    let mut response = accept(call, move |socket| broker.serve(socket, is_local))?;
    response.headers_mut().extend(protocol.map(|name| (header::SEC_WEBSOCKET_PROTOCOL, name)));
    Ok(response)
}
