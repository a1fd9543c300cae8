//! `timepoint copy-data`.

use std::io::{self, Write};

use anyhow::Context;
use timepoint_store::{Lease, Store};

use crate::cli::DataOptions;

pub async fn run(options: DataOptions) -> anyhow::Result<()> {
    Store::open_existing(&options.data).await?.close().await;
    // What a server took meanwhile would be lost, on either side.
    let source = Store::open_for_server(&options.data).await.context("stop the server first")?;
    let (beside, url) =
        options.open_database().await?.context("name the database with --database")?;
    let (mut lease, database) =
        Lease::take(&beside, url).await?.context("a server is using the database")?;
    let rows = tokio::select! {
        rows = database.import(&source) => rows?,
        lost = crate::server::leading::keep(&mut lease, |_| ()) => return lost,
    };
    source.close().await;
    Ok(writeln!(io::stdout(), "Copied {rows} rows. Serve with --database from now on.")?)
}
