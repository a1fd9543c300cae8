//! `timepoint import-fleet`.

use std::io::{self, Write};

use anyhow::Context;
use jiff::Timestamp;
use timepoint_store::Store;

use crate::cli::ImportOptions;
use crate::files;
use crate::registry::Registrar;
use crate::registry::import::{FleetList, Imported};

pub async fn run(options: ImportOptions) -> anyhow::Result<()> {
    let file = options.file.display().to_string();
    let bytes = files::read(&options.file, files::LIMIT_BYTES)
        .with_context(|| format!("cannot read {file}"))?;
    let list = FleetList::read(&file, &bytes, options.text.encoding)?;
    let store = options.folder.open(Store::open).await?;
    let imported = list.import(&Registrar::open(store.clone()).await?, Timestamp::now()).await;
    store.close().await;
    let Imported { added, updated, ignored_columns } = imported?;
    if !ignored_columns.is_empty() {
        eprintln!(
            "These columns are not fields of a vehicle, and were left out: {ignored_columns:?}"
        );
    }
    Ok(writeln!(io::stdout(), "Added {added} vehicles, and updated {updated}.")?)
}
