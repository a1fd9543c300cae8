//! `stop_times.txt`, which is most of a feed: reading a row allocates nothing.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::stop_time_rows::{CallKey, Collector, StopTime, StopTimeRows};
use super::trips::Drafts;
use super::values::{self, Shared};
use super::{Files, LoadError, Problems};
use crate::{ById, CallStyle, Stop, StopIdx};

pub const FILE: &str = "stop_times.txt";

pub fn read(
    files: &mut Files<'_>,
    drafts: &mut Drafts,
    stops: &ById<StopIdx, Stop>,
    problems: &mut Problems,
) -> Result<(StopTimeRows, Vec<Arc<CallStyle>>), LoadError> {
    let table = files.required(FILE, &["trip_id", "stop_sequence"])?;
    let [trip_id, sequence, stop_id] = table.columns(["trip_id", "stop_sequence", "stop_id"]);
    let [arrival, departure] = table.columns(["arrival_time", "departure_time"]);
    let [pickup, drop_off] = table.columns(["pickup_type", "drop_off_type"]);
    let sign_columns = table.columns(["stop_headsign", "stop_icons", "headsign_icons"]);
    let [timepoint, booking_window] = table.columns(["timepoint", "start_pickup_drop_off_window"]);
    let (mut rows, mut texts) = (Collector::default(), Shared::<str>::default());
    let mut styles = IndexSet::<CallStyle, RandomState>::default();
    let (mut last_trip, mut last_style) = (None, 0);
    problems.each_row(table, |row, problems| {
        // A trip's rows nearly always come together, which saves looking it up.
        let same_trip = last_trip.filter(|&last| Some(drafts.id(last)) == row.text(trip_id));
        let trip = same_trip.map_or_else(|| values::reference(row, trip_id, drafts), Ok)?;
        last_trip = Some(trip);
        let Some(draft) = &mut drafts.rows_mut()[trip] else { return Ok(()) };
        let times = match (row.parse(arrival)?, row.parse(departure)?) {
            (None, None) if row.text(booking_window).is_some() => {
                draft.on_demand = true;
                return Ok(());
            }
            (arrival, departure) => arrival.or(departure).zip(departure.or(arrival)),
        };
        let [headsign, stop_icons, headsign_icons] =
            sign_columns.map(|column| row.text(column).map(|text| texts.share(text)));
        let style = CallStyle {
            headsign,
            stop_icons,
            headsign_icons,
            pickup_type: problems.optional(row, values::code(row, pickup, 3)).unwrap_or(0),
            drop_off_type: problems.optional(row, values::code(row, drop_off, 3)).unwrap_or(0),
            is_timepoint: times.is_some() && row.text(timepoint) != Some("0"),
        };
        let (stop, stop_sequence) =
            (values::reference(row, stop_id, stops)?, row.required(sequence)?);
        if styles.get_index(last_style) != Some(&style) {
            last_style = styles.insert_full(style).0;
        }
        let call = CallKey { stop, stop_sequence, style: last_style as u32 };
        rows.add(trip, StopTime { line: row.line as u32, call, times: times.map(Into::into) });
        Ok(())
    })?;
    Ok((rows.finish(), styles.into_iter().map(Arc::new).collect()))
}
