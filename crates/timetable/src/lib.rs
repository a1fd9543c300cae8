//! GTFS loaded into a compact, immutable network.
//!
//! [`gtfs::load`] makes a [`Timetable`]. Text ids are looked up once, where data enters; inside,
//! each table has its own index type.

mod calendar;
pub mod geometry;
pub mod gtfs;
mod network;
mod schedule;
mod succession;
pub mod table;
mod time;

pub use calendar::Service;
pub use network::*;
pub use schedule::{DatedTrip, Schedule};
pub use succession::Succession;
pub use time::{DAY_SECS, ServiceDate, ServiceTime, UnixTime};
