//! `stop_times.txt`, which is most of a feed: each row is kept small, and allocates nothing.

use std::num::NonZeroU32;

use super::trips::{DraftIdx, Drafts};
use super::values::{self, Texts};
use super::{Files, LoadError, Problems};
use crate::{ById, ServiceTime, Stop, StopIdx};

pub const FILE: &str = "stop_times.txt";

pub struct StopTimes {
    /// By trip, then by `stop_sequence`.
    pub rows: Vec<StopTime>,
    pub headsigns: Texts,
}

pub struct StopTime {
    pub trip: DraftIdx,
    pub line: u32,
    pub call: CallKey,
    /// Arrival and departure.
    pub times: Option<(ServiceTime, ServiceTime)>,
}

/// What the trips of one pattern have in common at a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallKey {
    pub stop: StopIdx,
    pub stop_sequence: u32,
    /// Its number among the headsigns, plus one.
    pub headsign: Option<NonZeroU32>,
    pub pickup_type: u8,
    pub drop_off_type: u8,
    pub is_timepoint: bool,
}

pub fn read(
    files: &mut Files<'_>,
    drafts: &mut Drafts,
    stops: &ById<StopIdx, Stop>,
    problems: &mut Problems,
) -> Result<StopTimes, LoadError> {
    let table = files.required(FILE, &["trip_id", "stop_sequence"])?;
    let [trip_id, sequence, stop_id] = table.columns(["trip_id", "stop_sequence", "stop_id"]);
    let [arrival, departure] = table.columns(["arrival_time", "departure_time"]);
    let [headsign, pickup, drop_off] =
        table.columns(["stop_headsign", "pickup_type", "drop_off_type"]);
    let [timepoint, booking_window] = table.columns(["timepoint", "start_pickup_drop_off_window"]);
    let (mut rows, mut headsigns) = (Vec::<StopTime>::new(), Texts::default());
    problems.each_row(table, |row, problems| {
        // A trip's rows nearly always come together, which saves looking it up.
        let same_trip = rows.last().map(|last| last.trip).filter(|&last| {
            drafts[last].as_ref().is_some_and(|draft| Some(&*draft.id) == row.text(trip_id))
        });
        let trip = same_trip.map_or_else(|| values::reference(row, trip_id, drafts), Ok)?;
        let Some(draft) = &mut drafts.rows_mut()[trip] else { return Ok(()) };
        let times = match (row.parse(arrival)?, row.parse(departure)?) {
            (None, None) if row.text(booking_window).is_some() => {
                draft.on_demand = true;
                return Ok(());
            }
            (arrival, departure) => arrival.or(departure).zip(departure.or(arrival)),
        };
        let headsign = row.text(headsign).map(|text| headsigns.number(text) as u32 + 1);
        let call = CallKey {
            stop: values::reference(row, stop_id, stops)?,
            stop_sequence: row.required(sequence)?,
            headsign: headsign.and_then(NonZeroU32::new),
            pickup_type: problems.optional(row, values::code(row, pickup, 3)).unwrap_or(0),
            drop_off_type: problems.optional(row, values::code(row, drop_off, 3)).unwrap_or(0),
            is_timepoint: times.is_some() && row.text(timepoint) != Some("0"),
        };
        rows.push(StopTime { trip, line: row.line as u32, call, times });
        Ok(())
    })?;
    rows.sort_unstable_by_key(|row| (row.trip, row.call.stop_sequence, row.line));
    Ok(StopTimes { rows, headsigns })
}
