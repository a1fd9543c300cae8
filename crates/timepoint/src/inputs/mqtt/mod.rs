//! The embedded MQTT broker, for versions 3.1.1 and 5. Only this folder knows its library.
//!
//! The library speaks the protocol on each connection and routes messages. Connections are accepted
//! here, so that each has its own [`Gate`] and can be ended from outside.

mod gate;
mod line;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use gate::{ClientIds, Gate};
use line::{Line, Socket};
use mqtt5::broker::client_handler::ClientHandler;
use mqtt5::broker::router::MessageRouter;
use mqtt5::broker::sys_topics::BrokerStats;
use mqtt5::broker::transport::BrokerTransport;
use mqtt5::broker::websocket_server::WebSocketStreamWrapper;
use mqtt5::broker::{
    BrokerConfig, DynamicStorage, MemoryBackend, ResourceLimits, ResourceMonitor, StorageBackend,
};
use timepoint_engine::VEHICLES_LIMIT;
use tokio::sync::broadcast;
use tokio_tungstenite::WebSocketStream;

use crate::server::{Hub, Stream};

/// Far above any report. The library's default is one byte more than Paho will accept.
pub const PACKET_LIMIT_BYTES: usize = 64 * 1024;
/// What a subscriber that has gone away is kept waiting for.
const SESSION_EXPIRY: Duration = Duration::from_hours(1);
const SUBSCRIPTIONS_LIMIT: usize = 1000;

pub struct Broker {
    hub: Arc<Hub>,
    router: Arc<MessageRouter>,
    storage: Arc<DynamicStorage>,
    stats: Arc<BrokerStats>,
    monitor: Arc<ResourceMonitor>,
    client_ids: ClientIds,
}

impl Broker {
    pub fn new(hub: Arc<Hub>) -> Arc<Self> {
        let storage = Arc::new(DynamicStorage::Memory(MemoryBackend::new()));
        let router = MessageRouter::with_storage(storage.clone())
            .with_retained_limits(2 * VEHICLES_LIMIT, PACKET_LIMIT_BYTES);
        // The library would drop a burst of held fixes. Our queue slows its sender instead.
        let limits = ResourceLimits {
            max_message_rate_per_client: 0,
            max_bandwidth_per_client: 0,
            ..ResourceLimits::default()
        };
        Arc::new(Self {
            hub,
            router: Arc::new(router),
            storage,
            stats: Arc::new(BrokerStats::new()),
            monitor: Arc::new(ResourceMonitor::new(limits)),
            client_ids: ClientIds::default(),
        })
    }

    /// `is_local` is whether `--no-auth` may apply to this connection.
    pub async fn serve(self: Arc<Self>, socket: impl Socket, peer: SocketAddr, is_local: bool) {
        let (line, switch) = Line::new(socket, peer);
        let gate = Arc::new(Gate::new(self.clone(), switch.clone(), is_local));
        let config = BrokerConfig::new()
            .with_max_packet_size(PACKET_LIMIT_BYTES)
            .with_session_expiry(SESSION_EXPIRY)
            .with_max_subscriptions_per_client(SUBSCRIPTIONS_LIMIT)
            .with_event_handler(gate.clone());
        let (stop, stopped) = broadcast::channel(1);
        let handler = ClientHandler::new(
            // This is the library's one kind of transport that takes any stream.
            BrokerTransport::WebSocket(Box::new(line)),
            peer,
            Arc::new(config),
            self.router.clone(),
            gate.clone(),
            Some(self.storage.clone()),
            self.stats.clone(),
            self.monitor.clone(),
            stopped,
        );
        // A task of its own, so that its every wake-up does not also look for a revocation.
        let mut session = tokio::spawn(handler.run());
        tokio::select! {
            _ = &mut session => {}
            () = gate.revoked() => {
                switch.cut();
                drop(stop.send(()));
                drop(session.await);
            }
        }
        gate.leave();
    }

    pub async fn serve_websocket(
        self: Arc<Self>,
        socket: WebSocketStream<Stream>,
        peer: SocketAddr,
        is_local: bool,
    ) {
        self.serve(WebSocketStreamWrapper::new(socket), peer, is_local).await;
    }

    /// A device with a new token starts afresh. The library would refuse it until the old session expired.
    async fn forget_others_session(&self, client_id: &str, user: &str) {
        if let Ok(Some(session)) = self.storage.get_session(client_id).await
            && session.user_id.as_deref() != Some(user)
        {
            self.router.unregister_client(client_id).await;
            self.storage.queue_handle(client_id).clear(None);
            drop(self.storage.remove_all_inflight_messages(client_id).await);
            drop(self.storage.remove_session(client_id).await);
        }
    }

    /// Forgets expired sessions and messages.
    pub async fn sweep(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(Duration::from_mins(1)).await;
            self.storage.cleanup_expired().await?;
            self.router.sweep_sessions().await;
        }
    }
}
