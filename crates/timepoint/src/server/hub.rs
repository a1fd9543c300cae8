//! Where inputs hand their reports and commands to the engine. Only a leader has one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use timepoint_engine::Refusal;
use timepoint_performance::Archive;
use timepoint_store::Store;
use timepoint_timetable::Timetable;
use tokio::sync::{Notify, SetOnce, mpsc, oneshot};

use super::{Desk, Front, Live};
use crate::access::Logins;
use crate::control::input_health::InputHealth;
use crate::inputs::contract::Checked;
use crate::registry::{Edit, EditError, Registrar};
use crate::timetables::{Keeper, Version};

/// When the queue is full, senders wait, and TCP passes the wait on to the devices.
const QUEUE_LENGTH: usize = 1024;

/// Waking the engine and publishing cost more than a fix does, so reports that nobody is hurrying
/// are taken this often, together.
const GATHERING: Duration = Duration::from_millis(25);

/// Each refused report's place in its batch, and why.
pub type Refusals = Vec<(usize, Refusal)>;
/// Called once its work is stored and published. If that fails, it is dropped.
pub(super) type Answer = Box<dyn FnOnce() + Send>;
type Errand = Box<dyn FnOnce(&mut Desk) -> Answer + Send>;

pub enum Message {
    Reports {
        input: Input,
        reports: Vec<Checked>,
        reply: Option<(Pace, oneshot::Sender<Refusals>)>,
    },
    Errand(Errand),
    Timetable(Box<(Version, Timetable)>, oneshot::Sender<()>),
    Flush(Pending, oneshot::Sender<()>),
    /// Patient senders have waited long enough.
    Commit,
    Tick,
}

impl Message {
    fn is_urgent(&self) -> bool {
        !matches!(self, Self::Reports { reply: None | Some((Pace::Patient, _)), .. })
    }
}

/// The engine's end of the queue.
pub struct Inbox {
    queue: mpsc::Receiver<Message>,
    /// Rung for a message that cannot wait.
    bell: std::sync::mpsc::Receiver<()>,
    emptied: Instant,
}

impl Inbox {
    /// Adds all that is waiting to `batch`, and says whether there was any. It blocks its thread.
    pub(super) async fn gather(&mut self, batch: &mut Vec<Message>) -> bool {
        let _rung_or_not = self.bell.recv_timeout(GATHERING.saturating_sub(self.emptied.elapsed()));
        let count = self.queue.recv_many(batch, QUEUE_LENGTH).await;
        self.emptied = Instant::now();
        count > 0
    }
}

/// A commit costs as much as dozens of reports, so reports share one where they can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The sender has more to send once it is answered.
    Hurried,
    Patient,
}

/// What a reader of the store must not miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pending {
    Transitions,
    Anything,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("The server cannot store data at present.")]
pub struct NotStored;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Mqtt,
    Http,
    Poll,
    Sensor,
    Phone,
    Mpvnet,
    Tcp,
    Jis,
}

impl Input {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mqtt => "mqtt",
            Self::Http => "http",
            Self::Poll => "poll",
            Self::Sensor => "sensor",
            Self::Phone => "phone",
            Self::Mpvnet => "mpvnet",
            Self::Tcp => "tcp",
            Self::Jis => "jis",
        }
    }
}

pub struct Hub {
    queue: mpsc::Sender<Message>,
    bell: std::sync::mpsc::SyncSender<()>,
    pub front: Arc<Front>,
    pub store: Store,
    pub archive: Arc<Archive>,
    pub registrar: Arc<Registrar>,
    pub logins: Logins,
    pub health: InputHealth,
    /// Set once the timetable is loaded.
    pub keeper: SetOnce<Keeper>,
    /// Told when transitions have been stored.
    pub transitions: Notify,
}

impl Hub {
    pub(super) fn new(front: Arc<Front>, store: Store) -> (Arc<Self>, Inbox) {
        let ((queue, inbox), registrar) = (mpsc::channel(QUEUE_LENGTH), front.registrar.clone());
        let (logins, keeper, transitions) =
            (Logins::new(registrar.clone()), SetOnce::new(), Notify::new());
        let (bell, heard) = std::sync::mpsc::sync_channel(1);
        let archive = Arc::new(Archive::new(store.clone()));
        (
            Arc::new(Self {
                queue,
                bell,
                front,
                store,
                archive,
                registrar,
                logins,
                health: InputHealth::default(),
                keeper,
                transitions,
            }),
            Inbox { queue: inbox, bell: heard, emptied: Instant::now() },
        )
    }

    /// Returns once the reports are queued. They are stored within a second.
    pub async fn send(&self, input: Input, reports: Vec<Checked>) {
        self.enqueue(Message::Reports { input, reports, reply: None }).await;
    }

    /// Returns once the reports are stored, and show on boards.
    pub async fn submit(
        &self,
        input: Input,
        reports: Vec<Checked>,
        pace: Pace,
    ) -> Result<Refusals, NotStored> {
        self.ask(|reply| Message::Reports { input, reports, reply: Some((pace, reply)) }).await
    }

    /// Has the engine's thread do some work, alone. Returns once what it did is stored.
    pub async fn at_desk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Desk) -> T + Send + 'static,
    ) -> Result<T, NotStored> {
        self.ask(|reply| {
            Message::Errand(Box::new(|desk| {
                let result = work(desk);
                Box::new(|| drop(reply.send(result)))
            }))
        })
        .await
    }

    pub async fn change_timetable(
        &self,
        version: Version,
        timetable: Timetable,
    ) -> Result<(), NotStored> {
        self.ask(|reply| Message::Timetable(Box::new((version, timetable)), reply)).await
    }

    /// Changes the registry. Returns once that is stored, and shows on boards.
    pub async fn edit<T>(
        &self,
        live: &Live,
        change: impl FnOnce(&mut Edit) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        let result = self.registrar.edit(live.clock().exact(), change).await?;
        self.flush(Pending::Anything).await;
        Ok(result)
    }

    /// Brings the store up to what feeds and boards show, as far as it can be.
    pub async fn flush(&self, pending: Pending) {
        let _either_way = self.ask(|reply| Message::Flush(pending, reply)).await;
    }

    /// Files the days that the timetable in force still has a say in, before another takes its place.
    pub async fn file_open_days(&self, live: &Live) -> timepoint_store::Result<()> {
        let (snapshot, now) = live.now();
        self.archive.turn(&snapshot, now).await.file_open_days().await
    }

    async fn ask<T>(
        &self,
        message: impl FnOnce(oneshot::Sender<T>) -> Message,
    ) -> Result<T, NotStored> {
        let (reply, replied) = oneshot::channel();
        self.enqueue(message(reply)).await;
        replied.await.map_err(|_| NotStored)
    }

    /// The queue closes only if the engine has stopped, which stops the server.
    pub(super) async fn enqueue(&self, message: Message) {
        let is_urgent = message.is_urgent() || self.queue.capacity() < QUEUE_LENGTH / 2;
        drop(self.queue.send(message).await);
        if is_urgent {
            let _rung_already = self.bell.try_send(());
        }
    }
}
