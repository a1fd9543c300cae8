//! The one thread that owns the engine. It applies whatever is waiting, has the facts committed,
//! publishes a snapshot, and only then answers.
//!
//! Reports whose senders are in no hurry are published first, and share a later commit.

use std::collections::BTreeSet;
use std::future::Future;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use timepoint_engine::{Refusal, VEHICLES_LIMIT};
use timepoint_timetable::{ServiceDate, Timetable, UnixTime};
use tokio::sync::oneshot;

use super::hub::{Answer, Inbox, Message, Refusals};
use super::{Desk, Hub, Input, Live, Pace, Pending, recovery};
use crate::control::renumbering;
use crate::inputs::contract::{Checked, Refused};
use crate::outage::Outage;
use crate::registry::{Edit, Registry};
use crate::timetables::Version;

/// Each kind of refusal is logged this seldom, so that a faulty fleet cannot fill a disk.
const LOG_EVERY_SECS: i64 = 10;
/// How long a patient sender waits for others to share its commit.
const PATIENCE: Duration = Duration::from_millis(250);
/// After a failed commit, writes are refused for this long before one is tried again.
const REST: Duration = Duration::from_secs(2);

/// Returns a future that ends if the thread does.
pub fn start(
    inbox: Inbox,
    desk: Desk,
    live: Arc<Live>,
    hub: Arc<Hub>,
) -> anyhow::Result<impl Future<Output = anyhow::Result<()>> + use<>> {
    let worker = Worker {
        registry: hub.registrar.current(),
        desk,
        live,
        hub,
        waiting: Vec::new(),
        is_due: false,
        unregistered: BTreeSet::new(),
        published: None,
        failure: None,
        outage: Outage::default(),
        read_outage: Outage::default(),
        logged: HashMap::default(),
    };
    let (running, ended) = oneshot::channel::<()>();
    let runtime = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("engine".into()).spawn(move || {
        let _running = running;
        runtime.block_on(worker.run(inbox));
    })?;
    Ok(async { ended.await.map_err(|_| anyhow::anyhow!("the engine has stopped")) })
}

struct Worker {
    desk: Desk,
    live: Arc<Live>,
    hub: Arc<Hub>,
    registry: Arc<Registry>,
    waiting: Vec<Answer>,
    /// Whether this batch ends with a commit.
    is_due: bool,
    unregistered: BTreeSet<Arc<str>>,
    /// The revision of this engine's snapshot that readers have.
    published: Option<u64>,
    failure: Option<Failure>,
    outage: Outage,
    read_outage: Outage,
    logged: HashMap<Refusal, UnixTime>,
}

/// The engine is ahead of the store, until it has been made afresh.
struct Failure {
    since: Instant,
    is_rebuilt: bool,
}

impl Failure {
    fn now() -> Self {
        Self { since: Instant::now(), is_rebuilt: false }
    }
}

impl Worker {
    async fn run(mut self, mut inbox: Inbox) {
        let mut batch = Vec::new();
        while inbox.gather(&mut batch).await {
            self.desk.now = self.live.clock().exact();
            self.registry = self.hub.registrar.current();
            for message in batch.drain(..) {
                match message {
                    Message::Tick if self.failure.is_some() => self.recover().await,
                    // Dropping a message tells its sender that nothing was stored.
                    _ if self.failure.is_some() => {}
                    message => self.take(message).await,
                }
            }
            // While the store is in doubt, nothing is shown that may have to be taken back.
            if std::mem::take(&mut self.is_due) || self.outage.cause().is_some() {
                self.commit().await;
            }
            self.publish();
        }
    }

    async fn take(&mut self, message: Message) {
        match message {
            Message::Reports { input, reports, reply } => {
                let refusals = self.apply(input, reports);
                if let Some((pace, reply)) = reply {
                    self.wait(pace, Box::new(|| drop(reply.send(refusals))));
                }
            }
            Message::Errand(errand) => {
                let answer = errand(&mut self.desk);
                self.wait(Pace::Hurried, answer);
            }
            Message::Timetable(next, reply) => {
                let (version, timetable) = *next;
                if self.change_timetable(version, timetable).await {
                    self.wait(Pace::Hurried, Box::new(|| _ = reply.send(())));
                }
            }
            Message::Flush(pending, reply) => {
                if pending == Pending::Anything || self.desk.facts.transitions().next().is_some() {
                    self.wait(Pace::Hurried, Box::new(|| _ = reply.send(())));
                }
            }
            Message::Commit => self.is_due |= !self.waiting.is_empty(),
            Message::Tick => {
                self.desk.tick();
                self.hub.front.metrics.score.set(&self.desk.scoreboard().latest);
                self.is_due = true;
            }
        }
    }

    fn wait(&mut self, pace: Pace, answer: Answer) {
        self.is_due |= pace == Pace::Hurried;
        if !self.is_due && self.waiting.is_empty() {
            let hub = self.hub.clone();
            tokio::spawn(async move {
                tokio::time::sleep(PATIENCE).await;
                hub.enqueue(Message::Commit).await;
            });
        }
        self.waiting.push(answer);
    }

