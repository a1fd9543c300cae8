//! Which dated trip a vehicle is on, from its hints and its duty.

mod dated_trip;
mod work;

pub use work::Work;
