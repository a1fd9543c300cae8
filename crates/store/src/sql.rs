//! Connections, and statements with their values.

use std::fmt::Write;
use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use sqlx::any::{AnyArguments, AnyConnectOptions, AnyPoolOptions, AnyRow};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::pool::PoolConnection;
use sqlx::{
    Any, AnyConnection, AnyPool, Arguments, AssertSqlSafe, ConnectOptions, Connection, Encode,
    Executor, SqlStr, Type,
};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Result, StoreError, postgres};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const READERS: u32 = 4;
/// Each count of rows is a statement of its own, and this many of them stay prepared.
const ROWS_AT_ONCE: usize = 24;

/// What differs between the databases.
pub(crate) struct Dialect {
    /// Each with its name, in order.
    pub migrations: &'static [(&'static str, &'static str)],
    pub prepare_reader: &'static str,
    pub prepare_writer: &'static str,
    pub begin_writing: &'static str,
    /// Whether a connection can die while it is idle.
    pub is_remote: bool,
}

/// What keeps other servers from writing.
#[derive(Clone)]
pub(crate) enum Claim {
    /// A command, which works beside any server.
    None,
    Folder {
        _lock: Arc<File>,
    },
    Term(i64),
}

#[derive(Clone)]
pub struct Store {
    readers: AnyPool,
    /// Writers take turns on one connection, in the order of asking.
    writer: Arc<Mutex<Option<AnyConnection>>>,
    dialect: &'static Dialect,
    claim: Claim,
}

impl Store {
    /// Brings the data up to this version's format.
    pub(crate) async fn connect(
        url: &str,
        dialect: &'static Dialect,
        claim: Claim,
    ) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
        // The pool would retry a connection that cannot be prepared, and hide the cause.
        let mut writer = open(&options, dialect, &claim).await?;
        migrate(&mut writer, dialect).await?;
        // One reader stays open, since a full disk may not allow opening the first again.
        let pool =
            AnyPoolOptions::new().min_connections(1).max_connections(READERS).max_lifetime(None);
        let pool = pool.after_connect(|connection, _| {
            Box::pin(async { connection.execute(dialect.prepare_reader).await.map(drop) })
        });
        Ok(Self {
            readers: pool.test_before_acquire(dialect.is_remote).connect_with(options).await?,
            writer: Arc::new(Mutex::new(Some(writer))),
            dialect,
            claim,
        })
    }

    pub async fn close(&self) {
        if let Some(writer) = self.writer.lock().await.take() {
            drop(writer.close().await);
        }
        self.readers.close().await;
    }

    /// Waits for a turn at writing, and drops a connection that has died, so that no commit finds it so.
    pub async fn check_writer(&self) -> Result<()> {
        let mut writer = self.writer().await?;
        writer.ping().await?;
        writer.release();
        Ok(())
    }

    pub(crate) fn readers(&self) -> &AnyPool {
        &self.readers
    }

    pub(crate) async fn reader(&self) -> Result<PoolConnection<Any>> {
        Ok(self.readers.acquire().await?)
    }

    pub(crate) async fn begin(&self) -> Result<Writer> {
        let mut writer = self.writer().await?;
        writer.execute(self.dialect.begin_writing).await?;
        Ok(writer)
    }

    /// One statement is a transaction already, at a third of the cost.
    pub(crate) async fn write(&self, statement: Sql) -> Result<u64> {
        let mut writer = self.writer().await?;
        let rows = statement.execute(&mut writer).await?;
        writer.release();
        Ok(rows)
    }

    pub(crate) async fn write_all(&self, statements: Vec<Sql>) -> Result<()> {
        let mut writer = self.begin().await?;
        for statement in statements {
            statement.execute(&mut writer).await?;
        }
        writer.commit().await
    }

    async fn writer(&self) -> Result<Writer> {
        let mut turn = self.writer.clone().lock_owned().await;
        let connection = match turn.take() {
            Some(connection) => connection,
            None => open(&self.readers.connect_options(), self.dialect, &self.claim).await?,
        };
        Ok(Writer { connection, turn })
    }
}

async fn open(
    options: &AnyConnectOptions,
    dialect: &Dialect,
    claim: &Claim,
) -> Result<AnyConnection> {
    let connection = tokio::time::timeout(CONNECT_TIMEOUT, AnyConnection::connect_with(options));
    let mut connection = connection.await.map_err(|_| StoreError::NoAnswer)??;
    connection.execute(dialect.prepare_writer).await?;
    if let Claim::Term(term) = *claim {
        postgres::admit_writer(&mut connection, term).await?;
    }
    Ok(connection)
}

