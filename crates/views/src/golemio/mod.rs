//! Golemio PID's dialect: its queries, replies and errors. It only translates.

mod board;
mod board_query;
mod board_reply;
mod error;
mod params;

pub use board::departure_board;
pub use error::ApiError;
