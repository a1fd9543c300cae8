//! `agency.txt` and `feed_info.txt`.

use jiff::tz::TimeZone;

use super::{Files, LoadError, Problems};

/// The feed's time zone, which GTFS has all its agencies share.
pub fn read_zone(files: &mut Files<'_>, problems: &mut Problems) -> Result<TimeZone, LoadError> {
    let table = files.required("agency.txt", &["agency_timezone"])?;
    let column = table.column("agency_timezone");
    let mut first: Option<TimeZone> = None;
    problems.each_row(table, |row, _| {
        let name = row.required_text(column)?;
        let zone = TimeZone::get(name)
            .map_err(|_| format!("agency_timezone {name:?} is not a zone such as Europe/Prague"))?;
        if first.get_or_insert_with(|| zone.clone()).iana_name() != zone.iana_name() {
            return Err(format!("agency_timezone {name:?} differs from the first agency's"));
        }
        Ok(())
    })?;
    first.ok_or_else(|| problems.no_usable_row("agency.txt"))
}

pub fn read_version(
    files: &mut Files<'_>,
    problems: &mut Problems,
) -> Result<Option<String>, LoadError> {
    let table = match files.optional("feed_info.txt", &["feed_version"]) {
        Ok(Some(table)) => table,
        Ok(None) | Err(LoadError::Table(crate::table::TableError::NoColumn { .. })) => {
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    let column = table.column("feed_version");
    let mut version = None;
    problems.each_row(table, |row, _| {
        version = version.take().or(row.text(column).map(String::from));
        Ok(())
    })?;
    Ok(version)
}
