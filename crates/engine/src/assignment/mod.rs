//! Which dated trip a vehicle is on, from its driver's request, its hints and its duty.

mod dated_trip;
mod numbers;
mod request;
mod work;

pub use request::{RequestRefusal, RunRequest};
pub use work::Work;
