//! The three kinds of time: an instant, a service date, and a time within a service day.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub const DAY_SECS: i64 = 86_400;
const EPOCH: Date = Date::constant(1970, 1, 1);

/// An instant, in whole seconds since 1970. Differences are seconds.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct UnixTime(pub i64);

impl UnixTime {
    pub const NEVER: Self = Self(i64::MAX / 2);

    pub fn timestamp(self) -> Timestamp {
        let range = Timestamp::MIN.as_second()..=Timestamp::MAX.as_second();
        Timestamp::from_second(self.0.clamp(*range.start(), *range.end())).unwrap_or_default()
    }
}

impl From<Timestamp> for UnixTime {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_second())
    }
}

impl Add<i64> for UnixTime {
    type Output = Self;
    fn add(self, secs: i64) -> Self {
        Self(self.0 + secs)
    }
}

impl Sub<i64> for UnixTime {
    type Output = Self;
    fn sub(self, secs: i64) -> Self {
        Self(self.0 - secs)
    }
}

impl Sub for UnixTime {
    type Output = i64;
    fn sub(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

/// The day that a trip belongs to in the calendar. Its trips may run well into the next day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServiceDate {
    days_since_1970: i32,
}

impl ServiceDate {
    pub const EPOCH: Self = Self { days_since_1970: 0 };

    /// The date on the wall calendar in `zone`.
    pub fn at(time: UnixTime, zone: &TimeZone) -> Self {
        let local = time.0 + i64::from(zone.to_offset(time.timestamp()).seconds());
        Self { days_since_1970: local.div_euclid(DAY_SECS) as i32 }
    }

    /// The instant that the day's times count from: noon less twelve hours, which is not midnight
    /// on the days when the clocks change.
    pub fn origin(self, zone: &TimeZone) -> UnixTime {
        let noon = zone.to_timestamp(self.civil().at(12, 0, 0, 0)).unwrap_or(Timestamp::MAX);
        UnixTime::from(noon) - DAY_SECS / 2
    }

    #[must_use]
    pub fn plus_days(self, days: i32) -> Self {
        Self { days_since_1970: self.days_since_1970 + days }
    }

    pub fn days_since(self, earlier: Self) -> i32 {
        self.days_since_1970 - earlier.days_since_1970
    }

    /// Every date from this one to `last`, both included.
    pub fn through(self, last: Self) -> impl DoubleEndedIterator<Item = Self> {
        (0..=last.days_since(self)).map(move |days| self.plus_days(days))
    }

    /// Monday is 0.
    pub(crate) fn weekday(self) -> usize {
        (self.days_since_1970 + 3).rem_euclid(7) as usize
    }

    pub fn is_weekend(self) -> bool {
        self.weekday() >= 5
    }

    pub fn civil(self) -> Date {
        EPOCH.saturating_add(SignedDuration::from_secs(i64::from(self.days_since_1970) * DAY_SECS))
    }
}

impl FromStr for ServiceDate {
    type Err = &'static str;

    /// Reads `20240131`, or `2024-01-31` as a spreadsheet may rewrite it.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let date = text.parse().ok().filter(|date: &Date| date.year() >= 0);
        let date = date.ok_or("expected a date as YYYYMMDD")?;
        Ok(Self { days_since_1970: (date.duration_since(EPOCH).as_secs() / DAY_SECS) as i32 })
    }
}

impl fmt::Display for ServiceDate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let date = self.civil();
        write!(f, "{:04}{:02}{:02}", date.year(), date.month(), date.day())
    }
}

/// Seconds since a service day's origin. It passes 24:00:00 for trips after midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServiceTime(pub i32);

impl ServiceTime {
    /// Ten days, which is longer than the longest scheduled train journey.
    const HOURS_LIMIT: i32 = 240;

    pub fn secs(self) -> i64 {
        i64::from(self.0)
    }

    fn parse(text: &[u8]) -> Option<Self> {
        let digit = |byte: u8| byte.is_ascii_digit().then(|| i32::from(byte - b'0'));
        let sixtieths = |tens, ones| Some(digit(tens)? * 10 + digit(ones)?).filter(|&n| n < 60);
        let (hours, rest) = match *text {
            [h, b':', ref rest @ ..] => (digit(h)?, rest),
            [h0, h1, b':', ref rest @ ..] => (digit(h0)? * 10 + digit(h1)?, rest),
            [h0, h1, h2, b':', ref rest @ ..] => {
                (digit(h0)? * 100 + digit(h1)? * 10 + digit(h2)?, rest)
            }
            _ => return None,
        };
        let secs = match *rest {
            [m0, m1] => sixtieths(m0, m1)? * 60,
            [m0, m1, b':', s0, s1, ref fraction @ ..] => {
                let round_up = match *fraction {
                    [] => false,
                    [b'.' | b',', tenths, ..] if fraction[1..].iter().all(u8::is_ascii_digit) => {
                        tenths >= b'5'
                    }
                    _ => return None,
                };
                sixtieths(m0, m1)? * 60 + sixtieths(s0, s1)? + i32::from(round_up)
            }
            _ => return None,
        };
        Some(Self(hours * 3600 + secs)).filter(|time| time.0 < Self::HOURS_LIMIT * 3600)
    }
}

impl FromStr for ServiceTime {
    type Err = &'static str;

    /// Reads `08:05:00`, `8:05:00` or `8:05`. A fraction of a second is rounded.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text.as_bytes()).ok_or("expected a time as HH:MM:SS")
    }
}

impl fmt::Display for ServiceTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hours, minutes, secs) = (self.0 / 3600, self.0 / 60 % 60, self.0 % 60);
        if !(0..100).contains(&hours) || self.0 < 0 {
            return write!(f, "{hours}:{minutes:02}:{secs:02}");
        }
        // Replies hold hundreds of these, and padding by `write!` is most of their cost.
        let [[h0, h1], [m0, m1], [s0, s1]] =
            [hours, minutes, secs].map(|it| [b'0' + it as u8 / 10, b'0' + it as u8 % 10]);
        f.write_str(str::from_utf8(&[h0, h1, b':', m0, m1, b':', s0, s1]).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_feeds_write_them() {
        let read = |text: &str| text.parse::<ServiceTime>().ok().map(|time| time.to_string());
        assert_eq!(read("8:05").unwrap(), "08:05:00");
        assert_eq!(read("28:10:00").unwrap(), "28:10:00");
        assert_eq!(read("06:18:28.482").unwrap(), "06:18:28");
        assert_eq!(read("06:18:59.5").unwrap(), "06:19:00");
        for bad in
            ["", "8", "8:60:00", "8:05:6", "-1:00:00", "8:05:00 PM", "239:59:59.9", "8:05:00."]
        {
            assert_eq!(read(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_service_day_starts_at_noon_less_twelve_hours() {
        let zone = TimeZone::get("Europe/Prague").unwrap();
        let origin = |date: &str| {
            let origin = date.parse::<ServiceDate>().unwrap().origin(&zone);
            zone.to_datetime(origin.timestamp()).to_string()
        };
        assert_eq!(origin("20240330"), "2024-03-30T00:00:00");
        assert_eq!(origin("20240331"), "2024-03-30T23:00:00");
        assert_eq!(origin("20241027"), "2024-10-27T01:00:00");
    }
}
