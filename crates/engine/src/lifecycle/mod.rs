//! A run is one vehicle's attempt at a dated trip. This is how it begins, goes on and ends.

mod run;
mod table;

pub(crate) use run::Run;
pub use run::RunId;
pub use table::{RunEvent, RunState, TRANSITIONS, Transition};
