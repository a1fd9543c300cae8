//! The embedded MQTT broker, for versions 3.1.1 and 5. Only this module knows its library.

use std::future::Future;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;

use anyhow::Context;
use mqtt5::QoS;
use mqtt5::broker::auth::{AuthProvider, AuthResult};
use mqtt5::broker::config::{StorageBackend, StorageConfig};
use mqtt5::broker::events::{BrokerEventHandler, ClientPublishEvent, PublishAction};
use mqtt5::broker::{BrokerConfig, MqttBroker};
use mqtt5::packet::connect::ConnectPacket;
use mqtt5::protocol::v5::reason_codes::ReasonCode;

use super::json;
use crate::server::{AdminToken, Hub, Input};

/// Far above any report. The library's default is one byte more than Paho will accept.
const PACKET_LIMIT_BYTES: usize = 64 * 1024;
const CLIENTS_LIMIT: usize = 100_000;

type Reply<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Starts listening. Returns the address, and the work of serving it.
pub async fn listen(
    address: SocketAddr,
    hub: Arc<Hub>,
    token: AdminToken,
) -> anyhow::Result<(SocketAddr, impl Future<Output = anyhow::Result<()>>)> {
    let gate = Arc::new(Gate { hub, token });
    let config = BrokerConfig::new()
        .with_bind_address(address)
        .with_max_packet_size(PACKET_LIMIT_BYTES)
        .with_max_clients(CLIENTS_LIMIT)
        .with_sys_topics_enabled(false)
        .with_storage(StorageConfig::new().with_backend(StorageBackend::Memory))
        .with_event_handler(gate.clone());
    let place = || format!("cannot listen for MQTT on {address} (choose another with --mqtt)");
    let mut broker =
        MqttBroker::with_config(config).await.with_context(place)?.with_auth_provider(gate);
    let address = broker.local_addr().with_context(place)?;
    Ok((address, async move { broker.run().await.context("the MQTT broker stopped") }))
}

struct Gate {
    hub: Arc<Hub>,
    token: AdminToken,
}

/// The password is the token. It is the admin's, so whoever gets in may use any topic.
impl AuthProvider for Gate {
    fn authenticate<'a>(
        &'a self,
        connect: &'a ConnectPacket,
        _: SocketAddr,
    ) -> Reply<'a, mqtt5::Result<AuthResult>> {
        let result =
            if connect.password.as_ref().is_some_and(|password| self.token.accepts(password)) {
                AuthResult::success_with_user("admin")
            } else {
                self.hub.metrics.count_unauthorized(Input::Mqtt);
                AuthResult::fail(ReasonCode::NotAuthorized)
            };
        Box::pin(async { Ok(result) })
    }

    fn authorize_publish<'a>(&'a self, _: &str, _: Option<&'a str>, _: &'a str) -> Reply<'a, bool> {
        Box::pin(async { true })
    }

    fn authorize_subscribe<'a>(
        &'a self,
        _: &str,
        _: Option<&'a str>,
        _: &'a str,
    ) -> Reply<'a, bool> {
        Box::pin(async { true })
    }
}

/// Reports are taken in this hook, which holds back the PUBACK. An internal subscription would be
/// acknowledged first, and could then drop them.
impl BrokerEventHandler for Gate {
    fn on_client_publish(&self, event: ClientPublishEvent) -> Reply<'_, PublishAction> {
        Box::pin(async move {
            let Some(checked) = json::message(&event.topic, &event.payload) else {
                return PublishAction::Continue;
            };
            let action =
                if checked.is_ok() { PublishAction::Continue } else { PublishAction::Handled };
            let taken = if event.qos == QoS::AtMostOnce {
                self.hub.send(Input::Mqtt, vec![checked]).await
            } else {
                self.hub.submit(Input::Mqtt, vec![checked]).await.map(drop)
            };
            if taken.is_err() {
                // The hook cannot refuse. Never answering makes the device send it again later.
                std::future::pending::<()>().await;
            }
            action
        })
    }
}
