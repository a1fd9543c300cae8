//! Made-up networks and fleets for the demo, tests and benchmarks. A seed fixes everything.

mod busy_time;
mod fleet;
mod history;
mod journey;
mod town;
mod troubles;

pub use busy_time::busy_time;
pub use fleet::{FIX_EVERY_SECS, Fleet};
pub use history::past_runs;
pub use town::Town;
pub use troubles::Troubles;
