//! How long trips took from end to end, or from the stop before, against the timetable.

use foldhash::HashMap;
use serde_json::Value;

use super::{Measure, RouteDay};
use crate::trips::Passage;

#[derive(Default)]
pub struct RunningTimes {
    scheduled: Spread,
    actual: Spread,
}

/// How many there were of each number of seconds.
#[derive(Default)]
struct Spread(HashMap<i32, u32>);

impl Spread {
    fn add(&mut self, secs: i64) {
        *self.0.entry(secs as i32).or_default() += 1;
    }

    fn count(&self) -> u64 {
        self.0.values().copied().map(u64::from).sum()
    }

    /// The least time that so many percent were within.
    fn percentile(&self, percent: u64) -> Value {
        let (mut counts, wanted, mut within) = (Vec::from_iter(&self.0), self.count() * percent, 0);
        counts.sort_unstable();
        let found = counts.into_iter().find(|&(_, &count)| {
            within += 100 * u64::from(count);
            within >= wanted
        });
        found.map(|(&secs, _)| secs).into()
    }
}

impl Measure for RunningTimes {
    const COLUMNS: &[&str] = &["samples", "scheduled_secs", "median_secs", "p85_secs"];

    fn add(day: &mut RouteDay<'_, Self>) {
        day.each_trip(|day, trip, passages| match passages {
            _ if trip.plan.is_partial => {}
            _ if day.is_about_stops() => {
                for [from, to] in passages.array_windows() {
                    time(day, from, to);
                }
            }
            [first, .., last] => time(day, first, last),
            _ => {}
        });
    }

    fn cells(&self) -> Vec<Value> {
        let Self { scheduled, actual } = self;
        vec![
            actual.count().into(),
            scheduled.percentile(50),
            actual.percentile(50),
            actual.percentile(85),
        ]
    }
}

fn time(day: &mut RouteDay<'_, RunningTimes>, from: &Passage, to: &Passage) {
    if let Some((left, arrived)) = from.seen.zip(to.seen)
        && let Some(row) = day.row(to.stop, from.due)
    {
        row.scheduled.add(to.due - from.due);
        row.actual.add(arrived - left);
    }
}
