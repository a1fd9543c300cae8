//! Connections, and statements with their values.

use std::fmt::Write;
use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use futures_util::stream::BoxStream;
use sqlx::any::{AnyArguments, AnyConnectOptions, AnyPoolOptions, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{
    Any, AnyConnection, AnyPool, Arguments, AssertSqlSafe, ConnectOptions, Connection, Encode,
    Executor, Type,
};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Result, sqlite};

const READERS: u32 = 4;
/// Each count of rows is a statement of its own, and this many of them stay prepared.
const ROWS_AT_ONCE: usize = 24;

#[derive(Clone)]
pub struct Store {
    readers: AnyPool,
    /// Writers take turns on one connection, in the order of asking.
    writer: Arc<Mutex<Option<AnyConnection>>>,
    _lock: Option<Arc<File>>,
}

impl Store {
    pub(crate) async fn connect(options: AnyConnectOptions, lock: Option<File>) -> Result<Self> {
        // One reader stays open, since a full disk may not allow opening the first again.
        let pool =
            AnyPoolOptions::new().min_connections(1).max_connections(READERS).max_lifetime(None);
        let pool = pool.after_connect(|connection, _| Box::pin(sqlite::prepare(connection)));
        let options = options.disable_statement_logging();
        // The pool would retry a connection that cannot be prepared, and hide the cause.
        let writer = open(&options).await?;
        Ok(Self {
            readers: pool.test_before_acquire(false).connect_with(options).await?,
            writer: Arc::new(Mutex::new(Some(writer))),
            _lock: lock.map(Arc::new),
        })
    }

    pub async fn close(&self) {
        if let Some(writer) = self.writer.lock().await.take() {
            drop(writer.close().await);
        }
        self.readers.close().await;
    }

    pub(crate) fn readers(&self) -> &AnyPool {
        &self.readers
    }

    pub(crate) async fn reader(&self) -> Result<PoolConnection<Any>> {
        Ok(self.readers.acquire().await?)
    }

    pub(crate) async fn begin(&self) -> Result<Writer> {
        let mut writer = self.writer().await?;
        writer.execute(sqlite::BEGIN_WRITING).await?;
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
            None => open(&self.readers.connect_options()).await?,
        };
        Ok(Writer { connection, turn })
    }
}

async fn open(options: &AnyConnectOptions) -> Result<AnyConnection> {
    let mut connection = AnyConnection::connect_with(options).await?;
    sqlite::prepare(&mut connection).await?;
    Ok(connection)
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

pub(crate) trait Value: for<'a> Encode<'a, Any> + Type<Any> {}
impl<T: for<'a> Encode<'a, Any> + Type<Any>> Value for T {}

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
        drop(self.values.add(value));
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
