//! Positions, paths, and where stops lie along them. Distances are metres.

mod grid;
mod path;
mod placement;
mod position;

pub(crate) use grid::Grid;
pub use path::{Pass, Path};
pub(crate) use placement::place_stops;
pub use position::{Plane, Position, Vector};
