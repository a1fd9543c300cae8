//! The means of driving and timing a server from outside.

mod devices;
mod process;
mod server;
mod traffic;
mod wrk;

use std::time::Duration;

pub use devices::{Devices, connect_packet, position_packet};
pub use process::{Meter, Process, Usage};
pub use server::{BINARY, Server, TOKEN, batch, send};
pub use traffic::Traffic;
pub use wrk::hammer;

/// What most waits are within, in milliseconds.
pub fn p99_ms(mut waits: Vec<Duration>) -> f64 {
    waits.sort();
    waits.get(waits.len() * 99 / 100).map_or(f64::NAN, |wait| wait.as_secs_f64() * 1e3)
}
