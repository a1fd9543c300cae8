//! What Timepoint is measured beside. nginx and Mosquitto move the same bytes and do none of the work.

mod golemio;
mod mosquitto;
mod nginx;

pub use golemio::Golemio;
pub use mosquitto::Mosquitto;
pub use nginx::nginx_micros;
