//! Positions, paths, and where stops lie along them. Distances are metres.

mod path;
mod placement;
mod position;

pub use path::{Pass, Path};
pub(crate) use placement::place_stops;
pub use position::{Plane, Position, Vector};
