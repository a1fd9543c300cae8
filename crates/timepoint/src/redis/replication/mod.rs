//! How a leader's state reaches its replicas.
//!
//! The `publisher` keeps the state in keys, and announces on a stream which of them have changed.
//! A `follower` reads those keys again. It reads them all whenever it may have missed something.

mod entities;
mod follower;
mod publisher;
pub mod questions;
mod timetable;

pub use follower::follow;
pub use publisher::Publisher;
use serde::{Deserialize, Serialize};

use crate::access::RiderPolicy;
use crate::server::Clock;

/// Rises whenever a replica could misread what is written.
const FORMAT: u32 = 1;
/// The one field of a stream's entry.
const ANNOUNCEMENT: &str = "json";

/// What holds for all of the keys. It is absent while they are being written afresh.
#[derive(Clone, Serialize, Deserialize)]
struct Leader {
    format: u32,
    epoch: u32,
    timetable: timetable::Label,
    side_files: Vec<String>,
    clock: Clock,
    policy: RiderPolicy,
}

#[derive(Default, Serialize, Deserialize)]
struct Announcement {
    place: Place,
    news: News,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Place {
    /// Drawn anew each time that the keys are written afresh.
    epoch: u32,
    serial: u64,
}

impl Place {
    fn next(self) -> Self {
        Self { serial: self.serial.wrapping_add(1), ..self }
    }
}

/// The fields of each hash that have changed or gone.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct News {
    vehicles: Vec<String>,
    trips: Vec<String>,
    resources: Vec<String>,
    has_side_files: bool,
}
