//! `route_sub_agencies.txt`, which is Prague's: each route's operator and licence numbers.

use super::{Files, LoadError, Problems, values};
use crate::{ById, Route, RouteIdx};

pub fn read(
    files: &mut Files<'_>,
    routes: &mut ById<RouteIdx, Route>,
    problems: &mut Problems,
) -> Result<(), LoadError> {
    let Some(table) = files.optional("route_sub_agencies.txt", &["route_id"])? else {
        return Ok(());
    };
    let [id, licence, name] =
        table.columns(["route_id", "route_licence_number", "sub_agency_name"]);
    problems.each_row(table, |row, _| {
        let index = values::reference(row, id, routes)?;
        let route = &mut routes.rows_mut()[index];
        route.licences.extend(row.parse::<u32>(licence)?);
        if let Some(name) = row.text(name) {
            route.operator = name.into();
        }
        Ok(())
    })
}
