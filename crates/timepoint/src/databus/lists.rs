//! Databús's lists are bare arrays, whole. One that is too long is refused, never cut short unasked.

use axum::http::header;
use axum::response::IntoResponse;
use serde_json::Value;
use tokio::task::block_in_place;

use crate::fields::Errors;
use crate::http::{Call, Failure, Reply};

pub const PAGING: [&str; 2] = ["limit", "offset"];
const ROWS_LIMIT: usize = 100_000;
/// A longer list is written without holding up other requests.
const SHORT_ROWS: usize = 500;

#[derive(Clone, Copy)]
pub struct Page {
    pub offset: usize,
    /// How many rows to fetch: with no limit asked for, one more than may be given.
    pub length: usize,
}

impl Page {
    pub fn of(call: &Call) -> Result<Self, Failure> {
        let limit = call.parse::<u32>("limit")?.map(|limit| limit as usize);
        if limit > Some(ROWS_LIMIT) {
            return Err(
                Errors::of("limit", format!("A list has at most {ROWS_LIMIT} rows.")).into()
            );
        }
        Ok(Self {
            offset: call.parse::<u32>("offset")?.unwrap_or(0) as usize,
            length: limit.unwrap_or(ROWS_LIMIT + 1),
        })
    }

    pub fn take<T>(self, rows: impl IntoIterator<Item = T>) -> Vec<T> {
        rows.into_iter().skip(self.offset).take(self.length).collect()
    }
}

pub fn array<T>(rows: &[T], object: impl Fn(&T) -> Value) -> Reply {
    write("[", rows, object, "]")
}

pub fn feature_collection<T>(rows: &[T], feature: impl Fn(&T) -> Value) -> Reply {
    write(r#"{"type":"FeatureCollection","features":["#, rows, feature, "]}")
}

fn write<T>(open: &str, rows: &[T], object: impl Fn(&T) -> Value, close: &str) -> Reply {
    if rows.len() > ROWS_LIMIT {
        let advice = format!(
            "There are over {ROWS_LIMIT} rows: filter them, or page with limit and offset."
        );
        return Err(Errors::of("limit", advice).into());
    }
    let mut body = Vec::from(open);
    let mut write = || {
        rows.iter().enumerate().try_for_each(|(place, row)| {
            body.extend((place > 0).then_some(b','));
            serde_json::to_writer(&mut body, &object(row))
        })
    };
    if rows.len() > SHORT_ROWS { block_in_place(write) } else { write() }
        .map_err(Failure::internal)?;
    body.extend(close.bytes());
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}
