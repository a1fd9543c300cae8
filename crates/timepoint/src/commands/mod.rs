//! One module for each command. Results go to standard output, and logs to standard error.

pub mod backup;
mod banner;
pub mod check;
pub mod copy_data;
mod data;
pub mod demo;
pub mod ensure_cache;
pub mod import_fleet;
mod learn_from;
pub mod replay;
mod replica;
pub mod serve;
pub mod token;
