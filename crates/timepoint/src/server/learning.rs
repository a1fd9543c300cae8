//! Keeps what the engine has learned in the store, for the next start.

use std::sync::Arc;
use std::time::Duration;

use timepoint_engine::Checkpoint;
use timepoint_store::{Store, StoreError};

use super::Hub;
use crate::outage::Outage;

/// A crash loses what was learned in this long, which is a few passes of the busiest link.
const SAVE_EVERY: Duration = Duration::from_mins(10);

/// A model that cannot be read is learned again.
pub async fn stored(store: &Store) -> timepoint_store::Result<Option<Checkpoint>> {
    match store.checkpoint().await {
        Err(StoreError::Damaged(cause)) => {
            tracing::warn!("predictions start again from the timetable: {cause}");
            Ok(None)
        }
        read => read,
    }
}

pub(super) async fn keep(hub: Arc<Hub>) -> anyhow::Result<()> {
    let mut outage = Outage::default();
    loop {
        tokio::time::sleep(SAVE_EVERY).await;
        save(&hub, &mut outage).await;
    }
}

pub(super) async fn save(hub: &Hub, outage: &mut Outage) {
    let saved = async {
        let checkpoint = hub.at_desk(|desk| desk.engine.checkpoint()).await?;
        anyhow::Ok(hub.store.save_checkpoint(checkpoint).await?)
    };
    outage.note("store what has been learned", saved.await);
}
