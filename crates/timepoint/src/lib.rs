//! The `timepoint` program: its commands, its inputs and its HTTP interface. All I/O is here.

mod cli;
mod commands;
mod feed_source;
mod fetch;
mod http;
pub mod inputs;
mod progress;
mod server;
mod settings_file;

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
    // The broker logs each connection; what matters of that is logged here with its vehicle.
    let filter =
        EnvFilter::try_from_env("TIMEPOINT_LOG").unwrap_or_else(|_| "info,mqtt5=off".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    tokio::runtime::Runtime::new()?.block_on(async {
        match command {
            Command::Demo(options) => commands::demo::run(options).await,
            Command::Serve(options) => commands::serve::run(options).await,
            Command::Replay(options) => commands::replay::run(options).await,
            Command::Check(options) => commands::check::run(options).await,
        }
    })
}
