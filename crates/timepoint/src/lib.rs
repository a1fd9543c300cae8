//! The `timepoint` program: its commands, its inputs and its HTTP interface. All I/O is here.

mod access;
mod cli;
mod commands;
mod console;
mod control;
mod databus;
mod fetch;
mod fields;
mod files;
mod golemio;
mod http;
pub mod inputs;
mod outage;
mod performance;
mod progress;
mod redis;
mod registry;
mod server;
mod settings_file;
mod spreadsheet;
mod timetables;

use std::io::IsTerminal;

use cli::Command;
use tracing_subscriber::EnvFilter;

/// Chooses the cryptography that every TLS connection will use.
pub fn install_tls() {
    // It fails only where a provider is installed already.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds without CMake"
    )]
    drop(rustls::crypto::ring::default_provider().install_default());
}

pub fn run() -> anyhow::Result<()> {
    install_tls();
    let command = cli::parse()?;
    // These libraries log each connection or failure; what matters of that is logged here, once.
    let filter = EnvFilter::try_from_env("TIMEPOINT_LOG")
        .unwrap_or_else(|_| "info,mqtt5=off,lapin=off,sqlx=off".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        // Complaining that a log cannot be written would panic, and a full disk must not stop us.
        .log_internal_errors(false)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    tokio::runtime::Runtime::new()?.block_on(async {
        match command {
            Command::Demo(options) => commands::demo::run(options).await,
            Command::CopyData(options) => commands::copy_data::run(options).await,
            Command::Serve(options) => commands::serve::run(*options).await,
            Command::Replay(options) => commands::replay::run(options).await,
            Command::Check(options) => commands::check::run(options).await,
            Command::Token(options) => commands::token::run(options).await,
            Command::ImportFleet(options) => commands::import_fleet::run(options).await,
            Command::EnsureCache(options) => commands::ensure_cache::run(options).await,
            Command::Backup(options) => commands::backup::run(options).await,
        }
    })
}
