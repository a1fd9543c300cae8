//! The server's clock: the system's, shifted where `--now` asks for another time.

use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use timepoint_timetable::UnixTime;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    shift: SignedDuration,
}

impl Clock {
    pub fn starting_at(time: UnixTime) -> Self {
        Self { shift: time.timestamp().duration_since(Timestamp::now()) }
    }

    pub fn now(self) -> UnixTime {
        self.exact().into()
    }

    pub fn exact(self) -> Timestamp {
        Timestamp::now().checked_add(self.shift).unwrap_or(Timestamp::MAX)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum StartTime {
    Instant(Timestamp),
    /// In the agency's zone, which is not known until the timetable is loaded.
    Local(DateTime),
}

impl StartTime {
    pub fn clock(self, zone: &TimeZone) -> anyhow::Result<Clock> {
        let start = match self {
            Self::Instant(start) => start,
            Self::Local(start) => zone.to_timestamp(start)?,
        };
        Ok(Clock::starting_at(start.into()))
    }
}

impl FromStr for StartTime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let instant = text.parse().map_or_else(|_| text.parse(), Timestamp::from_second);
        let time = instant.map(Self::Instant).or_else(|_| text.parse().map(Self::Local));
        time.map_err(|_| "expected a time such as 2024-05-06T08:00:00, or Unix seconds")
    }
}
