//! Opens the data where the options say that it is: in a folder, or in a database.

use anyhow::{Context, ensure};
use timepoint_store::Store;

use crate::cli::DataOptions;

impl DataOptions {
    /// `None` where the data is in a folder. Errors leave the URL out, since it holds a password.
    pub async fn open_database(&self) -> anyhow::Result<Option<(Store, &str)>> {
        let Some(url) = self.database.as_deref() else { return Ok(None) };
        ensure!(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "--database must be a URL such as postgres://user:password@host/name"
        );
        Ok(Some((Store::open_database(url).await.context("cannot open the database")?, url)))
    }

    /// Opens it beside any server, by `in_folder` if it is in a folder.
    pub async fn open(
        &self,
        in_folder: impl AsyncFnOnce(&std::path::Path) -> timepoint_store::Result<Store>,
    ) -> anyhow::Result<Store> {
        match self.open_database().await? {
            Some((store, _)) => Ok(store),
            None => Ok(in_folder(&self.data).await?),
        }
    }
}
