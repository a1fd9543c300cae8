//! A run is one vehicle's attempt at a dated trip. This is how it begins, goes on and ends.

mod claims;
mod command;
mod run;
mod table;

pub(crate) use claims::Claims;
pub(crate) use command::Signs;
pub use command::{Actor, Command, CommandRefusal};
pub(crate) use run::Run;
pub use run::RunId;
pub use table::{Guard, RunEvent, RunState, TRANSITIONS, Transition};
