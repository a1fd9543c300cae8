//! What riders and their apps see: a snapshot turned into feeds and boards. No I/O, and no clock.
//!
//! The modules at this level are the questions. [`golemio`] and [`gtfs_realtime`] are forms of answer.

pub mod alerts;
pub mod departures;
pub mod golemio;
pub mod gtfs_realtime;
pub mod transfers;
pub mod workings;
