//! All that is particular to PostgreSQL.

mod import;
mod lease;

pub use lease::Lease;
pub(crate) use lease::admit_writer;

use crate::sql::{Claim, Dialect};
use crate::{Result, Store};

static POSTGRES: Dialect = Dialect {
    migrations: &[
        ("facts", include_str!("../../migrations/postgres/0001_facts.sql")),
        ("model", include_str!("../../migrations/postgres/0002_model.sql")),
        ("days", include_str!("../../migrations/postgres/0003_days.sql")),
    ],
    // As in SQLite, a reader's transaction sees the data of one moment.
    prepare_reader: "SET default_transaction_isolation = 'repeatable read'",
    prepare_writer: "SET client_min_messages = warning",
    begin_writing: "BEGIN",
    is_remote: true,
};

impl Store {
    /// Opens a database beside any server that is using it, making its tables if need be.
    pub async fn open_database(url: &str) -> Result<Self> {
        Self::connect(url, &POSTGRES, Claim::None).await
    }
}
