//! A CSV file to download, made a piece at a time.

use std::ops::RangeInclusive;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use timepoint_timetable::ServiceDate;

use crate::spreadsheet;

pub struct CsvFile {
    columns: Vec<&'static str>,
    writer: csv::Writer<Vec<u8>>,
}

impl CsvFile {
    pub fn new(columns: impl IntoIterator<Item = &'static str>) -> csv::Result<Self> {
        let mut file = Self {
            columns: columns.into_iter().collect(),
            writer: csv::Writer::from_writer(Vec::new()),
        };
        file.writer.write_record(&file.columns)?;
        Ok(file)
    }

    /// A column that the object lacks is left empty.
    pub fn add(&mut self, object: &Value) -> csv::Result<()> {
        for column in &self.columns {
            match &object[column] {
                Value::Null => self.writer.write_field(""),
                Value::String(text) => self.writer.write_field(&*spreadsheet::cell(text)),
                other => self.writer.write_field(other.to_string()),
            }?;
        }
        self.writer.write_record(None::<&[u8]>)
    }

    /// What has been added since this was last called.
    pub fn take(&mut self) -> std::io::Result<Vec<u8>> {
        let writer = std::mem::replace(&mut self.writer, csv::Writer::from_writer(Vec::new()));
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

pub fn download(name: &str, dates: &RangeInclusive<ServiceDate>, body: Body) -> Response {
    let (from, to) = (dates.start(), dates.end());
    let attachment = format!("attachment; filename=\"{name}-{from}-{to}.csv\"");
    (
        [(header::CONTENT_TYPE, "text/csv; charset=utf-8")],
        [(header::CONTENT_DISPOSITION, attachment)],
        body,
    )
        .into_response()
}
