//! What riders and their apps see: a snapshot turned into feeds and boards. No I/O, and no clock.

pub mod departures;
pub mod golemio;
pub mod gtfs_realtime;
