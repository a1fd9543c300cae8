//! Finds a table's header, and with it the delimiter.

use csv::{ReaderBuilder, Terminator};

use super::TableError;

const DELIMITERS: [u8; 4] = *b",;\t|";
const COLUMNS_LIMIT: usize = 1000;
/// How a zip begins, as .xlsx and .ods files are, and how an .xls file does.
const WORKBOOK_MARKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

pub fn csv_reader(delimiter: u8, line_end: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).buffer_capacity(64 * 1024);
    // A single byte keeps the line count exact; the `\r` of a `\r\n` is trimmed with the spaces.
    builder.delimiter(delimiter).terminator(Terminator::Any(line_end));
    builder
}

#[derive(Default)]
pub struct Header {
    pub names: Vec<String>,
    pub first_title: String,
    pub delimiter: u8,
    pub line: u64,
    /// Where the rows begin, in bytes.
    pub end: usize,
}

/// `head` is the start of the file. One with no text has a header with no names.
pub fn read(
    file: &str,
    head: &[u8],
    line_end: u8,
    required: &[&'static str],
) -> Result<Header, TableError> {
    let file = file.to_owned();
    if WORKBOOK_MARKS.iter().any(|mark| head.starts_with(mark)) {
        return Err(TableError::Workbook { file });
    }
    let header = find(head, line_end, required).unwrap_or_default();
    let lacked = required.iter().find(|&name| header.names.iter().all(|title| title != name));
    match lacked.filter(|_| !head.trim_ascii().is_empty()) {
        // UTF-16 with no byte-order mark looks like this.
        Some(_) if head.contains(&0) => Err(TableError::NotUtf8 { file, line: 1 }),
        Some(&column) => Err(TableError::NoColumn { file, column }),
        None if header.names.iter().filter(|name| !name.is_empty()).count() > COLUMNS_LIMIT => {
            Err(TableError::TooMany { file, limit: COLUMNS_LIMIT as u64, of: "columns" })
        }
        None => Ok(header),
    }
}

fn find(head: &[u8], line_end: u8, required: &[&str]) -> Option<Header> {
    let mut end = 0;
    (1..).zip(head.split_inclusive(|&byte| byte == line_end)).find_map(|(line, text)| {
        end += text.len();
        DELIMITERS.into_iter().find_map(|delimiter| {
            let mut reader = csv_reader(delimiter, line_end).from_reader(text);
            let titles = reader.byte_records().next()?.ok()?;
            let names: Vec<_> = titles.iter().map(column_name).collect();
            let first_title = String::from_utf8_lossy(titles.get(0)?).into_owned();
            let is_header = names.iter().any(|name| required.contains(&name.as_str()));
            is_header.then_some(Header { names, first_title, delimiter, line, end })
        })
    })
}

pub fn column_name(title: &[u8]) -> String {
    let title = String::from_utf8_lossy(title).to_lowercase();
    title.trim().trim_matches(['"', '\u{feff}']).split_whitespace().collect::<Vec<_>>().join("_")
}
