//! What a server does by the clock.

use std::sync::Arc;
use std::time::Duration;

use timepoint_timetable::DAY_SECS;

use super::hub::Message;
use super::{Clock, Front, Hub, Live};
use crate::cli::Retention;
use crate::outage::Outage;
use crate::registry::{Edit, notice_kinds};

const TIDY_EVERY: Duration = Duration::from_mins(1);
const FILE_DAYS_EVERY: Duration = Duration::from_mins(15);

/// Wakes the engine each second, so that silence is noticed and reports are stored.
pub async fn tick(hub: Arc<Hub>) -> anyhow::Result<()> {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        hub.enqueue(Message::Tick).await;
    }
}

/// Learns of tokens that the command line has revoked, and vehicles that it has imported.
pub async fn follow_registry(hub: Arc<Hub>) -> anyhow::Result<()> {
    let mut outage = Outage::default();
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        outage.note("read the registry", hub.registrar.refresh().await);
    }
}

pub async fn tidy(hub: Arc<Hub>, live: Arc<Live>, keep: Retention) -> anyhow::Result<()> {
    let mut outage = Outage::default();
    loop {
        // A clock that `--now` has put forward must not make real data old.
        let now = live.clock().now().min(Clock::default().now());
        let days_ago = |days: u32| now - i64::from(days) * DAY_SECS;
        let tidied = async {
            // Forgetting comes first, since on a full disk it makes the room that filing needs.
            hub.store.forget_reports(days_ago(keep.keep_reports)).await?;
            hub.store.forget_runs(days_ago(keep.keep_runs)).await?;
            hub.store.forget_days(days_ago(keep.keep_runs)).await?;
            if live.clock().now() <= now + 1 {
                hub.keeper.wait().await.tidy(&hub.store, &live).await?;
            }
            hub.store.file_reports(live.clock().now()).await?;

            let forget = |edit: &mut Edit| {
                notice_kinds::forget(edit, days_ago(keep.keep_runs), now);
                Ok(())
            };
            anyhow::Ok(hub.registrar.edit(live.clock().exact(), forget).await?)
        };
        outage.note("tidy the stored data", tidied.await);
        tokio::time::sleep(TIDY_EVERY).await;
    }
}

/// Keeps the days' sheets close enough to the record that reading them has little to add.
pub async fn file_days(hub: Arc<Hub>, live: Arc<Live>) -> anyhow::Result<()> {
    let mut outage = Outage::default();
    // A start has enough to do.
    tokio::time::sleep(TIDY_EVERY).await;
    loop {
        let filed = async {
            hub.file_open_days(&live).await?;
            for date in hub.store.unfiled_days().await? {
                let (snapshot, now) = live.now();
                hub.archive.turn(&snapshot, now).await.file(date).await?;
            }
            anyhow::Ok(())
        };
        outage.note("file the days' runs", filed.await);
        tokio::time::sleep(FILE_DAYS_EVERY).await;
    }
}

pub async fn tidy_callers(front: Arc<Front>) -> anyhow::Result<()> {
    loop {
        tokio::time::sleep(TIDY_EVERY).await;
        front.access.tidy();
        front.editions.tidy(front.live.wait().await.clock().now());
    }
}
