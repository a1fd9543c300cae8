//! The running server, which `serve` and `demo` share: listeners around one engine thread.

mod clock;
mod desk;
mod doors;
mod engine_thread;
mod front;
mod housekeeping;
mod hub;
pub mod leading;
pub mod learning;
mod listener;
mod metrics;
mod question;
mod recovery;
mod score_metrics;
mod signals;
mod stopping;
mod tasks;
mod tls;
mod watchdog;
mod watchers;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
pub use clock::{Clock, StartTime};
pub use desk::Desk;
pub use doors::{Addresses, Doors};
pub use front::{Front, Live};
pub use hub::{Hub, Input, NotStored, Pace, Pending, Refusals};
pub use listener::{Listener, Stream};
pub use question::Question;
pub use recovery::succeed_stored;
pub use stopping::Stopping;
pub use tasks::Tasks;
use timepoint_store::Store;
pub use watchers::Subject;

use crate::cli::{Retention, ServerOptions};
use crate::control::{implied_changes, renumbering};
use crate::http::{App, Office};
use crate::inputs::mqtt::Broker;
use crate::inputs::sensors;
use crate::outage::Outage;
use crate::registry::Registrar;
use crate::timetables::Opened;

const CLOSING: std::time::Duration = std::time::Duration::from_secs(20);
const FILING: std::time::Duration = std::time::Duration::from_secs(5);

pub struct Server {
    pub hub: Arc<Hub>,
    pub http: Addresses,
    pub mqtt: Addresses,
    /// Prague's TCP inputs, by their options.
    pub tcp: Vec<(&'static str, SocketAddr)>,
    tasks: Tasks,
}

impl Server {
    /// Listens before the timetable is loaded, so that a busy port fails at once and `/health` answers.
    pub async fn listen(
        options: &ServerOptions,
        store: Store,
        term: leading::Term,
    ) -> anyhow::Result<(Self, hub::Inbox)> {
        signals::outlive_full_files()?;
        store.forget_deleted_resources().await.ok();
        let front = Front::new(options, Arc::new(Registrar::open(store.clone()).await?), term);
        let (hub, inbox) = Hub::new(front.clone(), store);
        let (broker, mut tasks) = (Broker::new(hub.clone()), Tasks::default());
        tasks.spawn(broker.clone().sweep());
        tasks.spawn(housekeeping::follow_registry(hub.clone()));
        let mut doors = Doors::new(options, &mut tasks)?;
        let http = doors.open_http(&App::new(front, Office::Here(hub.clone(), broker.clone())))?;
        let mqtt = doors
            .open([(options.mqtt, "mqtt"), (options.mqtts, "mqtts")], move |stream, _| {
                broker.clone().serve(stream, true)
            })?;
        Ok((Self { hub, http, mqtt, tcp: Vec::new(), tasks }, inbox))
    }

    /// Brings back what was live, and starts the engine. The server is ready when this returns.
    pub async fn start(
        &mut self,
        inbox: hub::Inbox,
        opened: Opened,
        keep: Retention,
    ) -> anyhow::Result<Arc<Live>> {
        let (Opened { keeper, version, timetable, clock }, hub) = (opened, self.hub.clone());
        renumbering::follow_stored(&hub, &timetable, &version, clock.exact()).await?;
        let learned = learning::stored(&hub.store).await?;
        let mut desk =
            recovery::rebuild(&hub, timetable, Arc::new(version), learned, clock.exact()).await?;
        desk.tick();
        desk.follow(&hub.registrar.current());
        let live = Live::new(desk.engine.snapshot().clone(), desk.version.clone(), clock);
        keeper.set_gauge(&hub, &live);
        drop(hub.keeper.set(keeper));
        self.spawn(engine_thread::start(inbox, desk, live.clone(), hub.clone())?);
        self.spawn(housekeeping::tick(hub.clone()));
        self.spawn(watchdog::watch_engine(hub.clone()));
        self.spawn(housekeeping::tidy(hub.clone(), live.clone(), keep));
        self.spawn(learning::keep(hub.clone()));
        self.spawn(housekeeping::file_days(hub.clone(), live.clone()));
        self.spawn(implied_changes::keep_reviewing(hub.clone(), live.clone()));
        self.spawn(sensors::poll(hub.clone(), live.clone()));
        drop(hub.front.live.set(live.clone()));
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
        let ended = std::mem::take(&mut self.tasks).run(async { announce(&self) }).await;
        // After a failure there may be nothing left to answer with, and a standby is waiting.
        if ended.is_ok() {
            self.hub.front.stopping.drain().await;
        }
        let closed = async {
            self.hub.flush(Pending::Anything).await;
            learning::save(&self.hub, &mut Outage::default()).await;
            if let Some(live) = self.hub.front.live.get() {
                // The next start may have another timetable. If it has this one, nothing is lost.
                drop(tokio::time::timeout(FILING, self.hub.file_open_days(live)).await);
            }
            // Devices are heard until the process ends.
            let stored = self.hub.at_desk(|_| ()).await;
            self.hub.store.close().await;
            anyhow::Ok(stored?)
        };
        let closed =
            tokio::time::timeout(CLOSING, closed).await.context("the store does not answer");
        ended?;
        closed.flatten().context("stopped without storing the last unacknowledged reports")?;
        tracing::info!("stopped, with everything stored");
        Ok(())
    }
}
