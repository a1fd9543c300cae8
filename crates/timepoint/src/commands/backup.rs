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
    let destination = options.destination.display();
    let copied = Store::back_up(&options.folder.data, &options.destination).await;
    copied.with_context(|| format!("cannot back up to {destination}"))?;
    Ok(writeln!(io::stdout(), "Copied the data to {destination}.")?)
}
