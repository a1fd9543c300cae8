//! The one reader for CSV tables, as programs write them and as spreadsheets save them.
//!
//! The header is the first row that names a required column. It settles the delimiter, and its
//! letter case and spacing do not matter. Empty rows are passed over, and short rows are padded.

mod header;
mod mangling;
mod row;

use std::cell::Cell;
use std::io::{self, Cursor, Read, Take};

use csv::StringRecord;
pub use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use header::{Header, column_name, csv_reader};
pub use mangling::mangling;
pub use row::Row;

/// Far more than any row needs, and little enough to hold.
const ROW_LIMIT_BYTES: u64 = 1 << 20;
/// Several times a country's trips, stops or calendar dates.
const USUAL_ROWS_LIMIT: u64 = 20_000_000;
/// How much of a file's start is searched for the header.
const HEAD_BYTES: u64 = 64 * 1024;

/// Why a table cannot be read at all. A fault in one row is a plain message from [`Row`].
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("{file} has no {column} column")]
    NoColumn { file: String, column: &'static str },
    #[error("{file} has two {column} columns")]
    RepeatedColumn { file: String, column: &'static str },
    #[error("{file} is a workbook or a zip: save its table as CSV")]
    Workbook { file: String },
    #[error("{file} has more than {limit} {of}")]
    TooMany { file: String, limit: u64, of: &'static str },
    #[error("{file} line {line} starts a row of over 1 MiB, or leaves a quotation mark open")]
    LongRow { file: String, line: u64 },
    #[error("{file} line {line} is not UTF-8 text: save it as UTF-8, or give --encoding")]
    NotUtf8 { file: String, line: u64 },
    #[error("{file} line {line} opens a quotation mark that swallows the rows after it")]
    OpenQuote { file: String, line: u64 },
    #[error("{file} cannot be read: {cause}")]
    Unreadable { file: String, cause: io::Error },
}

pub struct Table<'a> {
    file: String,
    header: Vec<String>,
    /// As it was written.
    first_title: String,
    /// It is allowed one row's bytes at a time.
    reader: csv::Reader<Take<Box<dyn Read + 'a>>>,
    record: StringRecord,
    delimiter: u8,
    line_end: u8,
    lines_above: u64,
    rows_limit: u64,
    /// A column that was asked for, and that the header has twice.
    repeated: Cell<Option<&'static str>>,
}

/// A column that the reader asks for. Where the file lacks it, every cell is empty.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub name: &'static str,
    index: usize,
}

impl<'a> Table<'a> {
    /// A file with no text at all is a table with no rows.
    pub fn open(
        file: &str,
        bytes: impl Read + 'a,
        encoding: Option<&'static Encoding>,
        required: &[&'static str],
    ) -> Result<Self, TableError> {
        let file = file.to_owned();
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.filter(|&encoding| encoding != UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let mut head = Vec::new();
        if let Err(cause) = text.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
            return Err(TableError::Unreadable { file, cause });
        }
        let line_end = if head.contains(&b'\n') || !head.contains(&b'\r') { b'\n' } else { b'\r' };
        let header = header::read(&file, &head, line_end, required)?;
        let rows =
            Cursor::new(head.split_off(header.end)).chain(text).chain(Cursor::new([line_end]));
        let rows: Box<dyn Read> = Box::new(rows);
        let Header { names, first_title, delimiter, line, .. } = header;
        Ok(Self {
            file,
            header: names,
            first_title,
            reader: csv_reader(delimiter, line_end).from_reader(rows.take(0)),
            record: StringRecord::new(),
            delimiter,
            line_end,
            lines_above: line,
            rows_limit: USUAL_ROWS_LIMIT,
            repeated: Cell::new(None),
        })
    }

    #[must_use]
    pub fn with_rows_limit(self, rows_limit: u64) -> Self {
        Self { rows_limit, ..self }
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn column(&self, name: &'static str) -> Column {
        let index = self.header.iter().position(|title| title == name);
        if index != self.header.iter().rposition(|title| title == name) {
            self.repeated.set(Some(name));
        }
        Column { name, index: index.unwrap_or(usize::MAX) }
    }

    pub fn columns<const N: usize>(&self, names: [&'static str; N]) -> [Column; N] {
        names.map(|name| self.column(name))
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, TableError> {
        if let Some(column) = self.repeated.get() {
            return Err(TableError::RepeatedColumn { file: self.file.clone(), column });
        }
        loop {
            let before = self.line();
            self.reader.get_mut().set_limit(ROW_LIMIT_BYTES);
            let read = self.reader.read_record(&mut self.record);
            if self.reader.get_ref().limit() == 0 {
                return Err(TableError::LongRow { file: self.file.clone(), line: before + 1 });
            }
            match read {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(error) => {
                    let (file, line) = (self.file.clone(), self.line());
                    return Err(match error.kind() {
                        csv::ErrorKind::Utf8 { .. } => TableError::NotUtf8 { file, line },
                        _ => TableError::Unreadable { file, cause: error.into() },
                    });
                }
            }
            let line = self.line();
            if line > before + 1 && self.swallowed_rows() {
                return Err(TableError::OpenQuote { file: self.file.clone(), line: before + 1 });
            }
            if line - self.lines_above > self.rows_limit {
                let (file, limit) = (self.file.clone(), self.rows_limit);
                return Err(TableError::TooMany { file, limit, of: "rows" });
            }
            if !self.is_filler() {
                let (file, record, width) = (&self.file, &self.record, self.header.len());
                let decimal_comma = self.delimiter != b',';
                return Ok(Some(Row { file, line, record, width, decimal_comma }));
            }
        }
    }

    /// An empty row, the fence of a table copied from Markdown, or the header of a file joined on.
    fn is_filler(&self) -> bool {
        let text = self.record.as_slice().trim_start();
        text.is_empty()
            || text.starts_with("```")
            || self
                .record
                .get(0)
                .is_some_and(|cell| cell.trim_start_matches('\u{feff}') == self.first_title)
                && self.is_header()
    }

    #[cold]
    fn is_header(&self) -> bool {
        self.record.iter().map(|cell| column_name(cell.as_bytes())).eq(self.header.iter().cloned())
    }

    /// The line on which the latest row ended.
    fn line(&self) -> u64 {
        let position = self.reader.position();
        self.lines_above
            + if self.line_end == b'\n' { position.line() - 1 } else { position.record() }
    }

    /// A cell may hold a line break, but not a further line with a whole row's delimiters.
    fn swallowed_rows(&self) -> bool {
        let mut later_lines = self.record.iter().flat_map(|cell| cell.lines().skip(1));
        later_lines.any(|line| line.split(char::from(self.delimiter)).count() >= self.header.len())
    }
}
