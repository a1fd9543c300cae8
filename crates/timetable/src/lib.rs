//! GTFS loaded into a compact, immutable network.
//!
//! [`gtfs::load`] makes a [`Timetable`]. Text ids are looked up once, where data enters; inside,
//! each table has its own index type.

mod archive;
mod by_id;
mod calendar;
mod connections;
mod crew_numbers;
mod duties;
pub mod geometry;
pub mod gtfs;
mod nearness;
mod network;
mod nodes;
mod origins;
mod retirement;
mod schedule;
mod stop_names;
mod succession;
pub mod table;
mod time;

pub use archive::Archive;
pub use by_id::ById;
pub use calendar::{Service, Weekly};
pub use connections::{Connection, Connections};
pub use duties::Duty;
pub use network::*;
pub use nodes::{Node, Nodes};
pub use retirement::Retirees;
pub use schedule::{DatedTrip, Schedule};
pub use succession::{FormerTrip, RETIMED_SECS, Succession};
pub use time::{DAY_SECS, ServiceDate, ServiceTime, UnixTime};
