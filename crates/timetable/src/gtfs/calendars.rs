//! `calendar.txt` and `calendar_dates.txt`. A feed needs at least one of them.

use super::{Files, LoadError, Problems, values};
use crate::calendar::Weekly;
use crate::{ById, Service, ServiceIdx};

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub fn read(
    files: &mut Files<'_>,
    problems: &mut Problems,
) -> Result<ById<ServiceIdx, Service>, LoadError> {
    let mut services = ById::<ServiceIdx, Service>::default();
    let mut present = None;

    let columns = ["service_id", "start_date", "end_date"];
    if let Some(table) = files.optional("calendar.txt", &[&columns[..], &DAYS].concat())? {
        present = Some("calendar.txt");
        let ([id, start, end], days) = (table.columns(columns), table.columns(DAYS));
        problems.each_row(table, |row, _| {
            let mut from_monday = [false; 7];
            for (runs, day) in from_monday.iter_mut().zip(days) {
                *runs = values::code(row, day, 1)? == Some(1);
            }
            let weekly = Weekly { from_monday, dates: row.required(start)?..=row.required(end)? };
            if weekly.dates.is_empty() {
                return Err("end_date is before start_date".into());
            }
            let service = Service { weekly: Some(weekly), ..Service::default() };
            services.add(row.id(id)?.into(), service).map(drop)
        })?;
    }

    let columns = ["service_id", "date", "exception_type"];
    if let Some(table) = files.optional("calendar_dates.txt", &columns)? {
        present = present.or(Some("calendar_dates.txt"));
        let [id, date, exception] = table.columns(columns);
        problems.each_row(table, |row, _| {
            let added =
                values::yes_or_no(row, exception)?.ok_or("exception_type: expected 1 or 2")?;
            let date = row.required(date)?;
            let service = services.find_or_add(row.id(id)?);
            services.rows_mut()[service].exceptions.insert(date, added);
            Ok(())
        })?;
    }

    match present {
        None => Err(LoadError::MissingFile("calendar.txt or calendar_dates.txt")),
        Some(file) if services.is_empty() => Err(problems.no_usable_row(file)),
        Some(_) => Ok(services),
    }
}
