//! `routes.txt`.

use super::agency::Agencies;
use super::{Files, LoadError, Problems, values};
use crate::{ById, Route, RouteIdx};

const FILE: &str = "routes.txt";

pub fn read(
    files: &mut Files<'_>,
    agencies: &Agencies,
    problems: &mut Problems,
) -> Result<ById<RouteIdx, Route>, LoadError> {
    let table = files.required(FILE, &["route_id"])?;
    let [id, short_name, long_name, kind] =
        table.columns(["route_id", "route_short_name", "route_long_name", "route_type"]);
    let flags = table.columns(["is_night", "is_regional", "is_substitute_transport"]);
    let agency_id = table.column("agency_id");
    let details = table.columns([
        "route_long_name",
        "route_desc",
        "route_url",
        "route_color",
        "route_text_color",
    ]);
    let mut routes = ById::default();
    problems.each_row(table, |row, problems| {
        let id = problems.public_id(row, id)?;
        let [is_night, is_regional, is_substitute] =
            flags.map(|flag| problems.optional(row, values::code(row, flag, 1)) == Some(1));
        let [long, description, url, color, text_color] =
            details.map(|column| row.text(column).unwrap_or_default().into());
        let is_own =
            |(id, _): &&(String, String)| row.text(agency_id).is_none_or(|named| named == id);
        let (agency_id, operator) =
            agencies.names.iter().find(is_own).map_or(("", ""), |(id, name)| (id, name));
        let route = Route {
            id: id.into(),
            name: row.text(short_name).or(row.text(long_name)).unwrap_or(id).into(),
            route_type: problems.optional(row, row.parse(kind)).map_or(Route::BUS, basic_type),
            is_night,
            is_regional,
            is_substitute,
            agency_id: agency_id.into(),
            operator: operator.into(),
            licences: Vec::new(),
            long_name: long,
            description,
            url,
            color,
            text_color,
        };
        routes.add(route.id.clone(), route).map(drop)
    })?;
    if routes.is_empty() {
        return Err(problems.no_usable_row(FILE));
    }
    Ok(routes)
}

/// Folds the extended route types, which go by hundreds, into the basic ones where one fits.
fn basic_type(route_type: u16) -> u16 {
    match route_type / 100 {
        1 | 3 => Route::RAIL,
        2 | 7 => Route::BUS,
        4..=6 => Route::METRO,
        8 => Route::TROLLEYBUS,
        9 => Route::TRAM,
        10 | 12 => Route::FERRY,
        13 => 6, // aerial lift
        14 => Route::FUNICULAR,
        _ => route_type,
    }
}
