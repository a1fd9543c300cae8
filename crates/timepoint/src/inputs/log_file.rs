//! Recorded reports: CSV, gzipped or not, with the report's fields as columns.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use flate2::bufread::MultiGzDecoder;

use jiff::tz::TimeZone;
use timepoint_timetable::UnixTime;
use timepoint_timetable::table::{Column, Encoding, Row, Table};

use super::contract::{self, Checked, HINT_FIELDS, NUMBER_FIELDS, Records, Value};
use super::timestamps;
use crate::{progress, spreadsheet};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Bad rows that are named one by one; the rest are counted.
const PROBLEMS_SHOWN: usize = 20;

pub struct LogReader<'a> {
    pub ignored: &'a [String],
    pub encoding: Option<&'static Encoding>,
    /// For times written without an offset.
    pub zone: &'a TimeZone,
}

/// A row with a time, whether or not the contract takes it.
pub struct Entry {
    pub time: UnixTime,
    pub checked: Checked,
}

impl LogReader<'_> {
    /// The rows of all the files, in order of time. Bad ones are named on standard error.
    pub fn read_all(&self, files: &[PathBuf]) -> anyhow::Result<Vec<Entry>> {
        let (mut entries, mut problems) = (Vec::new(), 0);
        let bar = progress::bar("Reading reports", files.len() as u64);
        for path in bar.wrap_iter(files.iter()) {
            self.read(path, &mut entries, |line, cause| {
                problems += 1;
                if problems <= PROBLEMS_SHOWN {
                    bar.suspend(|| {
                        eprintln!("{} line {line}: {cause}; the row is left out", path.display());
                    });
                }
            })?;
        }
        if problems > PROBLEMS_SHOWN {
            eprintln!("and {} more bad rows", problems - PROBLEMS_SHOWN);
        }
        ensure!(entries.iter().any(|entry| entry.checked.is_ok()), "no row is usable");
        entries.sort_by_key(|entry| entry.time);
        Ok(entries)
    }

    /// Adds the file's rows to `entries`, and tells `problem` the line and cause of each bad one.
    fn read(
        &self,
        path: &Path,
        entries: &mut Vec<Entry>,
        mut problem: impl FnMut(u64, &str),
    ) -> anyhow::Result<()> {
        let name = path.display().to_string();
        let place = || format!("cannot read {name}");
        let mut file = BufReader::new(File::open(path).with_context(place)?);
        let is_gzip = file.fill_buf().with_context(place)?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let mut table = Table::open(
            &name,
            bytes,
            self.encoding,
            &["timestamp", "vehicle_id", "latitude", "longitude"],
        )?;
        let timestamp = table.column("timestamp");
        let names = ["vehicle_id"].into_iter().chain(NUMBER_FIELDS).chain(HINT_FIELDS);
        let wanted = names.filter(|name| !self.ignored.iter().any(|ignored| ignored == name));
        let columns: Vec<Column> = wanted.map(|name| table.column(name)).collect();

        while let Some(row) = table.next_row()? {
            let time = match row.check_width().and_then(|()| self.time(&row, timestamp)) {
                Ok(time) => time,
                Err(cause) => {
                    problem(row.line, &cause);
                    continue;
                }
            };
            let checked = contract::check(Records::Either, |name| {
                match columns.iter().find(|column| column.name == name) {
                    Some(&column) => value(&row, column),
                    None if name == "timestamp" => Value::Integer(time.0),
                    None => Value::Absent,
                }
            });
            if let Err(refused) = &checked {
                problem(row.line, &refused.refusal.to_string());
            }
            entries.push(Entry { time, checked });
        }
        Ok(())
    }

    /// Unix seconds or milliseconds, or ISO 8601.
    fn time(&self, row: &Row<'_>, column: Column) -> Result<UnixTime, String> {
        let text = row.required_text(column)?;
        let time = match row.required::<f64>(column) {
            // A spreadsheet's 1.77E+09 has lost the digits that matter.
            Ok(_) if text.contains(['e', 'E']) => None,
            Ok(number) => timestamps::read(Value::Number(number), self.zone),
            Err(_) => timestamps::read(Value::Text(text), self.zone),
        };
        let expected =
            "expected Unix seconds, or ISO 8601 (with an offset where the clocks change)";
        time.ok_or_else(|| format!("timestamp {:?}: {expected}", format!("{text:.60}")))
    }
}

fn value<'a>(row: &Row<'a>, column: Column) -> Value<'a> {
    if NUMBER_FIELDS.contains(&column.name) {
        row.parse(column).map_or(Value::Other, |number| number.map_or(Value::Absent, Value::Number))
    } else {
        row.text(column).map(spreadsheet::text).map_or(Value::Absent, Value::Text)
    }
}
