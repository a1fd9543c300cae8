//! The one thread that owns the engine. It applies a batch, publishes a snapshot, and only then
//! acknowledges.

use std::future::Future;
use std::sync::Arc;

use arc_swap::ArcSwap;
use foldhash::HashMap;
use timepoint_engine::{Engine, Refusal};
use timepoint_timetable::gtfs::Feed;
use timepoint_timetable::{Timetable, UnixTime};
use tokio::sync::oneshot;

use super::hub::{Inbox, Message, QUEUE_LENGTH, Refusals, stopped};
use super::{Clock, Hub, Input, Live};
use crate::inputs::contract::{Checked, Refused};

/// Each kind of refusal is logged this seldom, so that a faulty fleet cannot fill a disk.
const LOG_EVERY_SECS: i64 = 10;

/// Returns what readers see, and a future that ends if the thread does.
pub fn start(
    inbox: Inbox,
    timetable: Arc<Timetable>,
    feed: Feed,
    clock: Clock,
    hub: Arc<Hub>,
) -> anyhow::Result<(Arc<Live>, impl Future<Output = anyhow::Result<()>> + use<>)> {
    let engine = Engine::new(timetable);
    let live =
        Arc::new(Live { snapshot: ArcSwap::from_pointee(engine.snapshot().clone()), clock, feed });
    hub.live.get_or_init(|| live.clone());
    let worker = Worker { engine, live: live.clone(), hub, logged: HashMap::default() };
    let (running, ended) = oneshot::channel::<()>();
    std::thread::Builder::new().name("engine".into()).spawn(move || {
        let _running = running;
        worker.run(inbox);
    })?;
    Ok((live, async { ended.await.map_err(|_| stopped()) }))
}

struct Worker {
    engine: Engine,
    live: Arc<Live>,
    hub: Arc<Hub>,
    logged: HashMap<Refusal, UnixTime>,
}

impl Worker {
    fn run(mut self, mut inbox: Inbox) {
        let (mut batch, mut replies) = (Vec::new(), Vec::new());
        let mut published = self.engine.snapshot().revision;
        while inbox.blocking_recv_many(&mut batch, QUEUE_LENGTH) > 0 {
            let now = self.live.clock.now();
            for message in batch.drain(..) {
                match message {
                    Message::Tick => self.engine.tick(now),
                    Message::Reports { input, reports, reply } => {
                        let refusals = self.apply(input, reports, now);
                        replies.extend(reply.map(|reply| (reply, refusals)));
                    }
                }
            }
            self.engine.drain_events().for_each(|event| self.hub.metrics.count_event(&event));
            if published != self.engine.snapshot().revision {
                published = self.engine.snapshot().revision;
                self.live.snapshot.store(Arc::new(self.engine.snapshot().clone()));
            }
            for (reply, refusals) in replies.drain(..) {
                // A sender that has hung up needs no answer.
                drop(reply.send(refusals));
            }
        }
    }

    fn apply(&mut self, input: Input, reports: Vec<Checked>, now: UnixTime) -> Refusals {
        let mut refusals = Refusals::new();
        for (index, checked) in reports.into_iter().enumerate() {
            let taken = checked.and_then(|report| match self.engine.report(&report, now) {
                Ok(outcome) => Ok(outcome.reason),
                Err(refusal) => Err(Refused { refusal, vehicle_id: Some(report.vehicle_id) }),
            });
            match taken {
                Ok(reason) => self.hub.metrics.count_accepted(input, reason),
                Err(refused) => {
                    self.note_refusal(input, &refused, now);
                    refusals.push((index, refused.refusal));
                }
            }
        }
        refusals
    }

    fn note_refusal(&mut self, input: Input, refused: &Refused, now: UnixTime) {
        self.hub.metrics.count_refused(input, refused.refusal);
        let logged = self.logged.entry(refused.refusal).or_default();
        if (now - *logged).abs() >= LOG_EVERY_SECS {
            *logged = now;
            let vehicle = refused.vehicle_id.as_deref().unwrap_or_default();
            tracing::warn!(?vehicle, input = input.name(), "refused a report: {}", refused.refusal);
        }
    }
}
