//! `agency.txt` and `feed_info.txt`.

use jiff::tz::TimeZone;

use super::{Files, LoadError, Problems};

pub struct Agencies {
    /// GTFS has all of a feed's agencies share one.
    pub zone: TimeZone,
    pub language: Option<String>,
    /// Each one's id and name.
    pub names: Vec<(String, String)>,
}

pub fn read(files: &mut Files<'_>, problems: &mut Problems) -> Result<Agencies, LoadError> {
    let table = files.required("agency.txt", &["agency_timezone"])?;
    let [id, name, zone, language] =
        table.columns(["agency_id", "agency_name", "agency_timezone", "agency_lang"]);
    let mut agencies: Option<Agencies> = None;
    problems.each_row(table, |row, _| {
        let zone_name = row.required_text(zone)?;
        let zone = TimeZone::get(zone_name).map_err(|_| {
            format!("agency_timezone {zone_name:?} is not a zone such as Europe/Prague")
        })?;
        let language = row.text(language).map(str::to_lowercase);
        let all = agencies.get_or_insert_with(|| Agencies {
            zone: zone.clone(),
            language,
            names: Vec::new(),
        });
        if all.zone.iana_name() != zone.iana_name() {
            return Err(format!("agency_timezone {zone_name:?} differs from the first agency's"));
        }
        all.names.push((
            row.text(id).unwrap_or_default().into(),
            row.text(name).unwrap_or_default().into(),
        ));
        Ok(())
    })?;
    agencies.ok_or_else(|| problems.no_usable_row("agency.txt"))
}

pub fn read_version(
    files: &mut Files<'_>,
    problems: &mut Problems,
) -> Result<Option<String>, LoadError> {
    let Some(table) = files.if_it_has("feed_info.txt", "feed_version")? else { return Ok(None) };
    let column = table.column("feed_version");
    let mut version = None;
    problems.each_row(table, |row, _| {
        version = version.take().or(row.text(column).map(String::from));
        Ok(())
    })?;
    Ok(version)
}
