//! Of several servers on one database, one leads and the others stand by.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use timepoint_store::{Lease, Store, StoreError};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::outage::Outage;

const ASK_EVERY: Duration = Duration::from_millis(500);
/// Far longer than any write takes.
const STALLED: Duration = Duration::from_secs(30);
const NO_ANSWER: &str = "it does not answer";

/// This server's turn at leading or, in a replica, how long it can rely on its leader's last word.
#[derive(Clone, Default)]
pub struct Term {
    /// It rises with each new leader. A server on a data folder has 0.
    pub number: i64,
    /// When the lease runs out, if there is one.
    until: Option<Arc<watch::Sender<Instant>>>,
}

impl Term {
    pub fn lapsed() -> Self {
        Self { number: 0, until: Some(Arc::new(watch::Sender::new(Instant::now()))) }
    }

    pub fn extend(&self, time: Instant) {
        self.until.iter().for_each(|until| _ = until.send_replace(time));
    }

    /// While this holds, no other server can be leading.
    pub fn is_certain(&self) -> bool {
        self.until.as_ref().is_none_or(|until| Instant::now() < *until.borrow())
    }
}

/// Returns once this server leads, with a future that ends if another takes over.
pub async fn stand_by(
    beside: Store,
    url: &str,
) -> (Store, Term, impl Future<Output = anyhow::Result<()>> + use<>) {
    let (mut outage, mut has_waited) = (Outage::default(), false);
    let (mut lease, store, asked) = loop {
        let asked = Instant::now();
        let taken = timeout(STALLED, Lease::take(&beside, url)).await.context(NO_ANSWER);
        match outage.note("ask for the lease", taken.and_then(|it| Ok(it?))) {
            Some(Some((lease, store))) => break (lease, store, asked),
            Some(None) if !std::mem::replace(&mut has_waited, true) => {
                tracing::info!("another server leads; standing by");
            }
            _ => {}
        }
        sleep(ASK_EVERY).await;
    };
    beside.close().await;
    let term = Term { number: lease.term, ..Term::lapsed() };
    term.extend(asked + Lease::LASTS);
    // It is renewed from now, since loading a timetable may take longer than it lasts.
    let (watched, renewed) = (watch_writer(store.clone(), term.clone()), term.clone());
    let kept = tokio::spawn(async move {
        tokio::select! {
            lost = keep(&mut lease, |time| renewed.extend(time)) => lost,
            stalled = watched => stalled,
        }
    });
    (store, term, async { kept.await? })
}

/// A leader that holds the lease and cannot write would keep a standby out for good.
async fn watch_writer(store: Store, term: Term) -> anyhow::Result<()> {
    loop {
        let mut check = std::pin::pin!(store.check_writer());
        while timeout(STALLED, &mut check).await.is_err() {
            anyhow::ensure!(!term.is_certain(), "writing to the database has stalled");
        }
        sleep(ASK_EVERY).await;
    }
}

/// `note` is told each time until which the lease is good.
pub async fn keep(lease: &mut Lease, note: impl Fn(Instant)) -> anyhow::Result<()> {
    let mut outage = Outage::default();
    loop {
        let renewed = match timeout(Lease::LASTS, lease.renew()).await.context(NO_ANSWER) {
            Ok(Err(deposed @ StoreError::Deposed)) => return Err(deposed.into()),
            renewed => renewed.and_then(|it| Ok(it?)),
        };
        outage.note("renew the lease", renewed).into_iter().for_each(&note);
        sleep(ASK_EVERY).await;
    }
}
