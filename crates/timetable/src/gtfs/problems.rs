//! What is wrong with a feed.

use std::fmt;

use crate::table::{Column, Row, Table, TableError, mangling};

/// Problems listed for one file; the rest are only counted, so that memory stays bounded.
const LISTED_PER_FILE: usize = 1000;
/// A message may quote a cell of any length.
const MESSAGE_BYTES: usize = 500;

/// Why a feed is of no use.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("it is not a readable zip archive: {0}")]
    NotZip(zip::result::ZipError),
    #[error("{0} is missing")]
    MissingFile(&'static str),
    #[error("it holds several feeds, in {0}")]
    SeveralFeeds(String),
    #[error("{0}")]
    PastLimit(String),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error("{file} has no usable row{}", cause.as_ref().map(|first| format!(": {first}")).unwrap_or_default())]
    NoUsableRow { file: &'static str, cause: Option<Problem> },
    #[error("all its trips are on demand (GTFS-Flex), with no fixed stops and times to predict")]
    OnlyOnDemand,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub file: String,
    pub line: u64,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} line {}: {}", self.file, self.line, self.message)
    }
}

#[derive(Debug, Default)]
pub struct Problems {
    pub listed: Vec<Problem>,
    /// All that were found, listed or not.
    pub count: usize,
    count_by_file: foldhash::HashMap<String, usize>,
}

impl Problems {
    pub(super) fn add(&mut self, file: &str, line: u64, mut message: String) {
        self.count += 1;
        let in_file = self.count_by_file.entry(file.to_owned()).or_default();
        *in_file += 1;
        if *in_file <= LISTED_PER_FILE {
            message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
            message.shrink_to_fit();
            self.listed.push(Problem { file: file.to_owned(), line, message });
        }
    }

    /// Reads each row. One that `read` refuses is left out and reported.
    pub(super) fn each_row(
        &mut self,
        mut table: Table<'_>,
        mut read: impl FnMut(&Row<'_>, &mut Self) -> Result<(), String>,
    ) -> Result<(), LoadError> {
        while let Some(row) = table.next_row()? {
            if let Err(cause) = row.check_width().and_then(|()| read(&row, self)) {
                self.add(row.file, row.line, format!("{cause}; the row is left out"));
            }
        }
        Ok(())
    }

    /// An optional value, which is not worth its row: a bad one is reported and taken as absent.
    #[inline]
    pub(super) fn optional<T>(
        &mut self,
        row: &Row<'_>,
        value: Result<Option<T>, String>,
    ) -> Option<T> {
        value.unwrap_or_else(|cause| {
            self.add(row.file, row.line, format!("{cause}; the value is ignored"));
            None
        })
    }

    /// An id that vehicles and other programs use too. It may be what was published, so it is kept.
    pub(super) fn public_id<'a>(
        &mut self,
        row: &Row<'a>,
        column: Column,
    ) -> Result<&'a str, String> {
        let id = row.id(column)?;
        if let Some(doubt) = mangling(column.name, id) {
            self.add(row.file, row.line, format!("{doubt}; it is kept as it is"));
        }
        Ok(id)
    }

    pub(super) fn no_usable_row(&self, file: &'static str) -> LoadError {
        let cause = self.listed.iter().find(|problem| problem.file == file).cloned();
        LoadError::NoUsableRow { file, cause }
    }
}
