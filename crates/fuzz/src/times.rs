//! Times of day, dates and timestamps. What is read can be written and read again.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use timepoint::inputs::contract::Value;
use timepoint::inputs::timestamps;
use timepoint_timetable::{DAY_SECS, ServiceDate, ServiceTime};

use crate::town::TIMETABLE;

pub fn run(bytes: &[u8]) -> bool {
    let (text, zone) = (&*String::from_utf8_lossy(bytes), &TIMETABLE.zone);
    let (time, date) = (read::<ServiceTime>(text), read::<ServiceDate>(text));
    // Instants end just before dates do.
    if let Some(date) = date.filter(|date| date.civil().year() < 9999) {
        assert_eq!(ServiceDate::at(date.origin(zone) + DAY_SECS / 2, zone), date);
    }
    let instant = timestamps::read(Value::Text(text), zone);
    if let Some(instant) = instant {
        let written = instant.timestamp().to_string();
        assert_eq!(timestamps::read(Value::Text(&written), zone), Some(instant));
    }
    time.is_some() || date.is_some() || instant.is_some()
}

fn read<T: FromStr + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse().ok().as_ref(), Some(&value), "{value}");
    Some(value)
}
