//! The one reader for CSV tables, as programs write them and as spreadsheets save them.
//!
//! The header is the first row that names a required column. It settles the delimiter, and its
//! letter case and spacing do not matter. Empty rows are passed over, and short rows are padded.

use std::fmt::Display;
use std::io::{self, Cursor, Read};
use std::str::FromStr;

use csv::{ReaderBuilder, StringRecord, Terminator};
pub use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How much of a file's start is searched for the header.
const HEAD_BYTES: u64 = 64 * 1024;

/// Why a table cannot be read at all. A fault in one row is a plain message from [`Row`].
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("{file} has no {column} column")]
    NoColumn { file: String, column: &'static str },
    #[error("{file} has two {column} columns")]
    RepeatedColumn { file: String, column: String },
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
    reader: csv::Reader<Box<dyn Read + 'a>>,
    record: StringRecord,
    delimiter: u8,
    line_end: u8,
    lines_above: u64,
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
        let header = find_header(&head, line_end, required).unwrap_or_default();
        if !head.trim_ascii().is_empty() {
            header.check(&file, required)?;
        }
        let rows =
            Cursor::new(head.split_off(header.end)).chain(text).chain(Cursor::new([line_end]));
        let reader = csv_reader(header.delimiter, line_end).from_reader(Box::new(rows) as _);
        let Header { names, delimiter, line, .. } = header;
        let record = StringRecord::new();
        Ok(Self { file, header: names, reader, record, delimiter, line_end, lines_above: line })
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn column(&self, name: &'static str) -> Column {
        let index = self.header.iter().position(|title| title == name);
        Column { name, index: index.unwrap_or(usize::MAX) }
    }

    pub fn columns<const N: usize>(&self, names: [&'static str; N]) -> [Column; N] {
        names.map(|name| self.column(name))
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, TableError> {
        loop {
            let before = self.line();
            match self.reader.read_record(&mut self.record) {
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
            if !self.record.as_slice().trim_ascii_start().is_empty() {
                let (file, record, width) = (&self.file, &self.record, self.header.len());
                let decimal_comma = self.delimiter != b',';
                return Ok(Some(Row { file, line, record, width, decimal_comma }));
            }
        }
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

fn csv_reader(delimiter: u8, line_end: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).buffer_capacity(64 * 1024);
    // A single byte keeps the line count exact; the `\r` of a `\r\n` is trimmed with the spaces.
    builder.delimiter(delimiter).terminator(Terminator::Any(line_end));
    builder
}

#[derive(Default)]
struct Header {
    names: Vec<String>,
    delimiter: u8,
    line: u64,
    /// Where the rows begin, in bytes.
    end: usize,
}

impl Header {
    fn check(&self, file: &str, required: &[&'static str]) -> Result<(), TableError> {
        let count = |name: &str| self.names.iter().filter(|title| *title == name).count();
        if let Some(&column) = required.iter().find(|name| count(name) == 0) {
            return Err(TableError::NoColumn { file: file.into(), column });
        }
        match required.iter().find(|name| count(name) > 1) {
            Some(&name) => {
                Err(TableError::RepeatedColumn { file: file.into(), column: name.into() })
            }
            None => Ok(()),
        }
    }
}

fn find_header(head: &[u8], line_end: u8, required: &[&str]) -> Option<Header> {
    let mut end = 0;
    (1..).zip(head.split_inclusive(|&byte| byte == line_end)).find_map(|(line, text)| {
        end += text.len();
        DELIMITERS.into_iter().find_map(|delimiter| {
            let mut reader = csv_reader(delimiter, line_end).from_reader(text);
            let names: Vec<_> =
                reader.byte_records().next()?.ok()?.iter().map(column_name).collect();
            let is_header = names.iter().any(|name| required.contains(&name.as_str()));
            is_header.then_some(Header { names, delimiter, line, end })
        })
    })
}

fn column_name(title: &[u8]) -> String {
    String::from_utf8_lossy(title).trim().trim_matches('"').to_lowercase().replace(' ', "_")
}

/// One row. Its errors are messages that name the column and the value.
pub struct Row<'a> {
    pub file: &'a str,
    pub line: u64,
    record: &'a StringRecord,
    width: usize,
    decimal_comma: bool,
}

impl<'a> Row<'a> {
    /// Surplus values mean a stray delimiter, which has moved the cells after it.
    pub fn check_width(&self) -> Result<(), String> {
        let (found, width) = (self.record.len(), self.width);
        if found > width && self.record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return Err(format!("{found} values under {width} columns"));
        }
        Ok(())
    }

    /// One cell for each column of the header.
    pub fn cells(&self) -> impl Iterator<Item = &'a str> {
        self.record.iter().map(str::trim).chain(std::iter::repeat("")).take(self.width)
    }

    /// The cell without the spaces around it; `None` if that leaves nothing.
    #[inline]
    pub fn text(&self, column: Column) -> Option<&'a str> {
        let cell = self.record.get(column.index)?;
        let plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
        let is_bare = plain(cell.as_bytes().first()) && plain(cell.as_bytes().last());
        Some(if is_bare { cell } else { cell.trim() }).filter(|cell| !cell.is_empty())
    }

    #[inline]
    pub fn required_text(&self, column: Column) -> Result<&'a str, String> {
        self.text(column).ok_or_else(|| empty(column))
    }

    #[inline]
    pub fn parse<T: FromStr<Err: Display>>(&self, column: Column) -> Result<Option<T>, String> {
        let Some(text) = self.text(column) else { return Ok(None) };
        text.parse().or_else(|cause| self.reparse(column, text, &cause)).map(Some)
    }

    #[inline]
    pub fn required<T: FromStr<Err: Display>>(&self, column: Column) -> Result<T, String> {
        self.parse(column)?.ok_or_else(|| empty(column))
    }

    /// Tries a number as spreadsheets and data frames write it: `9,5`, or `3.0` for a whole one.
    #[cold]
    fn reparse<T: FromStr>(
        &self,
        column: Column,
        text: &str,
        cause: &dyn Display,
    ) -> Result<T, String> {
        let number = if self.decimal_comma { text.replacen(',', ".", 1) } else { text.to_owned() };
        let number = number.strip_suffix(".0").unwrap_or(&number);
        number.parse().map_err(|_| format!("{} {:?}: {cause}", column.name, format!("{text:.60}")))
    }
}

#[cold]
fn empty(column: Column) -> String {
    format!("{} is empty", column.name)
}
