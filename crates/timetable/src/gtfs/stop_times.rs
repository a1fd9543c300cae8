//! `stop_times.txt`, which is most of a feed: each row is kept small, and allocates nothing.

use std::num::NonZeroU32;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::trips::{DraftIdx, Drafts};
use super::values::{self, Texts};
use super::{Files, LoadError, Problems};
use crate::{ById, ServiceTime, Stop, StopIdx};

pub const FILE: &str = "stop_times.txt";

pub struct StopTimes {
    /// By trip, then by `stop_sequence`.
    pub rows: Vec<StopTime>,
    pub styles: Styles,
}

/// How a trip serves a stop. Few calls differ in this, so each row holds only a style's place.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Style {
    /// The headsign, the stop's icons and the headsign's.
    pub signs: [Option<Arc<str>>; 3],
    pub pickup_type: u8,
    pub drop_off_type: u8,
    pub is_timepoint: bool,
}

pub type Styles = IndexSet<Style, RandomState>;

pub struct StopTime {
    pub trip: DraftIdx,
    pub line: u32,
    pub call: CallKey,
    /// Arrival and departure, each plus one, so that having none takes no room.
    times: Option<[NonZeroU32; 2]>,
}

impl StopTime {
    pub fn times(&self) -> Option<[ServiceTime; 2]> {
        self.times.map(|times| times.map(|time| ServiceTime(time.get() as i32 - 1)))
    }
}

/// What the trips of one pattern have in common at a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallKey {
    pub stop: StopIdx,
    pub stop_sequence: u32,
    pub style: u32,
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
    let [pickup, drop_off] = table.columns(["pickup_type", "drop_off_type"]);
    let sign_columns = table.columns(["stop_headsign", "stop_icons", "headsign_icons"]);
    let [timepoint, booking_window] = table.columns(["timepoint", "start_pickup_drop_off_window"]);
    let (mut rows, mut styles, mut texts) =
        (Vec::<StopTime>::new(), Styles::default(), Texts::default());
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
        let style = Style {
            signs: sign_columns.map(|column| row.text(column).map(|text| texts.share(text))),
            pickup_type: problems.optional(row, values::code(row, pickup, 3)).unwrap_or(0),
            drop_off_type: problems.optional(row, values::code(row, drop_off, 3)).unwrap_or(0),
            is_timepoint: times.is_some() && row.text(timepoint) != Some("0"),
        };
        let same_style =
            rows.last().map(|last| last.call.style).filter(|&last| styles[last as usize] == style);
        let call = CallKey {
            stop: values::reference(row, stop_id, stops)?,
            stop_sequence: row.required(sequence)?,
            style: same_style.unwrap_or_else(|| styles.insert_full(style).0 as u32),
        };
        let pack = |time: ServiceTime| NonZeroU32::MIN.saturating_add(time.0 as u32);
        let times = times.map(|(arrival, departure)| [pack(arrival), pack(departure)]);
        rows.push(StopTime { trip, line: row.line as u32, call, times });
        Ok(())
    })?;
    rows.sort_unstable_by_key(|row| (row.trip, row.call.stop_sequence, row.line));
    Ok(StopTimes { rows, styles })
}