async fn migrate(connection: &mut AnyConnection, dialect: &Dialect) -> Result<()> {
    let migrations = (1..).zip(dialect.migrations).map(|(version, &(name, sql))| {
        Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    match Migrator::with_migrations(migrations.collect()).run(connection).await {
        Err(MigrateError::VersionMissing(version)) => Err(StoreError::TooNew(version)),
        done => Ok(done.map_err(sqlx::Error::from)?),
    }
}

/// A turn at writing. Dropping it closes its connection, which undoes whatever a failure left open.
pub(crate) struct Writer {
    connection: AnyConnection,
    turn: OwnedMutexGuard<Option<AnyConnection>>,
}

impl Writer {
    pub async fn commit(self) -> Result<()> {
        self.end("COMMIT").await
    }

    pub async fn roll_back(self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(mut self, statement: &'static str) -> Result<()> {
        self.execute(statement).await?;
        self.release();
        Ok(())
    }

    fn release(mut self) {
        *self.turn = Some(self.connection);
    }
}

impl Deref for Writer {
    type Target = AnyConnection;
    fn deref(&self) -> &AnyConnection {
        &self.connection
    }
}

impl DerefMut for Writer {
    fn deref_mut(&mut self) -> &mut AnyConnection {
        &mut self.connection
    }
}

pub(crate) trait Value: for<'a> Encode<'a, Any> + Type<Any> {
    /// As both databases can hold it.
    fn storable(self) -> Self;
}

impl Value for String {
    /// PostgreSQL refuses a NUL, and with it all else in the transaction.
    fn storable(self) -> Self {
        if self.contains('\0') { self.replace('\0', "\u{fffd}") } else { self }
    }
}

impl<T: Value> Value for Option<T>
where
    Self: for<'a> Encode<'a, Any> + Type<Any>,
{
    fn storable(self) -> Self {
        self.map(T::storable)
    }
}

impl Value for i64 {
    fn storable(self) -> Self {
        self
    }
}

impl Value for Vec<u8> {
    fn storable(self) -> Self {
        self
    }
}

/// A statement. Its text is only ever the program's own; all else is bound.
pub(crate) struct Sql {
    text: String,
    values: AnyArguments,
}

impl Sql {
    pub fn new(text: &'static str) -> Self {
        Self { text: text.into(), values: AnyArguments::default() }
    }

    /// The value of the next `$n` that the text already has.
    pub fn bind(mut self, value: impl Value) -> Self {
        // Numbers, text and bytes cannot fail to encode.
        drop(self.values.add(value.storable()));
        self
    }

    pub fn then(mut self, text: &'static str) -> Self {
        self.text.push_str(text);
        self
    }

    /// Adds text, and a placeholder for the value after it.
    pub fn with(self, text: &'static str, value: impl Value) -> Self {
        let mut sql = self.then(text).bind(value);
        let _infallible = write!(sql.text, " ${}", sql.values.len());
        sql
    }

    /// The same, if there is a value.
    pub fn maybe(self, text: &'static str, value: Option<impl Value>) -> Self {
        match value {
            Some(value) => self.with(text, value),
            None => self,
        }
    }

    /// A further value of a row.
    pub fn and(self, value: impl Value) -> Self {
        self.with(",", value)
    }

    pub async fn execute(self, connection: &mut AnyConnection) -> Result<u64> {
        Ok(sqlx::query_with(AssertSqlSafe(self.text), self.values)
            .execute(connection)
            .await?
            .rows_affected())
    }

    pub fn stream(self, connection: &mut AnyConnection) -> BoxStream<'_, sqlx::Result<AnyRow>> {
        sqlx::query_with(AssertSqlSafe(self.text), self.values).fetch(connection)
    }

    pub async fn rows<T>(
        self,
        connection: &mut AnyConnection,
        read: impl Fn(&AnyRow) -> Result<T>,
    ) -> Result<Vec<T>> {
        let rows =
            sqlx::query_with(AssertSqlSafe(self.text), self.values).fetch_all(connection).await?;
        rows.iter().map(read).collect()
    }
}

/// Statements that insert many rows each. `row` adds one's values: the first by [`Sql::with`] and
/// no text, and the others by [`Sql::and`].
pub(crate) fn inserts<T>(into: &'static str, rows: &[T], row: impl Fn(Sql, &T) -> Sql) -> Vec<Sql> {
    let statement = |rows: &[T]| {
        let sql = rows.iter().enumerate().fold(Sql::new(into), |sql, (place, values)| {
            row(sql.then(if place == 0 { " VALUES (" } else { "), (" }), values)
        });
        sql.then(")")
    };
    rows.chunks(ROWS_AT_ONCE).map(statement).collect()
}
