//! Reads a GTFS feed, one module a file.
//!
//! Broken input is normal. A bad optional value costs that value, and a bad row costs that row or
//! its trip; each becomes a [`Problem`]. Only a feed that is of no use is a [`LoadError`].

mod agency;
mod calendars;
mod files;
mod frequencies;
mod patterns;
mod problems;
mod routes;
mod shapes;
mod sheet;
mod stop_times;
mod stops;
mod timings;
mod transfers;
mod trips;
mod values;

use bytes::Bytes;
use files::Files;
pub use files::{LoadOptions, tables_in, zip_files, zip_folder};
use foldhash::HashMap;
pub use problems::{LoadError, Problem, Problems};
pub use sheet::Sheet;

use crate::Timetable;

#[derive(Debug)]
pub struct Loaded {
    pub timetable: Timetable,
    pub problems: Problems,
}

/// Loads a zipped feed.
pub fn load(zip: &Bytes, options: LoadOptions<'_>) -> Result<Loaded, LoadError> {
    let files = &mut Files::open(zip, options)?;
    let mut problems = Problems::default();

    let zone = agency::read_zone(files, &mut problems)?;
    let version = agency::read_version(files, &mut problems)?;
    let mut stops = stops::read(files, &mut problems)?;
    let routes = routes::read(files, &mut problems)?;
    let services = calendars::read(files, &mut problems)?;
    let shapes = shapes::read(files, &mut problems)?;
    let mut drafts = trips::read(files, &routes, &services, &shapes, &mut problems)?;
    frequencies::read(files, &mut drafts, &mut problems)?;
    let stop_times = stop_times::read(files, &mut drafts, &stops, &mut problems)?;

    let mut builder = patterns::Builder::new(&stops, &shapes, &stop_times.headsigns);
    builder.add_trips(&drafts, &stop_times.rows, &mut problems);
    drop(stop_times.rows);
    let patterns::Built { trips, blocks, patterns, timings, latest_end } = builder.finish();
    if trips.is_empty() {
        return Err(drafts.why_none_is_usable(&problems));
    }
    stops::index_calls(&mut stops, &patterns);
    let transfers = transfers::read(files, &stops, &routes, &trips, &mut problems)?;

    let timetable = Timetable {
        zone,
        version,
        stops,
        routes,
        trips,
        services,
        blocks,
        patterns,
        timings,
        transfers,
        latest_end,
        retired: HashMap::default(),
    };
    Ok(Loaded { timetable, problems })
}
