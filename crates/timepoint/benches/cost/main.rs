//! What each kind of work costs in CPU time: `cargo bench -- [FEED.zip ...]`.
//!
//! It runs on made-up towns of two sizes, and on each feed that is named. A new seed is drawn each
//! time, so that nothing can be tuned to it.
#![expect(clippy::print_stdout, reason = "the table is the result")]

mod binary;
mod engine;
mod interfaces;
mod network;
mod storage;

use std::path::PathBuf;

use network::Network;

const FLEETS: [usize; 2] = [20, 2000];

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    timepoint::install_tls();
    let (folder, seed) = (tempfile::tempdir()?, fastrand::u64(..1_000_000));
    println!("Seed {seed}. Times are user plus system CPU time.");
    for vehicles in FLEETS {
        measure(&Network::town(vehicles, seed, folder.path())?, true).await?;
    }
    // Cargo starts a benchmark in its crate's folder, and adds `--bench`.
    let caller = PathBuf::from(std::env::var_os("PWD").unwrap_or_default());
    for feed in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        measure(&Network::open(caller.join(feed), seed)?, false).await?;
    }
    Ok(())
}

async fn measure(network: &Network, with_history: bool) -> anyhow::Result<()> {
    println!("\n{network}");
    engine::measure(network)?;
    interfaces::measure(network).await?;
    storage::measure(network, with_history).await
}

fn row(work: &str, amount: f64, unit: &str) {
    println!("  {work:<58}{amount:>10.2} {unit}");
}
