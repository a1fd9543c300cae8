//! The command line. Each option is also a `TIMEPOINT_*` variable and a key of the settings file.

mod settings_file;
mod values;
mod variables;

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser, PossibleValuesParser};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use ipnet::IpNet;
use timepoint_timetable::table::Encoding;
use values::{address, encoding, folder, network};

use crate::access::Role;
use crate::console::Streets;
use crate::inputs::contract;
use crate::logging;
use crate::server::StartTime;
use crate::timetables::Source;

/// A real-time server for public transit: a GTFS timetable and GPS in; predictions, GTFS-Realtime
/// feeds and departure boards out.
#[derive(Parser)]
#[command(name = "timepoint", version)]
#[command(after_help = examples(&["demo", "check gtfs.zip", "serve --gtfs gtfs.zip"]))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// A TOML file of options, which the environment and the command line override
    #[arg(long, global = true, value_name = "FILE", env = "TIMEPOINT_CONFIG")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve a simulated fleet, on a built-in town by default
    #[command(after_help = examples(&["demo", "demo --gtfs gtfs.zip --vehicles 200"]))]
    Demo(Box<DemoOptions>),
    /// Take reports from vehicles, and serve feeds and boards
    #[command(after_help = examples(&[
        "serve --gtfs gtfs.zip",
        "serve --gtfs https://example.org/gtfs.zip --http 0.0.0.0:8000 --mqtt 0.0.0.0:1883",
        "serve --gtfs gtfs.zip --now 2024-05-06T08:00",
        "serve --config timepoint.toml",
        "serve --replica --redis redis://localhost",
    ]))]
    Serve(Box<ServeOptions>),
    /// Run recorded reports through the engine, and write what it would have published
    #[command(after_help = examples(&[
        "replay --gtfs gtfs.zip --out results positions.csv",
        "replay --gtfs gtfs.zip --out results --ignore trip_id monday.csv.gz tuesday.csv.gz",
    ]))]
    Replay(ReplayOptions),
    /// Load a GTFS feed, and print its counts and problems
    #[command(after_help = examples(&[
        "check gtfs.zip",
        "check gtfs-folder --encoding windows-1252",
        "check https://example.org/gtfs.zip --json",
    ]))]
    Check(CheckOptions),
    /// Make, list and revoke tokens, with the server running or not
    #[command(after_help = examples(&[
        "token create dispatcher --name desk",
        "token create device --vehicle 1001",
        "token list",
    ]))]
    Token(TokenOptions),
    /// Add or update vehicles from a CSV file
    #[command(after_help = examples(&[
        "import-fleet fleet.csv",
        "import-fleet fleet.csv --data /var/lib/timepoint --encoding windows-1252",
    ]))]
    ImportFleet(ImportOptions),
    /// Copy the data to another folder, with the server running or not
    #[command(after_help = examples(&["backup monday --data /var/lib/timepoint"]))]
    Backup(BackupOptions),
    /// Copy a stopped server's data folder into an empty PostgreSQL database
    #[command(after_help = examples(&[
        "copy-data --data timepoint-data --database postgres://localhost/timepoint",
    ]))]
    CopyData(DataOptions),
    /// Have the running server rebuild Golemio's slow caches in Redis, and wait until it has
    #[command(after_help = examples(&["ensure-cache --redis redis://localhost"]))]
    EnsureCache(EnsureCacheOptions),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = examples(&[
        "completions bash > ~/.local/share/bash-completion/completions/timepoint",
        "completions zsh > ~/.zfunc/_timepoint",
        "completions fish > ~/.config/fish/completions/timepoint.fish",
    ]))]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct DemoOptions {
    /// A GTFS zip, folder or URL to use instead of the built-in town
    #[arg(long, value_name = "FEED")]
    pub gtfs: Option<Source>,
    /// The most vehicles to simulate; the built-in town grows to keep them busy
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub vehicles: Option<u32>,
    #[command(flatten)]
    pub server: ServerOptions,
    #[command(flatten)]
    pub reading: ReadingOptions,
}

const LEADERS_INPUTS: [&str; 6] =
    ["broker", "positions", "dpp_tram", "dpp_bus", "dpp_metro", "telmax"];

