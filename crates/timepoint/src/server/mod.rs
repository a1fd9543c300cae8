//! The running server, which `serve` and `demo` share: listeners around one engine thread.

mod clock;
mod desk;
mod engine_thread;
mod housekeeping;
mod hub;
pub mod leading;
mod listener;
mod metrics;
mod recovery;
mod signals;
mod tls;

use std::future::Future;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{bail, ensure};
use arc_swap::ArcSwap;
pub use clock::{Clock, StartTime};
pub use desk::Desk;
pub use hub::{Hub, Input, Live, NotStored, Pace, Pending, Refusals};
pub use listener::{Listener, Stream};
use timepoint_store::Store;
use tls::Tls;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::access::Access;
use crate::cli::{Retention, ServerOptions};
use crate::http::App;
use crate::inputs::mqtt::Broker;
use crate::inputs::sensors;
use crate::registry::Registrar;
use crate::timetables::Opened;

const CLOSING: std::time::Duration = std::time::Duration::from_secs(25);

pub struct Server {
    pub hub: Arc<Hub>,
    pub http: SocketAddr,
    pub mqtt: SocketAddr,
    /// HTTP and MQTT over TLS.
    pub secure: Option<(SocketAddr, SocketAddr)>,
    /// Prague's TCP inputs, by their options.
    pub tcp: Vec<(&'static str, SocketAddr)>,
    /// None of them should ever end. If one does, so does the server, rather than go stale.
    tasks: JoinSet<anyhow::Result<()>>,
}

impl Server {
    /// Listens before the timetable is loaded, so that a busy port fails at once and `/health` answers.
    pub async fn listen(
        options: &ServerOptions,
        store: Store,
        term: leading::Term,
    ) -> anyhow::Result<(Self, hub::Inbox)> {
        signals::outlive_full_files()?;
        let tls = options
            .tls_cert
            .clone()
            .zip(options.tls_key.clone())
            .map(|(cert, key)| Tls::open(cert, key))
            .transpose()?;
        ensure!(
            tls.is_some() || options.tls_cert.is_none() && options.tls_key.is_none(),
            "TLS needs both --tls-cert and --tls-key"
        );
        let mut pairs = vec![[(options.http, "http", None), (options.mqtt, "mqtt", None)]];
        if tls.is_some() {
            pairs.push([
                (options.https, "https", tls.clone()),
                (options.mqtts, "mqtts", tls.clone()),
            ]);
        }
        for (address, option, _) in pairs.iter().flatten().filter(|_| options.no_auth) {
            ensure!(
                address.ip().is_loopback(),
                "--no-auth works only on loopback, and --{option} is {address}"
            );
        }

        store.forget_deleted_resources().await.ok();
        let registrar = Arc::new(Registrar::open(store.clone()).await?);
        let access = Access::new(registrar.clone(), options);
        let (hub, inbox) = Hub::new(store, term, registrar, access);
        let broker = Broker::new(hub.clone());
        let app = App::new(hub.clone(), broker.clone());
        let (mut tasks, mut addresses) = (JoinSet::new(), Vec::new());
        for pair in pairs {
            let [http, mqtt] =
                pair.map(|(address, option, tls)| Listener::bind(address, option, tls));
            let (http, mqtt, service, broker) = (http?, mqtt?, app.service(), broker.clone());
            addresses.push((http.address, mqtt.address));
            tasks.spawn(http.run(move |stream, peer| service.clone().serve(stream, peer)));
            tasks.spawn(mqtt.run(move |stream, peer| broker.clone().serve(stream, peer, true)));
        }
        tasks.spawn(broker.sweep());
        tasks.spawn(app.status.clone().announce(hub.clone()));
        tasks.spawn(housekeeping::follow_registry(hub.clone()));
        if let Some(tls) = tls {
            tasks.spawn(tls.watch());
        }
        let (http, mqtt) = addresses[0];
        Ok((
            Self { hub, http, mqtt, secure: addresses.get(1).copied(), tcp: Vec::new(), tasks },
            inbox,
        ))
    }

    /// Brings back what was live, and starts the engine. The server is ready when this returns.
    pub async fn start(
        &mut self,
        inbox: hub::Inbox,
        opened: Opened,
        keep: Retention,
    ) -> anyhow::Result<Arc<Live>> {
        let (Opened { keeper, version, mut timetable, clock }, hub) = (opened, self.hub.clone());
        recovery::succeed_stored(&hub.store, &mut timetable, &version, clock.now()).await?;
        let mut desk =
            recovery::rebuild(&hub.store, Arc::new(timetable), Arc::new(version), clock.exact())
                .await?;
        desk.tick();
        desk.follow(&hub.registrar.current());
        let snapshot = ArcSwap::from_pointee(desk.engine.snapshot().clone());
        let live = Arc::new(Live {
            snapshot,
            version: ArcSwap::new(desk.version.clone()),
            published: watch::Sender::new(()),
            clock,
            keeper,
        });
        self.spawn(engine_thread::start(inbox, desk, live.clone(), hub.clone())?);
        self.spawn(housekeeping::tick(hub.clone()));
        self.spawn(housekeeping::tidy(hub.clone(), live.clone(), keep));
        self.spawn(sensors::poll(hub.clone(), live.clone()));
        drop(hub.live.set(live.clone()));
        Ok(live)
    }

    pub fn spawn(&mut self, task: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// Serves until a signal says to stop, or a task fails. `announce` is called once signals are heard.
    pub async fn run(
        mut self,
        announce: impl FnOnce(&Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let stop = signals::stop()?;
        announce(&self)?;
        let ended = tokio::select! {
            () = stop => None,
            ended = self.tasks.join_next() => ended,
        };
        self.tasks.abort_all();
        let closed = async {
            self.hub.flush(Pending::Anything).await;
            self.hub.store.close().await;
        };
        if tokio::time::timeout(CLOSING, closed).await.is_err() {
            tracing::warn!("the store does not answer, so the last second's reports may be lost");
        }
        if ended.transpose()?.transpose()?.is_some() {
            bail!("a part of the server stopped");
        }
        Ok(())
    }
}
