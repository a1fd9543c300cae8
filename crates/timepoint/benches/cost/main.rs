//! What each kind of work costs, beside plain servers that only move the same bytes:
//! `cargo bench -- [VEHICLES | FEED ...]`. It needs Linux.
//!
//! A number is a made-up town for so many vehicles. A new seed is drawn each time, so that nothing
//! can be tuned to it.

mod engine;
mod files;
mod inputs;
mod network;
mod peers;
mod performance;
mod replication;
mod rig;
mod service;
mod soak;
mod storage;
mod table;

use std::path::PathBuf;

use anyhow::ensure;
use clap::{Parser, ValueEnum};
use network::Network;
use peers::Golemio;

/// As in the binary, for the parts that are timed alone.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Options {
    #[arg(default_values = ["20", "2000", "50000"])]
    networks: Vec<String>,
    /// Measure only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Measure Golemio too: the folder of a running harness, which has loaded the one feed given
    #[arg(long)]
    golemio: Option<PathBuf>,
    /// Cargo adds it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Checking a timetable, and replaying a recording
    Files,
    /// The engine, and building a feed, each timed alone
    Engine,
    /// Each input, as fast as it will take reports
    Inputs,
    /// A server with its fleet reporting at the real pace
    Pace,
    /// Each endpoint and feed of such a server
    Endpoints,
    /// How soon it shows a fix
    Freshness,
    /// Thousands of streams, and of devices that connect at once
    Crowds,
    /// A new timetable, and a restart
    Reload,
    /// Storing, timed alone
    Storing,
    /// With Redis and a replica; beyond a large city, only when asked for
    Redis,
    /// A month's reports on how the service ran; beyond a town, only when asked for
    Reports,
    /// A restart after a day of history; only when asked for
    History,
    /// Three days in a few minutes; only when asked for
    Soak,
}

impl Part {
    /// The largest fleet that it is measured for unasked.
    fn usual_vehicles(self) -> usize {
        match self {
            Self::Redis | Self::Storing => 10_000,
            Self::Reports => 500,
            Self::History | Self::Soak => 0,
            _ => usize::MAX,
        }
    }
}

#[tokio::main(worker_threads = 1)]
async fn main() -> anyhow::Result<()> {
    timepoint::install_tls();
    rlimit::increase_nofile_limit(u64::MAX)?;
    let Options { networks, only, golemio, .. } = Options::parse();
    ensure!(golemio.is_none() || networks.len() == 1, "name the one feed that Golemio has");
    // Cargo starts a benchmark in its crate's folder.
    let caller = PathBuf::from(std::env::var_os("PWD").unwrap_or_default());
    let golemio = golemio.map(|folder| Golemio::at(&caller.join(folder))).transpose()?;
    let seed = fastrand::u64(..1_000_000);
    eprintln!("Seed {seed}. Times are user plus system CPU time, unless by the clock.");
    let measured = async {
        for name in networks {
            let network = match name.parse() {
                Ok(size) => Network::town(size, seed)?,
                Err(_) => Network::open(&caller.join(name), seed, golemio.is_some())?,
            };
            table::begin_column(&network.to_string());
            let is_wanted = |part: Part| {
                only.contains(&part) || only.is_empty() && network.vehicles <= part.usual_vehicles()
            };
            measure(&network, golemio.as_ref(), is_wanted).await?;
        }
        Ok(())
    };
    let ended = measured.await;
    table::print();
    ended
}

async fn measure(
    network: &Network,
    golemio: Option<&Golemio>,
    is_wanted: impl Fn(Part) -> bool,
) -> anyhow::Result<()> {
    if is_wanted(Part::Files) {
        files::measure(network)?;
    }
    if is_wanted(Part::Engine) {
        engine::measure(network)?;
    }
    if is_wanted(Part::Storing) || is_wanted(Part::History) {
        storage::measure(network, is_wanted(Part::History)).await?;
    }
    if is_wanted(Part::Inputs) {
        inputs::measure(network, golemio).await?;
    }
    if service::PARTS.into_iter().any(&is_wanted) {
        service::measure(network, golemio, &is_wanted).await?;
    }
    if is_wanted(Part::Redis) {
        replication::measure(network).await?;
    }
    if is_wanted(Part::Reports) {
        performance::measure(network).await?;
    }
    if is_wanted(Part::Soak) {
        soak::measure(network).await?;
    }
    Ok(())
}
