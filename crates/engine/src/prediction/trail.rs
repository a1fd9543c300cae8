//! When a vehicle reached each call, for learning.
//!
//! A stop visit's arrival is often the first fix at the stop, which is late by up to a tracker's
//! interval. Here it is the moment between two fixes when the vehicle came to the stop.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use timepoint_timetable::{DatedTrip, Schedule, UnixTime};

use super::carried::{leaves, running_secs};
use super::journey::early_secs;
use super::link::{Hour, Pass};
use crate::tracking::{AT_STOP_M, Mark, Progress};

/// Trackers send at least every five minutes. A longer gap is an outage, and times nothing.
const GAP_LIMIT_SECS: i64 = 330;
/// A time between fixes this far apart is about as much error as measurement, and counts half.
const COARSE_GAP_SECS: f32 = 200.0;

#[derive(Debug)]
pub struct Trail {
    pub trip: DatedTrip,
    /// The first call not yet reached. The first of all is reached by leaving it.
    next_call: usize,
    mark: Option<Mark>,
    /// When it reached the call before, if that is known.
    reached: Option<UnixTime>,
    unseen_calls: u64,
}

/// A call that was seen to be reached.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub call: usize,
    pub time: UnixTime,
    /// How many calls just before it went by unobserved.
    pub unseen_calls: u64,
    /// When the link began: at the call before, or on coming to the terminal.
    since: Option<UnixTime>,
    /// Between the fixes on either side.
    gap_secs: i64,
}

impl Trail {
    pub fn new(trip: DatedTrip) -> Self {
        Self { trip, next_call: 0, mark: None, reached: None, unseen_calls: 0 }
    }

    pub fn forget_unseen(&mut self) {
        self.unseen_calls = 0;
    }

    /// The calls reached since the last call of this.
    pub fn follow(&mut self, schedule: &Schedule<'_>, progress: &Progress) -> Vec<Reach> {
        let mut reaches = Vec::new();
        let before = std::mem::replace(&mut self.mark, progress.mark());
        let Some(to) = self.mark.filter(|_| progress.has_departed()) else {
            (self.next_call, self.unseen_calls) = (0, 0);
            return reaches;
        };
        if before.is_some_and(|from| to.along_m < from.along_m) {
            // The tracking was corrected.
            (self.next_call, self.reached) = (self.next_call.min(progress.next_call()), None);
        }
        let gap_secs = before.map_or(i64::MAX, |from| to.time - from.time);
        let mut from = before.filter(|_| gap_secs <= GAP_LIMIT_SECS);
        if self.next_call == 0 {
            let left = progress.visits().first().filter(|it| it.call == 0 && from.is_some());
            (self.next_call, self.reached) = (1, left.map(|it| it.departure));
            from = from.zip(self.reached).map(|(from, time)| Mark { time, ..from });
            let since = left.map(|it| it.arrival);
            reaches.extend(self.reached.map(|time| Reach {
                call: 0,
                time,
                unseen_calls: 0,
                since,
                gap_secs,
            }));
        }
        let calls = schedule.pattern.calls.iter().map(|call| call.along_m - AT_STOP_M).enumerate();
        for (call, stop_m) in calls.skip(self.next_call).take_while(|&(_, it)| it <= to.along_m) {
            let time = from.filter(|from| from.along_m < stop_m).map(|from| {
                let share = (stop_m - from.along_m) / (to.along_m - from.along_m);
                from.time + (share * (to.time - from.time) as f64).round() as i64
            });
            if let Some(time) = time {
                let unseen_calls = std::mem::take(&mut self.unseen_calls);
                reaches.push(Reach { call, time, unseen_calls, since: self.reached, gap_secs });
            } else {
                self.unseen_calls += 1;
            }
            (self.next_call, self.reached) = (call + 1, time);
        }
        reaches
    }
}

impl Reach {
    /// How the link to the call went, if its start was seen too.
    pub fn pass(self, vehicle_id: &str, schedule: &Schedule<'_>) -> Option<Pass> {
        let (since, from) = (self.since?, self.call.saturating_sub(1));
        let (start, planned_secs) = match self.call {
            // One that came late says nothing of how promptly a waiting one leaves.
            0 => (Some(schedule.departure(0)).filter(|&due| since <= due)?, 0.0),
            1 => (since, running_secs(schedule, 1)),
            call => (leaves(schedule, from, since), running_secs(schedule, call)),
        };
        Some(Pass {
            vehicle: FixedState::default().hash_one(vehicle_id) as u32,
            time: self.time,
            hour: Hour::of(schedule, from),
            planned_secs,
            excess_secs: (self.time - start) as f32 - planned_secs,
            early_secs: early_secs(schedule, from, start, 0.0),
            weight: 1.0 / (1.0 + (self.gap_secs as f32 / COARSE_GAP_SECS).powi(2)),
        })
    }
}
