//! Reads a GTFS feed, one module a file.
//!
//! Broken input is normal. A bad optional value costs that value, and a bad row costs that row or
//! its trip; each becomes a [`Problem`]. Only a feed that is of no use is a [`LoadError`].

mod agency;
mod calendars;
mod files;
mod frequencies;
mod licences;
mod lists;
mod packing;
mod patterns;
mod problems;
mod routes;
mod runs;
mod shapes;
mod sheet;
mod stop_time_rows;
mod stop_times;
mod stops;
mod timings;
mod transfers;
mod trips;
mod values;

use bytes::Bytes;
use files::Files;
pub use files::LoadOptions;
use foldhash::HashMap;
pub use packing::{tables_in, zip_files, zip_folder};
pub use problems::{LoadError, Problem, Problems};
pub use runs::FILE as RUNS_FILE;
pub use sheet::Sheet;
pub use values::position;

use crate::{Archive, Connections, Nodes, Stop, Timetable};

#[derive(Debug)]
pub struct Loaded {
    pub timetable: Timetable,
    pub problems: Problems,
}

/// Loads a zipped feed.
pub fn load(zip: &Bytes, options: LoadOptions<'_>) -> Result<Loaded, LoadError> {
    load_archive(zip.clone().into(), options)
}

/// Loads a zipped feed that need not be in memory.
pub fn load_archive(zip: Archive, options: LoadOptions<'_>) -> Result<Loaded, LoadError> {
    let files = &mut Files::open(zip, options)?;
    let mut problems = Problems::default();

    let agencies = agency::read(files, &mut problems)?;
    let version = agency::read_version(files, &mut problems)?;
    let (mut stops, posts) = stops::read(files, &mut problems)?;
    let mut routes = routes::read(files, &agencies, &mut problems)?;
    licences::read(files, &mut routes, &mut problems)?;
    let services = calendars::read(files, &mut problems)?;
    let shapes = shapes::read(files, &mut problems)?;
    let mut drafts = trips::read(files, &routes, &services, &shapes, &mut problems)?;
    frequencies::read(files, &mut drafts, &mut problems)?;
    let (rows, styles) = stop_times::read(files, &mut drafts, &stops, &mut problems)?;

    let is_on_demand = drafts.iter().flatten().all(|draft| draft.on_demand);
    let mut builder = patterns::Builder::new(&stops, &shapes, &styles);
    builder.add_trips(drafts, rows, &mut problems);
    let patterns::Built { mut trips, blocks, patterns, timings, latest_end } = builder.finish();
    if trips.is_empty() {
        return Err(if is_on_demand {
            LoadError::OnlyOnDemand
        } else {
            problems.no_usable_row(stop_times::FILE)
        });
    }
    stops::index_calls(&mut stops, &patterns);
    let transfers = transfers::read(files, &stops, &routes, &trips, &mut problems)?;

    let duties = runs::read(files, &mut trips, &services, &mut problems)?;
    let numbered = runs::number_trips(&mut trips, |trip| &routes[patterns[trip.pattern].route]);
    let is_trunk = |stop: &Stop| {
        stop.calls.iter().any(|&(pattern, _)| routes[patterns[pattern].route].is_trunk())
    };
    let nodes = Nodes::group(&mut stops, &posts, is_trunk);

    let has_icons = trips.iter().any(|trip| trip.headsign_icons.is_some())
        || styles.iter().any(|style| style.stop_icons.is_some() || style.headsign_icons.is_some());

    let mut timetable = Timetable {
        origins: crate::origins::Origins::default(),
        zone: agencies.zone,
        version,
        language: agencies.language,
        stops,
        nodes,
        routes,
        trips,
        services,
        blocks,
        duties,
        numbered,
        shapes,
        patterns,
        timings,
        transfers,
        connections: Connections::default(),
        has_icons,
        latest_end,
        retired: HashMap::default(),
    };
    timetable.connections = Connections::find(&timetable, options.guaranteed_wait_secs);
    Ok(Loaded { timetable, problems })
}
