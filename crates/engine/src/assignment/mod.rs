//! Which dated trip a vehicle is on, from its driver's request, its hints, its duty
//! and its movement.

mod correction;
mod dated_trip;
mod guess;
mod numbers;
mod orders;
mod request;
mod search;
mod work;

pub use correction::correct;
pub use request::{RequestRefusal, RunRequest};
pub use search::{Corridors, Stakes};
pub use work::Work;

/// A trip that starts within this of where another ends may be the same vehicle's next.
const SAME_TERMINAL_M: f64 = 500.0;
