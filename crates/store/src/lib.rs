//! The facts, in SQL: registry, runs, transitions, reports, stop visits and timetable files.
//!
//! The engine's state is rebuilt from these by [`Store::recall`]. Only its learned model is kept as it is.
//! Every query suits both databases, except those of [`sqlite`], [`postgres`] and the migrations.

mod days;
mod facts;
mod model;
mod outbox;
mod postgres;
mod recall;
mod report_format;
mod report_pages;
mod reports;
mod resources;
mod retention;
mod runs;
mod spelling;
mod sql;
mod sqlite;
mod timetables;

use std::path::PathBuf;

pub use days::{DayRecord, StoredSheet};
pub use facts::Facts;
pub use postgres::Lease;
pub use recall::Recall;
pub use report_format::{StopNearby, StoredReport};
pub use report_pages::{ReportPage, ReportPages};
pub use reports::ReportFilter;
pub use resources::{RegistryEdit, Resource};
pub use runs::{RunFilter, RunRecord, Step, TripRecord, Visit};
pub use sql::Store;
pub use timetables::TimetableRecord;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another server is using {} (give this one its own folder with --data)", .0.display())]
    InUse(PathBuf),
    #[error("{} holds no Timepoint data (name the folder with --data)", .0.display())]
    NoData(PathBuf),
    #[error("{} already holds Timepoint data", .0.display())]
    Occupied(PathBuf),
    #[error("the data was written by a newer version of Timepoint, in format {0}")]
    TooNew(i64),
    #[error("cannot use {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error("the database already holds Timepoint data")]
    DatabaseOccupied,
    #[error("the database does not answer")]
    NoAnswer,
    #[error("another server has taken over the database")]
    Deposed,
    #[error("the stored data is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Sql(sqlx::Error),
}

/// Not a `source`, since the library's own message already repeats its cause.
impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Sql(error)
    }
}

fn damaged(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Damaged(cause.to_string())
}
