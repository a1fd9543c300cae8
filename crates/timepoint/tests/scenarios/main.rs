//! Scenarios: a tiny feed, timed reports, and a readable result. Reports enter as JSON and results
//! are read from the published feeds and boards, so each covers the whole way through.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod attention;
mod boards;
mod changes;
mod clocks;
mod drivers;
mod feeds;
mod guessing;
mod learning;
mod loading;
mod orders;
mod predictions;
mod restarts;
mod riders;
mod runs;
mod scenario;
mod simulated;
mod succession;
mod telemetry;
mod tiny_feed;
mod tracking;
