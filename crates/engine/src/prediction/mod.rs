//! Predicts each call ahead, and the duty's next trips.
//!
//! `carried` gives the timetable plus the delay. A `journey` corrects that by what the fleet's `model`
//! knows, and `publication` turns the result into what riders are told. Each vehicle's `predictor`
//! also teaches the model: its `trail` times the links, and its `questions` check earlier predictions.

pub mod carried;
mod congestion;
mod connections;
mod horizon;
mod journey;
mod link;
mod links;
mod model;
mod pace;
mod predictor;
mod publication;
mod questions;
mod score;
mod trail;
mod uncertainty;
mod weights;

pub use congestion::Congestion;
pub use connections::with_waits;
pub use model::{Checkpoint, Model};
pub use predictor::{Occasion, Predictor};
pub use questions::ASK_EVERY_SECS;
pub use score::{Accuracy, Errors, Score, Scoreboard, Tally};

/// A trip further off than this is not predicted: too much can change before it starts.
pub const HORIZON_SECS: i64 = 3600;
