//! How good the predictions were, by stop and hour. The engine scores them as vehicles arrive.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use prost::Message;
use timepoint_engine::{Errors, Tally};
use timepoint_timetable::{DatedTrip, ServiceDate, Timetable};

use crate::Sheet;
use crate::filing::place_of;

pub(crate) const HOUR_SECS: i32 = 3600;
const ROW_LENGTH: usize = 14;

/// Those that no sheet has yet: by day, and then by route id.
#[derive(Default)]
pub struct Scores(pub(crate) BTreeMap<ServiceDate, HashMap<Arc<str>, Cells>>);
type Cells = HashMap<Cell<Arc<str>>, Tally>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Cell<Stop> {
    pub stop: Stop,
    /// From the day's origin.
    pub hour: u32,
    pub direction: Option<u32>,
}

impl Scores {
    pub fn add(&mut self, dated: DatedTrip, call: usize, tally: &Tally, timetable: &Timetable) {
        let trip = &timetable.trips[dated.trip];
        let stop = timetable.patterns[trip.pattern].calls[call].stop;
        let due = dated.start.0 + timetable.timings[trip.timing][call].arrival;
        let place = Cell {
            stop: timetable.stops[stop].id.clone(),
            hour: (due / HOUR_SECS) as u32,
            direction: trip.direction.map(u32::from),
        };
        let cells =
            self.0.entry(dated.date).or_default().entry(timetable.route_of(trip).id.clone());
        *cells.or_default().entry(place).or_default() += tally;
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        for (date, routes) in other.0 {
            for (route_id, cells) in routes {
                let own = self.0.entry(date).or_default().entry(route_id).or_default();
                for (cell, tally) in cells {
                    *own.entry(cell).or_default() += &tally;
                }
            }
        }
    }
}

/// The stored form. A month has a million cells, so each is a row of numbers and not a message:
/// stop, hour, direction from 1; predictions, their error, the timetable's; the benchmark's buckets.
#[derive(Message)]
struct Stored {
    #[prost(uint64, repeated, tag = "1")]
    numbers: Vec<u64>,
}

impl Sheet {
    /// They are read only on request, and count as none if they are damaged.
    pub(crate) fn scores(&self) -> impl Iterator<Item = (Cell<u32>, Tally)> + use<> {
        let numbers = Stored::decode(&*self.scores).unwrap_or_default().numbers;
        (0..numbers.len() / ROW_LENGTH).map(move |place| {
            let row = numbers.as_chunks::<ROW_LENGTH>().0[place];
            let [stop, hour, direction, count, total_secs, timetable_secs, buckets @ ..] = row;
            let buckets = std::array::from_fn(|it| (buckets[2 * it], buckets[2 * it + 1]));
            let direction = (direction as u32).checked_sub(1);
            let tally = Tally {
                published: Errors { count, total_secs, buckets },
                timetable: Errors { count, total_secs: timetable_secs, ..Errors::default() },
            };
            (Cell { stop: stop as u32, hour: hour as u32, direction }, tally)
        })
    }

    pub(crate) fn add_scores(&mut self, new: &Cells) {
        let mut cells: HashMap<_, _> = self.scores().collect();
        for (Cell { stop, hour, direction }, tally) in new {
            let stop = place_of(&mut self.stop_ids, stop.to_string());
            *cells.entry(Cell { stop, hour: *hour, direction: *direction }).or_default() += tally;
        }
        let mut numbers = Vec::new();
        for (Cell { stop, hour, direction }, Tally { published, timetable }) in cells {
            numbers.extend([stop, hour, direction.map_or(0, |it| it + 1)].map(u64::from));
            numbers.extend([published.count, published.total_secs, timetable.total_secs]);
            numbers.extend(published.buckets.into_iter().flat_map(<[u64; 2]>::from));
        }
        self.scores = Stored { numbers }.encode_to_vec();
    }
}
