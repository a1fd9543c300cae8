//! Recorded reports: CSV, gzipped or not, with the report's fields as columns.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use flate2::bufread::MultiGzDecoder;
use jiff::tz::TimeZone;
use timepoint_timetable::UnixTime;
use timepoint_timetable::table::{Column, Encoding, Row, Table, mangling};

use super::contract::{self, Checked, HINT_FIELDS, NUMBER_FIELDS, Records, Value};
use super::timestamps;
use crate::{fields, progress, spreadsheet};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Bad rows that are named one by one; the rest are counted.
const PROBLEMS_SHOWN: usize = 20;
/// In one file: a year of a fix every ten seconds from a town's buses.
const ROWS_LIMIT: u64 = 200_000_000;
/// The years 2000 to 2099. A number outside them is a spreadsheet's day count, or a date's digits.
const LIKELY_TIMES: Range<UnixTime> = UnixTime(946_684_800)..UnixTime(4_102_444_800);
/// The hints that are whole numbers, which a data frame writes as `4.0`.
const WHOLE_HINTS: [&str; 4] = ["start_date", "run_number", "trip_number", "scheduled_time"];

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
        let mut has_local_times = false;
        let bar = progress::bar("Reading reports", files.len() as u64);
        for path in bar.wrap_iter(files.iter()) {
            has_local_times |= self.read(path, &mut entries, |line, cause| {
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
        if has_local_times {
            let zone = self.zone.iana_name().unwrap_or_default();
            eprintln!("Timestamps with no offset are read as the time in {zone}.");
        }
        ensure!(entries.iter().any(|entry| entry.checked.is_ok()), "no row is usable");
        entries.sort_by_key(|entry| entry.time);
        Ok(entries)
    }

    /// Adds the file's rows to `entries`, and tells `problem` the line and cause of each bad one.
    /// Returns whether any time had no offset.
    fn read(
        &self,
        path: &Path,
        entries: &mut Vec<Entry>,
        mut problem: impl FnMut(u64, &str),
    ) -> anyhow::Result<bool> {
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
        )?
        .with_rows_limit(ROWS_LIMIT);
        let [timestamp, latitude] = table.columns(["timestamp", "latitude"]);
        let names = ["vehicle_id"].into_iter().chain(NUMBER_FIELDS).chain(HINT_FIELDS);
        let wanted = names.filter(|name| !self.ignored.iter().any(|ignored| ignored == name));
        let columns: Vec<Column> = wanted.map(|name| table.column(name)).collect();

        let mut has_local_times = false;
        while let Some(row) = table.next_row()? {
            let time = match check_cells(&row, &columns, latitude)
                .and_then(|()| self.time(&row, timestamp))
            {
                Ok(time) => time,
                Err(cause) => {
                    problem(row.line, &cause);
                    continue;
                }
            };
            has_local_times =
                has_local_times || row.text(timestamp).is_some_and(timestamps::lacks_offset);
            let checked = contract::check(Records::Either, |name| {
                match columns.iter().find(|column| column.name == name) {
                    Some(&column) => value(&row, column),
                    None if name == "timestamp" => Value::Integer(time.0),
                    None => Value::Absent,
                }
            });
            if let Err(refused) = &checked {
                let mut numbers = columns.iter().filter(|it| NUMBER_FIELDS.contains(&it.name));
                let unread = numbers.find_map(|&column| row.parse::<f64>(column).err());
                problem(row.line, &unread.unwrap_or_else(|| refused.refusal.to_string()));
            }
            entries.push(Entry { time, checked });
        }
        Ok(has_local_times)
    }

    /// Unix seconds or milliseconds, or ISO 8601.
    fn time(&self, row: &Row<'_>, column: Column) -> Result<UnixTime, String> {
        let text = row.required_text(column)?;
        let time = match row.required::<f64>(column) {
            // A spreadsheet's 1.77E+09 has lost the digits that matter.
            Ok(_) if text.contains(['e', 'E']) => None,
            Ok(number) => timestamps::read(Value::Number(number), self.zone),
            // A date alone would be taken for its midnight.
            Err(_) if !text.contains([':', 'T']) => None,
            Err(_) => timestamps::read(Value::Text(text), self.zone),
        };
        let expected =
            "expected Unix seconds, or ISO 8601 (with an offset where the clocks change)";
        time.filter(|time| LIKELY_TIMES.contains(time))
            .ok_or_else(|| format!("timestamp {:?}: {expected}", format!("{text:.60}")))
    }
}

/// Refuses a row that would be read, but perhaps not as it was meant.
fn check_cells(row: &Row<'_>, columns: &[Column], latitude: Column) -> Result<(), String> {
    row.check_unsplit(latitude)?;
    row.check_width()?;
    // The latitude shows the decimal mark, so the other mark may be between thousands.
    let has_comma = row.text(latitude).is_some_and(|text| text.contains(','));
    let other_mark = if has_comma { '.' } else { ',' };
    for &column in columns {
        let Some(text) = row.text(column) else { continue };
        let is_grouped = || text.rsplit_once(other_mark).is_some_and(|(_, end)| end.len() == 3);
        let doubt = match column.name {
            "vehicle_id" => mangling(column.name, text),
            "odometer" if is_grouped() => {
                Some(format!("odometer {text:?} may have a thousands separator"))
            }
            "trip_ended" if flag(text).is_none() => {
                Some("trip_ended: expected true or false".into())
            }
            _ => None,
        };
        doubt.map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn value<'a>(row: &Row<'a>, column: Column) -> Value<'a> {
    let Some(text) = row.text(column) else { return Value::Absent };
    match column.name {
        name if NUMBER_FIELDS.contains(&name) => {
            row.required(column).map_or(Value::Other, Value::Number)
        }
        name if WHOLE_HINTS.contains(&name) => Value::Text(without_point(text)),
        "trip_ended" => flag(text).map_or(Value::Other, Value::Flag),
        _ => Value::Text(spreadsheet::text(text)),
    }
}

fn flag(text: &str) -> Option<bool> {
    fields::yes_or_no(without_point(text))
}

fn without_point(text: &str) -> &str {
    text.strip_suffix(".0").unwrap_or(text)
}
