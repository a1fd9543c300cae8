//! The data folder, and all that is particular to SQLite.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::Arc;

use sqlx::{AnyConnection, Connection, Executor};

use crate::sql::{Claim, Dialect, Sql};
use crate::{Result, Store, StoreError};

const DATABASE: &str = "timepoint.db";
static SQLITE: Dialect = Dialect {
    migrations: &[
        ("facts", include_str!("../migrations/sqlite/0001_facts.sql")),
        ("model", include_str!("../migrations/sqlite/0002_model.sql")),
        ("days", include_str!("../migrations/sqlite/0003_days.sql")),
    ],
    prepare_reader: "PRAGMA busy_timeout = 20000",
    // With a write-ahead log, readers never wait. `FULL` has each commit reach the disk itself.
    // A log of 16 MiB lets a page change many times before it is copied into the database.
    prepare_writer: "PRAGMA busy_timeout = 20000; PRAGMA journal_mode = WAL; \
        PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216; \
        PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -16384",
    // Taking the lock at once makes a second writer wait, where it would otherwise fail.
    begin_writing: "BEGIN IMMEDIATE",
    is_remote: false,
};

impl Store {
    /// Opens the data, making it if need be, and keeps other servers out until the process ends.
    pub async fn open_for_server(folder: &Path) -> Result<Self> {
        let lock = make_folder(folder).and_then(|()| File::create(folder.join("server.lock")));
        let lock = lock.map_err(in_folder(folder))?;
        match lock.try_lock() {
            Ok(()) => Self::open_file(folder, Claim::Folder { _lock: Arc::new(lock) }).await,
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(folder.into())),
            Err(TryLockError::Error(cause)) => Err(in_folder(folder)(cause)),
        }
    }

    /// Opens the data beside any server that is using it, making it if need be.
    pub async fn open(folder: &Path) -> Result<Self> {
        make_folder(folder).map_err(in_folder(folder))?;
        Self::open_file(folder, Claim::None).await
    }

    /// The same, where data must be there already.
    pub async fn open_existing(folder: &Path) -> Result<Self> {
        if !folder.join(DATABASE).exists() {
            return Err(StoreError::NoData(folder.into()));
        }
        Self::open_file(folder, Claim::None).await
    }

    async fn open_file(folder: &Path, claim: Claim) -> Result<Self> {
        let path = folder.join(DATABASE);
        if !path.exists() {
            private_file().append(true).open(&path).map_err(in_folder(folder))?;
        }
        Self::connect(&url(folder)?, &SQLITE, claim).await
    }

    /// Copies a folder's data, as of one moment, into another that a server can be started on.
    ///
    /// It is not migrated, since the backup may be for going back to the version that wrote it.
    pub async fn back_up(source: &Path, folder: &Path) -> Result<()> {
        if !source.join(DATABASE).exists() {
            return Err(StoreError::NoData(source.into()));
        }
        let (whole, partial) = (folder.join(DATABASE), folder.join("timepoint.db.partial"));
        // A log that another database has left would be played into the copy.
        if whole.exists() || folder.join("timepoint.db-wal").exists() {
            return Err(StoreError::Occupied(folder.into()));
        }
        sqlx::any::install_default_drivers();
        let mut connection = AnyConnection::connect(&url(source)?).await?;
        connection.execute(SQLITE.prepare_reader).await?;
        // SQLite writes into an empty file, and refuses what an interrupted backup left.
        let file = make_folder(folder)
            .and_then(|()| private_file().truncate(true).open(&partial))
            .map_err(in_folder(folder))?;
        let name = std::path::absolute(&partial).map_err(in_folder(folder))?;
        let copy = Sql::new("VACUUM INTO $1").bind(name.to_string_lossy().into_owned());
        copy.execute(&mut connection).await?;
        connection.close().await?;
        file.sync_all().and_then(|()| fs::rename(&partial, &whole)).map_err(in_folder(folder))?;
        #[cfg(unix)]
        File::open(folder).and_then(|names| names.sync_all()).map_err(in_folder(folder))?;
        Ok(())
    }
}

fn url(folder: &Path) -> Result<String> {
    let path = std::path::absolute(folder.join(DATABASE)).map_err(in_folder(folder))?;
    let path: String =
        form_urlencoded::byte_serialize(path.as_os_str().as_encoded_bytes()).collect();
    // The name stands as the URL's path, where no part of it can be taken for a host.
    Ok(format!("sqlite:{}?mode=rw", path.replace('+', "%20")))
}

/// Only its owner may read the data: it says where each driver has been. SQLite's other files follow.
fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true);
    options
}

fn make_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn in_folder(folder: &Path) -> impl Fn(io::Error) -> StoreError {
    |cause| StoreError::Folder { path: folder.into(), cause }
}
