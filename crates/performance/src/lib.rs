//! How the service ran.
//!
//! A month is millions of stop visits, too many to read row by row. So the [`Archive`] keeps each
//! route's day as one [`Sheet`], with its trips as planned and as observed. Measures and diagrams
//! are worked out from sheets on request, so no definition is part of the stored format.

mod archive;
pub mod diagram;
mod filing;
pub mod measures;
mod planning;
mod scores;
mod sheet;
mod trips;

pub use archive::{Archive, OPEN_DAYS, Sheets, Turn};
pub use filing::Filing;
pub use scores::Scores;
pub use sheet::{Call, Plan, Run, Sheet, Times};
