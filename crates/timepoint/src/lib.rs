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
mod logging;
mod outage;
mod performance;
mod progress;
mod redis;
mod registry;
mod server;
mod spreadsheet;
mod timetables;

use cli::Command;
pub use logging::explain;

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
    logging::start();
    let runtime = tokio::runtime::Runtime::new()?;
    let ended = runtime.block_on(async {
        match command {
            Command::Demo(options) => commands::demo::run(*options).await,
            Command::CopyData(options) => commands::copy_data::run(options).await,
            Command::Serve(options) => commands::serve::run(*options).await,
            Command::Replay(options) => commands::replay::run(options).await,
            Command::Check(options) => commands::check::run(options).await,
            Command::Token(options) => commands::token::run(options).await,
            Command::ImportFleet(options) => commands::import_fleet::run(options).await,
            Command::EnsureCache(options) => commands::ensure_cache::run(options).await,
            Command::Completions { shell } => {
                Ok(std::io::Write::write_all(&mut std::io::stdout(), &cli::completions(shell))?)
            }
            Command::Backup(options) => commands::backup::run(options).await,
        }
    });
    // A timetable that is still being read must not hold up a stop.
    runtime.shutdown_background();
    ended
}
