//! What a vehicle sends, whichever way it arrived, and why it may be refused.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DAY_SECS, ServiceDate, ServiceTime, UnixTime};

/// Device clocks drift, and GTFS-Realtime tolerates this much of it.
const AHEAD_LIMIT_SECS: i64 = 60;
/// A device may hold fixes over a long weekend. Older than this, its clock is wrong.
const AGE_LIMIT_SECS: i64 = 7 * DAY_SECS;

/// The fix and the occupancy each replace only their own record, and replace it whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub vehicle_id: Arc<str>,
    /// When it was measured. Without one, a report counts at its receipt.
    pub timestamp: Option<UnixTime>,
    pub fix: Option<Fix>,
    pub occupancy: Option<Occupancy>,
    pub hints: Hints,
}

impl Report {
    pub(crate) fn check_time(&self, now: UnixTime) -> Result<(), Refusal> {
        let fault = match self.timestamp {
            Some(time) if time > now + AHEAD_LIMIT_SECS => Fault::InFuture,
            Some(time) if time < now - AGE_LIMIT_SECS => Fault::TooOld,
            _ => return Ok(()),
        };
        Err(Refusal { field: "timestamp", fault })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub position: Position,
    pub speed_mps: Option<f64>,
    /// Degrees clockwise from north.
    pub bearing: Option<f64>,
    pub odometer_m: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupancy {
    pub percentage: Option<u32>,
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OccupancyStatus {
    NoDataAvailable,
    ManySeatsAvailable,
    FewSeatsAvailable,
    StandingRoomOnly,
    Full,
}

impl OccupancyStatus {
    /// GTFS-Realtime's spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoDataAvailable => "NO_DATA_AVAILABLE",
            Self::ManySeatsAvailable => "MANY_SEATS_AVAILABLE",
            Self::FewSeatsAvailable => "FEW_SEATS_AVAILABLE",
            Self::StandingRoomOnly => "STANDING_ROOM_ONLY",
            Self::Full => "FULL",
        }
    }
}

impl Occupancy {
    /// The class is the server's policy, so that every make of counter means the same by it.
    pub fn status(self) -> OccupancyStatus {
        match self.percentage {
            None => OccupancyStatus::NoDataAvailable,
            Some(..20) => OccupancyStatus::ManySeatsAvailable,
            Some(20..50) => OccupancyStatus::FewSeatsAvailable,
            Some(50..80) => OccupancyStatus::StandingRoomOnly,
            Some(80..) => OccupancyStatus::Full,
        }
    }
}

/// What a vehicle says of its work. A hint holds until another replaces it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    pub trip_id: Option<Arc<str>>,
    pub start_date: Option<ServiceDate>,
    pub start_time: Option<ServiceTime>,
    pub route_id: Option<Arc<str>>,
    pub block_id: Option<Arc<str>>,
    /// With `route_id`, the duty.
    pub run_number: Option<u32>,
    /// The trip as its crew knows it. A train needs no line.
    pub line: Option<Arc<str>>,
    pub trip_number: Option<u32>,
    /// The timetable's time at the last stop, which tells the trips of a duty apart.
    pub scheduled_time: Option<UnixTime>,
    /// The vehicle says that its trip is over. Unlike the others, this does not hold.
    pub trip_ended: bool,
}

impl Hints {
    /// Whether they could lead to a trip.
    pub fn name_work(&self) -> bool {
        self.trip_id.is_some() || self.trip_number.is_some() || self.run_number.is_some()
    }
}

/// Why a report was not taken. It displays as a name, such as `latitude_out_of_range`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
#[error("{field}_{fault}")]
pub struct Refusal {
    pub field: &'static str,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fault {
    Missing,
    Malformed,
    NotANumber,
    NotFinite,
    OutOfRange,
    AtZeroZero,
    TooLong,
    InFuture,
    TooOld,
    PastLimit,
    Forbidden,
    /// The device itself says so.
    Invalid,
    /// Its input is not meant to take such a vehicle.
    Excluded,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "missing",
            Self::Malformed => "malformed",
            Self::NotANumber => "not_a_number",
            Self::NotFinite => "not_finite",
            Self::OutOfRange => "out_of_range",
            Self::AtZeroZero => "at_zero_zero",
            Self::TooLong => "too_long",
            Self::InFuture => "in_future",
            Self::TooOld => "too_old",
            Self::PastLimit => "past_limit",
            Self::Forbidden => "forbidden",
            Self::Invalid => "invalid",
            Self::Excluded => "excluded",
        })
    }
}
