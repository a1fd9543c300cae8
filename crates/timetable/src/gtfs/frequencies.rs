//! `frequencies.txt`: trips that repeat, at exact times or only at a headway.

use std::sync::Arc;

use super::trips::Drafts;
use super::{Files, LoadError, Problems, values};
use crate::Frequency;

/// Each start takes memory, and a few rows can ask for any number.
const STARTS_LIMIT: usize = 20_000_000;

pub fn read(
    files: &mut Files<'_>,
    drafts: &mut Drafts,
    problems: &mut Problems,
) -> Result<(), LoadError> {
    let columns = ["trip_id", "start_time", "end_time", "headway_secs"];
    let Some(table) = files.optional("frequencies.txt", &columns)? else { return Ok(()) };
    let ([trip, start, end, headway], exact) =
        (table.columns(columns), table.column("exact_times"));
    let mut starts = 0;
    problems.each_row(table, |row, problems| {
        let trip = values::reference(row, trip, drafts)?;
        let frequency = Frequency {
            start: row.required(start)?,
            end: row.required(end)?,
            headway_secs: row.required(headway)?,
            exact_times: problems.optional(row, values::code(row, exact, 1)) == Some(1),
        };
        if frequency.headway_secs == 0 {
            return Err("headway_secs is 0".into());
        }
        if frequency.end <= frequency.start {
            return Err("end_time is not after start_time".into());
        }
        starts += frequency.starts().len();
        if let Some(draft) = &mut drafts.rows_mut()[trip] {
            Arc::make_mut(&mut draft.details).frequencies.push(frequency);
        }
        Ok(())
    })?;
    if starts > STARTS_LIMIT {
        let message = format!("frequencies.txt makes more than {STARTS_LIMIT} departures");
        return Err(LoadError::PastLimit(message));
    }
    Ok(())
}
