//! Which of several servers on one database leads.
//!
//! The lease is a lock of one session, which PostgreSQL itself ends when it falls silent. Each new
//! leader starts a new term, and ends the sessions that wrote in earlier ones. A session is let
//! write only in the present term, so a leader that was paused or cut off can write nothing more.

use std::time::{Duration, Instant};

use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, Connection, Executor, Row};

use super::POSTGRES;
use crate::sql::{Claim, Sql};
use crate::{Result, Store, StoreError};

/// The first half of each lock's key is the schema's, so that agencies can share a database.
macro_rules! lock {
    ($function:literal, $number:literal) => {
        concat!("SELECT ", $function, "(current_schema()::regnamespace::int, ", $number, ")")
    };
}

const TRY_TO_LEAD: &str = lock!("pg_try_advisory_lock", 1);
const JOIN_WRITERS: &str = lock!("pg_advisory_lock_shared", 2);
const OUTWAIT_WRITERS: &str = lock!("pg_advisory_xact_lock", 2);
const END_WRITERS: &str = "SELECT pg_terminate_backend(pid) FROM pg_locks \
    WHERE locktype = 'advisory' AND classid = current_schema()::regnamespace AND objid = 2 \
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
const END_WHEN_SILENT: &str = "SET idle_session_timeout = '4s'";

pub struct Lease {
    options: AnyConnectOptions,
    /// Absent after a failure.
    session: Option<AnyConnection>,
    pub term: i64,
}

impl Lease {
    /// How long it lasts after it was last renewed: what [`END_WHEN_SILENT`] says.
    pub const LASTS: Duration = Duration::from_secs(4);

    /// Starts a new term, unless another server leads. Only the store that comes with it may write.
    pub async fn take(beside: &Store, url: &str) -> Result<Option<(Self, Store)>> {
        let options = (*beside.readers().connect_options()).clone();
        let Some(mut session) = lead(&options).await? else { return Ok(None) };
        let next = "UPDATE counters SET value = value + 1 WHERE name = 'term' RETURNING value";
        let term = session.fetch_one(next).await?.try_get(0)?;
        session.execute(END_WRITERS).await?;
        session.execute(OUTWAIT_WRITERS).await?;
        let store = Store::connect(url, &POSTGRES, Claim::Term(term)).await?;
        Ok(Some((Self { options, session: Some(session), term }, store)))
    }

    /// Returns when it will run out. After an outage it is taken again, if no other server has led.
    pub async fn renew(&mut self) -> Result<Instant> {
        let until = Instant::now() + Self::LASTS;
        let mut session = if let Some(session) = self.session.take() {
            session
        } else {
            check_term(&mut AnyConnection::connect_with(&self.options).await?, self.term).await?;
            lead(&self.options)
                .await?
                .ok_or(sqlx::Error::Protocol("the lease is still held".into()))?
        };
        check_term(&mut session, self.term).await?;
        self.session = Some(session);
        Ok(until)
    }
}

async fn lead(options: &AnyConnectOptions) -> Result<Option<AnyConnection>> {
    let mut session = AnyConnection::connect_with(options).await?;
    session.execute(END_WHEN_SILENT).await?;
    if session.fetch_one(TRY_TO_LEAD).await?.try_get(0)? {
        return Ok(Some(session));
    }
    session.close().await?;
    Ok(None)
}

/// The lock comes first: a new leader then either ends this session, or has already raised the term.
pub(crate) async fn admit_writer(connection: &mut AnyConnection, term: i64) -> Result<()> {
    connection.execute(JOIN_WRITERS).await?;
    check_term(connection, term).await
}

async fn check_term(connection: &mut AnyConnection, term: i64) -> Result<()> {
    let present = Sql::new("SELECT value FROM counters WHERE name = 'term' AND value = $1");
    present.bind(term).rows(connection, |_| Ok(())).await?.pop().ok_or(StoreError::Deposed)
}
