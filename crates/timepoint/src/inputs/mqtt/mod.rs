//! The embedded MQTT broker, for versions 3.1.1 and 5.
//!
//! A library reads and writes the packets. The rest is here, because a ready-made broker took 47 kB
//! for each idle device, and more time for each message than tracking and storing it.
//!
//! A `connection` follows the protocol over a `wire`. The `gate` says what its token may do, and
//! hands its reports to the engine. The `relay` passes messages on to subscribers' `mailbox`es.

mod connection;
mod gate;
mod mailbox;
mod message;
mod relay;
mod retained;
mod terms;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use relay::Relay;
pub use wire::PACKET_LIMIT_BYTES;
use wire::Socket;

use crate::server::Hub;

/// Of a topic or a filter, and of a client id: room for the longest vehicle id, twice over.
const TOPIC_LIMIT_BYTES: usize = 512;
/// What is retained or waits in a mailbox: two messages from each of a country's vehicles, and two
/// of the largest for one vehicle.
const FLEET_BYTES: usize = 64 << 20;
const VEHICLE_BYTES: usize = 2 * PACKET_LIMIT_BYTES;
const SWEEP_EVERY: Duration = Duration::from_mins(1);

pub struct Broker {
    hub: Arc<Hub>,
    relay: Mutex<Relay>,
}

impl Broker {
    pub fn new(hub: Arc<Hub>) -> Arc<Self> {
        Arc::new(Self { hub, relay: Mutex::default() })
    }

    /// `is_local` is whether `--no-auth` may apply to this connection.
    pub async fn serve(self: Arc<Self>, socket: impl Socket, is_local: bool) {
        connection::serve(&self, socket, is_local).await;
    }

    /// Ends the sessions that have expired, and those whose token has been revoked.
    pub async fn sweep(self: Arc<Self>) -> anyhow::Result<()> {
        let mut revocations = self.hub.registrar.revocations();
        loop {
            drop(tokio::time::timeout(SWEEP_EVERY, revocations.changed()).await);
            self.relay().sweep(Instant::now(), |grant| self.hub.front.access.holds(grant));
        }
    }

    fn relay(&self) -> MutexGuard<'_, Relay> {
        self.relay.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
