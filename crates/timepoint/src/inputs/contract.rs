//! The telemetry contract: a report's fields, and what each may hold.
//!
//! A report is taken whole or refused whole. Unknown fields are ignored, and that includes a
//! device's own `occupancy_status`.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::Arc;

use timepoint_engine::{Fault, Fix, Hints, Occupancy, Refusal, Report, VEHICLES_LIMIT};
use timepoint_timetable::UnixTime;
use timepoint_timetable::geometry::Position;

pub const NUMBER_FIELDS: [&str; 7] = [
    "latitude",
    "longitude",
    "speed",
    "bearing",
    "odometer",
    "occupancy_percentage",
    "occupancy_count",
];
pub const HINT_FIELDS: [&str; 10] = [
    "trip_id",
    "start_date",
    "start_time",
    "route_id",
    "block_id",
    "run_number",
    "line",
    "trip_number",
    "scheduled_time",
    "trip_ended",
];

/// In one batch, of any form. Its size alone is no bound, since a tiny item costs as much as a real one.
pub const ITEMS_LIMIT: usize = VEHICLES_LIMIT;
/// Reading an item can take a hundred times its size, so they are read one at a time.
pub const ITEM_LIMIT_BYTES: usize = 1 << 20;

/// 540 km/h, which no train in service reaches.
const SPEED_MPS: RangeInclusive<f64> = 0.0..=150.0;
const ODOMETER_M: RangeInclusive<f64> = 0.0..=1e12;
/// A crush load is well over 100%. Sensors signal a fault with -1 or 65535.
const PERCENTAGE: RangeInclusive<f64> = 0.0..=250.0;
const PASSENGERS: RangeInclusive<f64> = 0.0..=10_000.0;
/// Wide enough that milliseconds are refused as being in the future, which tells more.
const TIMESTAMP: RangeInclusive<f64> = 0.0..=1e15;
const ID_LIMIT_BYTES: usize = 255;

/// The fields that a fix can do without.
pub fn optional_fields() -> impl Iterator<Item = &'static str> {
    NUMBER_FIELDS[2..].iter().chain(&HINT_FIELDS).copied()
}

/// Whether a report could carry this id.
pub fn is_id(text: &str) -> bool {
    Fields(|_| Value::Text(text)).text("id").is_ok_and(|id| id.is_some())
}

/// A field as its input holds it.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Absent,
    Integer(i64),
    Number(f64),
    Text(&'a str),
    Flag(bool),
    /// A list or an object.
    Other,
}

impl Value<'_> {
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(number as f64),
            Self::Number(number) => Some(number),
            Self::Text(text) => text.trim().parse().ok(),
            Self::Absent | Self::Flag(_) | Self::Other => None,
        }
    }

    /// In another unit. What is not a number stays as it is, to be refused.
    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        self.number().map_or(self, |number| Self::Number(number * factor))
    }
}

/// The records that a message may carry. An MQTT topic names one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Records {
    Position,
    Occupancy,
    Either,
}

/// A report that the contract refused, and whose it was, as far as that could be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Refused {
    pub refusal: Refusal,
    pub vehicle_id: Option<Arc<str>>,
}

/// A message from a vehicle, checked.
pub type Checked = Result<Report, Refused>;

pub fn check<'a>(records: Records, get: impl Fn(&'static str) -> Value<'a>) -> Checked {
    report(records, &get).map_err(|refusal| Refused {
        refusal,
        vehicle_id: Fields(get).id("vehicle_id").ok().flatten(),
    })
}

fn report<'a>(
    records: Records,
    get: impl Fn(&'static str) -> Value<'a>,
) -> Result<Report, Refusal> {
    let fields = Fields(get);
    let vehicle_id = fields.id("vehicle_id")?.ok_or(refuse("vehicle_id", Fault::Missing))?;
    let has = |names: [&'static str; 2]| {
        names.iter().any(|name| !matches!(fields.0(name), Value::Absent))
    };
    let (has_fix, has_occupancy) = match records {
        Records::Position => (true, false),
        Records::Occupancy => (false, true),
        Records::Either => {
            let has_occupancy = has(["occupancy_percentage", "occupancy_count"]);
            (has(["latitude", "longitude"]) || !has_occupancy, has_occupancy)
        }
    };
    Ok(Report {
        vehicle_id,
        timestamp: fields.whole("timestamp", TIMESTAMP)?.map(UnixTime),
        fix: has_fix.then(|| fields.fix()).transpose()?,
        occupancy: has_occupancy.then(|| fields.occupancy()).transpose()?,
        hints: fields.hints()?,
    })
}

