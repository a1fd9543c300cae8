//! What each kind of work costs in CPU time: `cargo bench -- [VEHICLES | FEED.zip ...]`.
//!
//! A number is a made-up town for so many vehicles. A new seed is drawn each time, so that nothing
//! can be tuned to it.
#![expect(clippy::print_stdout, reason = "the table is the result")]

mod binary;
mod cluster;
mod engine;
mod interfaces;
mod network;
mod performance;
mod riders;
mod storage;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use network::Network;

#[derive(Parser)]
struct Options {
    #[arg(default_values = ["20", "2000"])]
    networks: Vec<String>,
    /// Measure only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Cargo adds it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Engine,
    Interfaces,
    /// With Redis and a replica; it needs redis-server
    Cluster,
    Storing,
    /// Storing after a day of history, and a restart on it; for towns only
    History,
    /// A month's reports on how the service ran; for towns only, and only when asked for
    Performance,
}

#[tokio::main(worker_threads = 1)]
async fn main() -> anyhow::Result<()> {
    timepoint::install_tls();
    let Options { networks, only, .. } = Options::parse();
    let is_wanted = |part| only.is_empty() || only.contains(&part);
    let (folder, seed) = (tempfile::tempdir()?, fastrand::u64(..1_000_000));
    println!("Seed {seed}. Times are user plus system CPU time.");
    // Cargo starts a benchmark in its crate's folder.
    let caller = PathBuf::from(std::env::var_os("PWD").unwrap_or_default());
    for name in networks {
        let (network, with_history) = match name.parse() {
            Ok(size) => (Network::town(size, seed, folder.path())?, is_wanted(Part::History)),
            Err(_) => (Network::open(caller.join(name), seed)?, false),
        };
        println!("\n{network}");
        if is_wanted(Part::Engine) {
            engine::measure(&network)?;
        }
        if is_wanted(Part::Interfaces) {
            interfaces::measure(&network).await?;
        }
        if is_wanted(Part::Cluster) {
            cluster::measure(&network).await?;
        }
        if is_wanted(Part::Storing) || with_history {
            storage::measure(&network, with_history).await?;
        }
        if only.contains(&Part::Performance) {
            performance::measure(&network).await?;
        }
    }
    Ok(())
}

fn row(work: &str, amount: f64, unit: &str) {
    println!("  {work:<58}{amount:>10.2} {unit}");
}
