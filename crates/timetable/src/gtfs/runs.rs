//! `obehy.csv`, Prague's runs file: the trips of each route's numbered runs, and each trip's number.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Files, LoadError, Problems, values};
use crate::{ById, Duty, DutyIdx, Route, Service, ServiceIdx, Trip, TripIdx};

pub const FILE: &str = "obehy.csv";

pub fn read(
    files: &mut Files<'_>,
    trips: &mut ById<TripIdx, Trip>,
    services: &ById<ServiceIdx, Service>,
    problems: &mut Problems,
) -> Result<ById<DutyIdx, Duty>, LoadError> {
    let mut duties = ById::<DutyIdx, Duty>::default();
    let columns = ["route_id", "run_number", "trip_id"];
    let Some(table) = files.optional(FILE, &columns)? else { return Ok(duties) };
    let [route, run, trip] = table.columns(columns);
    let [service, number, licence] =
        table.columns(["service_id", "trip_number", "route_licence_number"]);
    problems.each_row(table, |row, problems| {
        let (route_id, run_number) = (row.required_text(route)?, row.required(run)?);
        let (index, service) = (
            values::reference(row, trip, trips)?,
            values::optional_reference(row, service, services)?,
        );
        let (duty, trip) =
            (duties.find_or_add(&format!("{route_id}/{run_number}")), &mut trips.rows_mut()[index]);
        let service = service.unwrap_or(trip.service);
        trip.number = problems.optional(row, row.parse(number)).or(trip.number);
        let details = Arc::make_mut(&mut trip.details);
        details.duties.push((duty, service));
        details.licence = problems.optional(row, row.parse(licence)).or(details.licence);
        let duty = &mut duties.rows_mut()[duty];
        (duty.route_id, duty.run_number) = (route_id.into(), run_number);
        duty.trips.push((index, service));
        Ok(())
    })?;
    if duties.is_empty() {
        problems.add(FILE, 1, "it has no usable row, so no vehicle is found by its run".into());
    }
    for duty in duties.rows_mut() {
        duty.trips.sort_by_key(|&(trip, _)| trips[trip].start);
    }
    Ok(duties)
}

/// A trip that the runs file does not number has the last number of its short name, as in `Os 9327`.
/// Failing that, a Prague train has its number in the middle of its id.
pub fn number_trips<'a>(
    trips: &mut ById<TripIdx, Trip>,
    route_of: impl Fn(&Trip) -> &'a Route,
) -> HashMap<u32, Vec<TripIdx>> {
    let mut numbered = HashMap::<_, Vec<_>>::default();
    for (index, trip) in trips.rows_mut().iter_mut_enumerated() {
        let in_name = trip.short_name.as_deref().and_then(|name| {
            name.rsplit(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse().ok())
        });
        let in_id = || match trip.id.split('_').collect::<Vec<_>>()[..] {
            [_, number, _] => number.parse().ok(),
            _ => None,
        };
        let is_train = route_of(trip).route_type == Route::RAIL;
        trip.number = trip.number.or(in_name).or_else(|| is_train.then(in_id).flatten());
        if let Some(number) = trip.number {
            numbered.entry(number).or_default().push(index);
        }
    }
    numbered
}