    fn apply(&mut self, input: Input, reports: Vec<Checked>) -> Refusals {
        let (mut refusals, mut all_refused, count) = (Refusals::new(), Vec::new(), reports.len());
        for (index, checked) in reports.into_iter().enumerate() {
            let taken = checked.and_then(|report| match self.desk.report(&report) {
                Ok(reason) => Ok((reason, report.vehicle_id)),
                Err(refusal) => Err(Refused { refusal, vehicle_id: Some(report.vehicle_id) }),
            });
            match taken {
                Ok((reason, vehicle_id)) => {
                    self.hub.front.metrics.count_accepted(input, reason);
                    if !self.registry.descriptions.contains_key(&vehicle_id)
                        && self.registry.descriptions.size() < VEHICLES_LIMIT
                    {
                        self.unregistered.insert(vehicle_id);
                    }
                }
                Err(refused) => {
                    self.note_refusal(input, &refused);
                    refusals.push((index, refused.refusal));
                    all_refused.push(refused);
                }
            }
        }
        self.hub.health.note(input, count - refusals.len(), &all_refused, self.desk.now.into());
        refusals
    }

    fn note_refusal(&mut self, input: Input, refused: &Refused) {
        self.hub.front.metrics.count_refused(input, refused.refusal);
        let (now, logged) =
            (UnixTime::from(self.desk.now), self.logged.entry(refused.refusal).or_default());
        if (now - *logged).abs() >= LOG_EVERY_SECS {
            *logged = now;
            let vehicle = refused.vehicle_id.as_deref().unwrap_or_default();
            tracing::warn!(?vehicle, input = input.name(), "refused a report: {}", refused.refusal);
        }
    }

    async fn commit(&mut self) {
        // A service change may end a run, which must be stored before the change is acknowledged.
        if self.failure.is_none() {
            self.desk.follow(&self.registry);
        }
        if self.failure.is_none() && !self.desk.facts.is_empty() {
            let stored = self.store().await;
            self.hub.front.metrics.set_store_failing(stored.is_err());
            if self.outage.note("store data", stored).is_none() {
                self.waiting.clear();
                self.failure = Some(Failure::now());
                self.recover().await;
            }
        }
        self.publish();
        self.waiting.drain(..).for_each(|answer| answer());
    }

    async fn store(&mut self) -> anyhow::Result<()> {
        let (facts, vehicles) =
            (std::mem::take(&mut self.desk.facts), std::mem::take(&mut self.unregistered));
        if !vehicles.is_empty() {
            let register =
                |edit: &mut Edit| vehicles.iter().try_for_each(|id| edit.register_vehicle(id));
            self.hub.registrar.edit(self.desk.now, register).await?;
        }
        let states: Vec<_> = facts.transitions().map(|step| step.to).collect();
        self.hub.store.commit(facts).await?;
        for state in states {
            self.hub.front.metrics.count_transition(state);
            self.hub.transitions.notify_one();
        }
        Ok(())
    }

    /// Goes back to what is stored and, after a rest, takes writes again.
    async fn recover(&mut self) {
        let Some(mut failure) = self.failure.take() else { return };
        failure.is_rebuilt = failure.is_rebuilt || self.rebuild().await;
        self.failure = Some(failure).filter(|it| !it.is_rebuilt || it.since.elapsed() < REST);
    }

    /// Makes the engine afresh from the store, and says whether that worked.
    async fn rebuild(&mut self) -> bool {
        let Desk { engine, timetable, version, now, .. } = &self.desk;
        let learned = Some(engine.checkpoint());
        let rebuilt =
            recovery::rebuild(&self.hub, timetable.clone(), version.clone(), learned, *now).await;
        let Some(desk) = self.read_outage.note("read the stored data", rebuilt) else {
            return false;
        };
        (self.desk, self.published) = (desk, None);
        true
    }

    /// Readers keep the old snapshot meanwhile, and writers wait in the queue.
    async fn change_timetable(&mut self, version: Version, mut timetable: Timetable) -> bool {
        self.commit().await;
        if self.failure.is_some() {
            return false;
        }
        let carried = recovery::succeed(
            &self.hub.store,
            &self.desk.timetable,
            &mut timetable,
            &version,
            self.desk.now.into(),
        )
        .await;
        if self.outage.note("store data", carried).is_none() {
            return false;
        }
        let today = ServiceDate::at(self.desk.now.into(), &timetable.zone);
        let follow = |edit: &mut Edit| {
            renumbering::follow(edit, &self.desk.timetable, &timetable, &version, today)
        };
        let followed = self.hub.registrar.edit(self.desk.now, follow).await;
        self.outage.note("carry the service changes over", followed);
        self.registry = self.hub.registrar.current();
        (self.desk.timetable, self.desk.version) = (Arc::new(timetable), Arc::new(version));
        if !self.rebuild().await {
            self.failure = Some(Failure::now());
        }
        self.failure.is_none()
    }

    fn publish(&mut self) {
        if self.failure.as_ref().is_some_and(|it| !it.is_rebuilt) {
            return;
        }
        self.desk.follow(&self.registry);
        let snapshot = self.desk.engine.snapshot();
        match self.published.replace(snapshot.revision) {
            Some(revision) if revision == snapshot.revision => return,
            Some(_) => {}
            None => self.live.version.store(self.desk.version.clone()),
        }
        self.live.publish(snapshot.clone());
    }
}
