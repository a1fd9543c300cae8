//! `timepoint backup`.

use std::io::{self, Write};

use anyhow::Context;
use timepoint_store::Store;

use crate::cli::BackupOptions;

pub async fn run(options: BackupOptions) -> anyhow::Result<()> {
    anyhow::ensure!(
        options.folder.database.is_none(),
        "back a PostgreSQL database up with pg_dump"
    );
    let store = Store::open_existing(&options.folder.data).await?;
    let destination = options.destination.display();
    let copied = store.back_up(&options.destination).await;
    store.close().await;
    copied.with_context(|| format!("cannot back up to {destination}"))?;
    Ok(writeln!(io::stdout(), "Backed up. To restore, serve with --data {destination}")?)
}
