//! The running server, which `serve` and `demo` share: listeners around one engine thread.

mod access;
mod clock;
mod engine_thread;
mod hub;
mod metrics;

use std::future::Future;
use std::net::SocketAddr;
use std::sync::Arc;

pub use access::AdminToken;
use anyhow::{Context, bail};
pub use clock::{Clock, StartTime};
pub use hub::{Hub, Input, Live};
use timepoint_timetable::gtfs::{Feed, Loaded};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::cli::ServerOptions;
use crate::http;
use crate::inputs::mqtt;

pub struct Server {
    pub hub: Arc<Hub>,
    pub http: SocketAddr,
    pub mqtt: SocketAddr,
    /// None of them should ever end. If one does, so does the server, rather than go stale.
    tasks: JoinSet<anyhow::Result<()>>,
}

impl Server {
    /// Listens before the timetable is loaded, so that a busy port fails at once and `/health` answers.
    pub async fn listen(
        options: &ServerOptions,
        token: AdminToken,
    ) -> anyhow::Result<(Self, hub::Inbox)> {
        let (hub, inbox) = Hub::new();
        let listener = TcpListener::bind(options.http).await.with_context(|| {
            format!("cannot listen for HTTP on {} (choose another with --http)", options.http)
        })?;
        let (mqtt, broker) = mqtt::listen(options.mqtt, hub.clone(), token).await?;
        let mut server =
            Self { hub: hub.clone(), http: listener.local_addr()?, mqtt, tasks: JoinSet::new() };
        server.spawn(broker);
        server.spawn(http::serve(listener, hub, token));
        Ok((server, inbox))
    }

    /// Starts the engine. The server is ready when this returns.
    pub fn start(
        &mut self,
        inbox: hub::Inbox,
        feed: Feed,
        loaded: Loaded,
        clock: Clock,
    ) -> anyhow::Result<Arc<Live>> {
        let Loaded { timetable, problems } = loaded;
        if let Some(first) = problems.listed.first() {
            tracing::warn!(
                "the timetable has {} problems, which `timepoint check` lists; the first is {first}",
                problems.count
            );
        }
        let today = timepoint_timetable::ServiceDate::at(clock.now(), &timetable.zone);
        if let Some(dates) = timetable.dates().filter(|dates| !dates.contains(&today)) {
            let (first, last, today) = (dates.start().civil(), dates.end().civil(), today.civil());
            tracing::warn!(
                "the timetable runs from {first} to {last}, so it has no trips today, {today}"
            );
        }
        let (live, stopped) =
            engine_thread::start(inbox, Arc::new(timetable), feed, clock, self.hub.clone())?;
        self.spawn(stopped);
        self.spawn(self.hub.clone().tick());
        Ok(live)
    }

    pub fn spawn(&mut self, task: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// Serves until a signal says to stop, or a task fails.
    pub async fn run(mut self) -> anyhow::Result<()> {
        tokio::select! {
            signal = stop_signal() => Ok(signal?),
            ended = self.tasks.join_next() => {
                ended.transpose()?.transpose()?;
                bail!("a part of the server stopped");
            }
        }
    }
}

#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        interrupt = tokio::signal::ctrl_c() => interrupt,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