#[derive(Args)]
pub struct ServeOptions {
    /// The timetable: a GTFS zip, folder or URL
    #[arg(long, value_name = "FEED")]
    pub gtfs: Option<Source>,
    /// Serve riders from what a leader keeps in Redis; it needs only --redis
    #[arg(long, value_parser = BoolishValueParser::new(), conflicts_with_all = LEADERS_INPUTS)]
    pub replica: bool,
    /// How often to ask a timetable's URL for a new one
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = value_parser!(u64).range(1..))]
    pub check_every: u64,
    #[command(flatten)]
    pub folder: DataOptions,
    #[command(flatten)]
    pub retention: Retention,
    /// Recorded reports, as `replay` takes them, to learn from if nothing has been learned yet
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub learn_from: Vec<PathBuf>,
    /// A RabbitMQ server to send lifecycle events to
    #[arg(long, value_name = "URL")]
    pub amqp: Option<String>,
    /// An MQTT broker to take reports from, beside the built-in one
    #[arg(long, value_name = "URL")]
    pub broker: Option<String>,
    /// A Redis server to keep the live state in, for other programs and for replicas
    #[arg(long, value_name = "URL")]
    pub redis: Option<String>,
    /// What to put before every Redis key, so that several agencies can share a server
    #[arg(long, value_name = "TEXT", default_value = "")]
    pub redis_prefix: String,
    /// Leave Golemio's caches, which are large, out of Redis
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub no_golemio_caches: bool,
    #[command(flatten)]
    pub tcp: TcpOptions,
    /// A GTFS-Realtime VehiclePositions feed to poll
    #[arg(long, value_name = "URL")]
    pub positions: Option<reqwest::Url>,
    /// How often to poll it
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = value_parser!(u64).range(1..=3600))]
    pub poll_every: u64,
    #[command(flatten)]
    pub server: ServerOptions,
    #[command(flatten)]
    pub reading: ReadingOptions,
}

#[derive(Args)]
pub struct ServerOptions {
    /// Where to listen for HTTP
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000", value_parser = address)]
    pub http: SocketAddr,
    /// Where to listen for MQTT
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:1883", value_parser = address)]
    pub mqtt: SocketAddr,
    /// Start the clock at another time: ISO 8601, in the agency's zone unless it has an offset, or
    /// Unix seconds
    #[arg(long, value_name = "TIME")]
    pub now: Option<StartTime>,
    /// A token that may do everything; without this, the first start makes one
    #[arg(long, value_name = "TOKEN", value_parser = NonEmptyStringValueParser::new())]
    pub admin_token: Option<String>,
    /// Let programs on this machine do everything without a token
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub no_auth: bool,
    /// Make feeds, boards and the timetable need a token too
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub riders_need_token: bool,
    /// The most requests a minute that one caller may make for those
    #[arg(long, value_name = "N")]
    pub rate_limit: Option<NonZeroU32>,
    /// The addresses or networks of proxies, whose X-Forwarded-For then tells callers apart
    #[arg(long, value_name = "NET,...", value_delimiter = ',', value_parser = network)]
    pub proxies: Vec<IpNet>,
    /// A map style with streets for the console, and another for its dark theme; or off
    #[arg(long, value_name = "URL[,URL]")]
    pub streets: Option<Streets>,
    #[arg(skip)]
    pub is_demo: bool,
    /// A PEM certificate chain, to serve HTTP and MQTT over TLS as well
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM key
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// Where to listen for HTTP over TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8443", value_parser = address)]
    pub https: SocketAddr,
    /// Where to listen for MQTT over TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8883", value_parser = address)]
    pub mqtts: SocketAddr,
}

#[derive(Args)]
pub struct TcpOptions {
    /// Where to listen for Prague's trams
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub dpp_tram: Option<SocketAddr>,
    /// Where to listen for Prague's buses
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub dpp_bus: Option<SocketAddr>,
    /// Where to listen for Prague's metro
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub dpp_metro: Option<SocketAddr>,
    /// Where to listen for Telmax devices
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub telmax: Option<SocketAddr>,
    /// The addresses or networks that may connect to those four, which have no tokens
    #[arg(long, value_name = "NET,...", value_delimiter = ',', default_value = "127.0.0.0/8,::1", value_parser = network)]
    pub tcp_allow: Vec<IpNet>,
}

#[derive(Args)]
pub struct DataOptions {
    /// Where the server keeps its data
    #[arg(long, global = true, value_name = "DIR", default_value = "timepoint-data")]
    pub data: PathBuf,
    /// A PostgreSQL database to keep it in instead, which several servers can share
    #[arg(long, global = true, value_name = "URL")]
    pub database: Option<String>,
}

