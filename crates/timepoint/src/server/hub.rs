//! Where inputs hand their reports to the engine, and readers find its latest snapshot.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwap;
use timepoint_engine::{Refusal, Snapshot};
use timepoint_timetable::UnixTime;
use timepoint_timetable::gtfs::Feed;
use tokio::sync::{mpsc, oneshot};

use super::Clock;
use super::metrics::Metrics;
use crate::inputs::contract::Checked;

/// When the queue is full, senders wait, and TCP passes the wait on to the devices.
pub(super) const QUEUE_LENGTH: usize = 1024;

pub type Inbox = mpsc::Receiver<Message>;
/// Each refused report's place in its batch, and why.
pub type Refusals = Vec<(usize, Refusal)>;

pub enum Message {
    Reports { input: Input, reports: Vec<Checked>, reply: Option<oneshot::Sender<Refusals>> },
    Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Mqtt,
    Http,
    Poll,
}

impl Input {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mqtt => "mqtt",
            Self::Http => "http",
            Self::Poll => "poll",
        }
    }
}

pub struct Hub {
    queue: mpsc::Sender<Message>,
    /// Set once the timetable is loaded.
    pub live: OnceLock<Arc<Live>>,
    pub metrics: Metrics,
}

pub struct Live {
    pub(super) snapshot: ArcSwap<Snapshot>,
    pub clock: Clock,
    pub feed: Feed,
}

impl Live {
    /// The clock is read second, so that nothing in the snapshot is newer than the time.
    pub fn now(&self) -> (Arc<Snapshot>, UnixTime) {
        (self.snapshot.load_full(), self.clock.now())
    }
}

impl Hub {
    pub(super) fn new() -> (Arc<Self>, Inbox) {
        let (queue, inbox) = mpsc::channel(QUEUE_LENGTH);
        (Arc::new(Self { queue, live: OnceLock::new(), metrics: Metrics::new() }), inbox)
    }

    /// Returns once the reports are queued.
    pub async fn send(&self, input: Input, reports: Vec<Checked>) -> anyhow::Result<()> {
        self.enqueue(Message::Reports { input, reports, reply: None }).await
    }

    /// Returns once the reports show on boards.
    pub async fn submit(&self, input: Input, reports: Vec<Checked>) -> anyhow::Result<Refusals> {
        let (reply, replied) = oneshot::channel();
        self.enqueue(Message::Reports { input, reports, reply: Some(reply) }).await?;
        replied.await.map_err(|_| stopped())
    }

    /// Wakes the engine each second, so that silence is noticed when nothing arrives.
    pub(super) async fn tick(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.enqueue(Message::Tick).await?;
        }
    }

    async fn enqueue(&self, message: Message) -> anyhow::Result<()> {
        self.queue.send(message).await.map_err(|_| stopped())
    }
}

pub(super) fn stopped() -> anyhow::Error {
    anyhow::anyhow!("the engine has stopped")
}