fn refuse(field: &'static str, fault: Fault) -> Refusal {
    Refusal { field, fault }
}

struct Fields<F>(F);

impl<'a, F: Fn(&'static str) -> Value<'a>> Fields<F> {
    fn fix(&self) -> Result<Fix, Refusal> {
        let required = |name, range| self.number(name, range)?.ok_or(refuse(name, Fault::Missing));
        let (latitude, longitude) =
            (required("latitude", -90.0..=90.0)?, required("longitude", -180.0..=180.0)?);
        // It is what a receiver says before it has found its satellites.
        if latitude == 0.0 && longitude == 0.0 {
            return Err(refuse("position", Fault::AtZeroZero));
        }
        Ok(Fix {
            position: Position { latitude, longitude },
            speed_mps: self.number("speed", SPEED_MPS)?,
            bearing: self.number("bearing", 0.0..=360.0)?,
            odometer_m: self.number("odometer", ODOMETER_M)?,
        })
    }

    fn occupancy(&self) -> Result<Occupancy, Refusal> {
        Ok(Occupancy {
            percentage: self.whole("occupancy_percentage", PERCENTAGE)?.map(|number| number as u32),
            count: self.whole("occupancy_count", PASSENGERS)?.map(|number| number as u32),
        })
    }

    fn hints(&self) -> Result<Hints, Refusal> {
        Ok(Hints {
            trip_id: self.id("trip_id")?,
            start_date: self.parsed("start_date")?,
            start_time: self.parsed("start_time")?,
            route_id: self.id("route_id")?,
            block_id: self.id("block_id")?,
            run_number: self.parsed("run_number")?,
            line: self.id("line")?,
            trip_number: self.parsed("trip_number")?,
            scheduled_time: self.whole("scheduled_time", TIMESTAMP)?.map(UnixTime),
            trip_ended: matches!(
                self.0("trip_ended"),
                Value::Flag(true) | Value::Integer(1) | Value::Text("true" | "1")
            ),
        })
    }

    /// Text that holds a number counts as one.
    fn number(
        &self,
        name: &'static str,
        range: RangeInclusive<f64>,
    ) -> Result<Option<f64>, Refusal> {
        let number = match self.0(name) {
            Value::Absent => return Ok(None),
            value => value.number().ok_or(refuse(name, Fault::NotANumber))?,
        };
        match number {
            _ if !number.is_finite() => Err(refuse(name, Fault::NotFinite)),
            _ if !range.contains(&number) => Err(refuse(name, Fault::OutOfRange)),
            _ => Ok(Some(number)),
        }
    }

    /// As in Databús, a number's fraction is dropped, but text must hold a whole number.
    fn whole(
        &self,
        name: &'static str,
        range: RangeInclusive<f64>,
    ) -> Result<Option<i64>, Refusal> {
        let number = self.number(name, range)?;
        match self.0(name) {
            Value::Text(text) if text.trim().parse::<i64>().is_err() => {
                Err(refuse(name, Fault::Malformed))
            }
            _ => Ok(number.map(|number| number as i64)),
        }
    }

    fn text(&self, name: &'static str) -> Result<Option<Cow<'a, str>>, Refusal> {
        match self.0(name) {
            Value::Absent => Ok(None),
            Value::Integer(number) => Ok(Some(number.to_string().into())),
            Value::Text(text) if text.len() > ID_LIMIT_BYTES => Err(refuse(name, Fault::TooLong)),
            Value::Text(text) if !text.trim().contains(char::is_control) => {
                Ok(Some(text.trim()).filter(|text| !text.is_empty()).map(Cow::from))
            }
            _ => Err(refuse(name, Fault::Malformed)),
        }
    }

    fn id(&self, name: &'static str) -> Result<Option<Arc<str>>, Refusal> {
        Ok(self.text(name)?.map(Arc::from))
    }

    fn parsed<T: FromStr>(&self, name: &'static str) -> Result<Option<T>, Refusal> {
        self.text(name)?
            .map(|text| text.parse().map_err(|_| refuse(name, Fault::Malformed)))
            .transpose()
    }
}