#[derive(Args, Clone, Copy)]
pub struct Retention {
    /// How long to keep positions and occupancies
    #[arg(long, value_name = "DAYS", default_value_t = 14, value_parser = value_parser!(u32).range(1..=36_500))]
    pub keep_reports: u32,
    /// How long to keep runs, with their histories and stop visits
    #[arg(long, value_name = "DAYS", default_value_t = 90, value_parser = value_parser!(u32).range(1..=36_500))]
    pub keep_runs: u32,
}

#[derive(Args)]
pub struct TokenOptions {
    #[command(subcommand)]
    pub action: TokenAction,
    #[command(flatten)]
    pub folder: DataOptions,
}

#[derive(Subcommand)]
pub enum TokenAction {
    /// Make a token, and print it this once
    #[command(after_help = examples(&["token create device --vehicle 1001"]))]
    Create {
        #[arg(value_parser = Role::NAMES)]
        role: String,
        /// What it is for
        #[arg(long)]
        name: Option<String>,
        /// A device's vehicle
        #[arg(long, value_name = "ID")]
        vehicle: Option<String>,
        /// A driver's operator id
        #[arg(long, value_name = "ID")]
        operator: Option<String>,
    },
    /// List the tokens, without their secrets
    #[command(after_help = examples(&["token list --data /var/lib/timepoint"]))]
    List,
    /// Revoke a token, and end its connections
    #[command(after_help = examples(&["token revoke ID"]))]
    Revoke { id: String },
}

#[derive(Args)]
pub struct ImportOptions {
    /// A CSV file with an id column, and any of a vehicle's other fields
    pub file: PathBuf,
    #[command(flatten)]
    pub folder: DataOptions,
    #[command(flatten)]
    pub text: TextOptions,
}

#[derive(Args)]
pub struct BackupOptions {
    /// The folder to write, which `serve --data` can then use
    #[arg(value_name = "DIR")]
    pub destination: PathBuf,
    #[command(flatten)]
    pub folder: DataOptions,
}

#[derive(Args)]
pub struct EnsureCacheOptions {
    /// The server's Redis
    #[arg(long, value_name = "URL")]
    pub redis: String,
    /// The server's prefix
    #[arg(long, value_name = "TEXT", default_value = "")]
    pub redis_prefix: String,
}

#[derive(Args)]
pub struct ReplayOptions {
    /// The timetable: a GTFS zip, folder or URL
    #[arg(long, value_name = "FEED")]
    pub gtfs: Source,
    /// The folder to write the results to
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Columns to treat as empty
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', value_parser = PossibleValuesParser::new(contract::optional_fields()))]
    pub ignore: Vec<String>,
    /// Also write the GTFS-Realtime feeds at this interval
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub feeds_every: Option<u32>,
    /// CSV files of reports, gzipped or not
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: ReadingOptions,
}

#[derive(Args)]
pub struct CheckOptions {
    /// A GTFS zip, folder or URL
    pub feed: Source,
    /// Print JSON
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub json: bool,
    #[command(flatten)]
    pub reading: ReadingOptions,
}

#[derive(Args, Clone)]
pub struct ReadingOptions {
    /// A folder of Prague's side files, such as obehy.csv
    #[arg(long, value_name = "DIR", value_parser = folder)]
    pub side_files: Option<PathBuf>,
    /// How long a timed transfer between two trips waits, where the timetable does not say
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u32).range(..=86_400))]
    pub guaranteed_wait: u32,
    #[command(flatten)]
    pub text: TextOptions,
}

#[derive(Args, Clone, Copy)]
pub struct TextOptions {
    /// The encoding of files that are not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
}

fn examples(commands: &[&str]) -> String {
    format!("Examples:\n  timepoint {}", commands.join("\n  timepoint "))
}

pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "timepoint", &mut script);
    script
}

pub fn parse() -> anyhow::Result<Command> {
    let mut command = variables::attach(Cli::command())?;
    let lenient = command.clone().ignore_errors(true).try_get_matches().unwrap_or_default();
    if let Ok(Some(path)) = lenient.try_get_one::<PathBuf>("config") {
        command = settings_file::apply(path, command)?;
    }
    let matches = command.try_get_matches().unwrap_or_else(|error| logging::exit_with(&error));
    Ok(Cli::from_arg_matches(&matches)?.command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_has_examples_that_it_accepts() {
        let mut commands = vec![Cli::command()];
        while let Some(command) = commands.pop() {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.contains(command.get_name()), "{}", command.get_name());
            for example in examples.lines().skip(1) {
                let words = example.split_whitespace().take_while(|&word| word != ">");
                assert_eq!(Cli::try_parse_from(words).err().map(|it| it.to_string()), None);
            }
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
