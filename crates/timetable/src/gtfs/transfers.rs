//! `transfers.txt`.

use super::{Files, LoadError, Problems, values};
use crate::table::{Column, Row};
use crate::{ById, Route, RouteIdx, Stop, StopIdx, Transfer, TransferEnd, Trip, TripIdx};

pub fn read(
    files: &mut Files<'_>,
    stops: &ById<StopIdx, Stop>,
    routes: &ById<RouteIdx, Route>,
    trips: &ById<TripIdx, Trip>,
    problems: &mut Problems,
) -> Result<Vec<Transfer>, LoadError> {
    let mut transfers = Vec::new();
    let Some(table) = files.optional("transfers.txt", &["transfer_type"])? else {
        return Ok(transfers);
    };
    let from = table.columns(["from_stop_id", "from_route_id", "from_trip_id"]);
    let to = table.columns(["to_stop_id", "to_route_id", "to_trip_id"]);
    let [kind, minimum, wait] =
        table.columns(["transfer_type", "min_transfer_time", "max_waiting_time"]);
    let end = |row: &Row<'_>, [stop, route, trip]: [Column; 3]| {
        Ok::<_, String>(TransferEnd {
            stop: values::optional_reference(row, stop, stops)?,
            route: values::optional_reference(row, route, routes)?,
            trip: values::optional_reference(row, trip, trips)?,
        })
    };
    problems.each_row(table, |row, problems| {
        transfers.push(Transfer {
            from: end(row, from)?,
            to: end(row, to)?,
            transfer_type: values::code(row, kind, 5)?.unwrap_or(0),
            min_transfer_secs: problems.optional(row, row.parse(minimum)),
            max_wait_secs: problems.optional(row, row.parse(wait)),
        });
        Ok(())
    })?;
    Ok(transfers)
}
