//! Holds the rows of `stop_times.txt`, in whatever order they come, until trips are built of them.
//!
//! A trip's rows nearly always come together, and repeat another trip's but for when they start. So
//! they are kept as stretches that share their lists. Rows in no order make stretches of one row.

use super::lists::{ListIdx, Lists};
use super::trips::DraftIdx;
use crate::{ServiceTime, StopIdx};

#[derive(Clone, Copy)]
pub struct StopTime {
    pub line: u32,
    pub call: CallKey,
    /// Arrival and departure.
    pub times: Option<[ServiceTime; 2]>,
}

/// What the trips of one pattern have in common at a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallKey {
    pub stop: StopIdx,
    pub stop_sequence: u32,
    /// Its place among the feed's styles.
    pub style: u32,
}

/// Rows of one trip on consecutive lines.
struct Stretch {
    trip: DraftIdx,
    first_line: u32,
    /// What its times count from.
    start_secs: i32,
    calls: ListIdx,
    times: ListIdx,
}

/// In place of the times of a row that has none, since an `Option` takes half as much again.
const BLANK: (i32, i32) = (i32::MIN, i32::MIN);

#[derive(Default)]
pub struct StopTimeRows {
    stretches: Vec<Stretch>,
    calls: Lists<CallKey>,
    times: Lists<(i32, i32)>,
}

#[derive(Default)]
pub struct Collector {
    rows: StopTimeRows,
    /// The trip and first line of the stretch being read, and its rows so far.
    open: Option<(DraftIdx, u32)>,
    calls: Vec<CallKey>,
    times: Vec<(i32, i32)>,
}

impl Collector {
    #[inline]
    pub fn add(&mut self, trip: DraftIdx, StopTime { line, call, times }: StopTime) {
        if self.open != Some((trip, line - self.calls.len() as u32)) {
            self.close();
            self.open = Some((trip, line));
        }
        self.calls.push(call);
        self.times.push(times.map_or(BLANK, |[arrival, departure]| (arrival.0, departure.0)));
    }

    fn close(&mut self) {
        let Some((trip, first_line)) = self.open else { return };
        let start_secs = self.times.iter().find(|&&times| times != BLANK).map_or(0, |it| it.0);
        for times in self.times.iter_mut().filter(|times| **times != BLANK) {
            *times = (times.0 - start_secs, times.1 - start_secs);
        }
        let calls = self.rows.calls.find_or_add(&self.calls);
        let times = self.rows.times.find_or_add(&self.times);
        self.rows.stretches.push(Stretch { trip, first_line, start_secs, calls, times });
        self.calls.clear();
        self.times.clear();
    }

    pub fn finish(mut self) -> StopTimeRows {
        self.close();
        self.rows.stretches.sort_unstable_by_key(|stretch| std::cmp::Reverse(stretch.trip));
        self.rows
    }
}

impl StopTimeRows {
    /// Takes out a trip's rows, by `stop_sequence` and then by line. Trips must be asked for in order.
    pub fn take(&mut self, trip: DraftIdx, rows: &mut Vec<StopTime>) {
        rows.clear();
        while let Some(stretch) = self.stretches.pop_if(|stretch| stretch.trip == trip) {
            let own = self.calls.get(stretch.calls).iter().zip(self.times.get(stretch.times));
            rows.extend(own.zip(stretch.first_line..).map(|((&call, &times), line)| {
                let of_day = |secs| ServiceTime(stretch.start_secs + secs);
                StopTime {
                    line,
                    call,
                    times: (times != BLANK).then(|| [times.0, times.1].map(of_day)),
                }
            }));
        }
        rows.sort_unstable_by_key(|row| (row.call.stop_sequence, row.line));
    }
}
