//! Measures of the service. Each adds up a route's day into rows by route, stop, hour or date.

mod accuracy;
mod delivery;
mod headways;
mod punctuality;
mod rows;
mod running_times;

use std::str::FromStr;

pub use accuracy::Accuracy;
pub use delivery::Delivery;
pub use headways::Headways;
pub use punctuality::Punctuality;
pub(crate) use rows::stop_name;
pub use rows::{RouteDay, Rows};
pub use running_times::RunningTimes;
use serde_json::Value;
use timepoint_timetable::UnixTime;

/// One row's totals.
pub trait Measure: Default + Send {
    const COLUMNS: &[&str];

    fn add(day: &mut RouteDay<'_, Self>);

    /// One for each column.
    fn cells(&self) -> Vec<Value>;
}

pub struct Query {
    pub by: By,
    pub direction: Option<u32>,
    /// Only calls at these count.
    pub stop_ids: Option<Vec<String>>,
    pub now: UnixTime,
}

impl Query {
    fn takes(&self, direction: Option<u32>) -> bool {
        self.direction.is_none() || self.direction == direction
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Route,
    Stop,
    Hour,
    Date,
}

impl FromStr for By {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "route" => Ok(Self::Route),
            "stop" => Ok(Self::Stop),
            "hour" => Ok(Self::Hour),
            "date" => Ok(Self::Date),
            _ => Err("Expected route, stop, hour or date."),
        }
    }
}

/// To one decimal place. What cannot be worked out is null.
fn decimal(number: f64) -> Value {
    // Adding zero turns a negative zero into a plain one.
    ((number * 10.0).round() / 10.0 + 0.0).into()
}

fn mean(total: i64, count: i64) -> Value {
    decimal(total as f64 / count as f64)
}

fn percent(part: i64, whole: i64) -> Value {
    mean(100 * part, whole)
}
