//! One module for each command. Results go to standard output, and logs to standard error.

mod banner;
pub mod check;
pub mod demo;
pub mod replay;
pub mod serve;
