//! Where timetables come from, and which of them is in force.

mod keeper;
mod source;
mod version;

pub use keeper::{Keeper, Opened};
pub use source::Source;
pub use version::Version;
