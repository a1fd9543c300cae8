//! How many arrivals were early, on time and late.

use serde_json::Value;

use super::{Measure, RouteDay, mean, percent};

/// The most common standard: from one minute early to five minutes late.
const EARLIEST_SECS: i64 = -60;
const LATEST_SECS: i64 = 300;

#[derive(Default)]
pub struct Punctuality {
    arrivals: i64,
    early: i64,
    late: i64,
    delay_secs: i64,
}

impl Measure for Punctuality {
    const COLUMNS: &[&str] =
        &["arrivals", "early_pct", "on_time_pct", "late_pct", "mean_delay_secs"];

    fn add(day: &mut RouteDay<'_, Self>) {
        day.each_trip(|day, trip, passages| {
            for passage in passages.iter().filter(|_| !trip.plan.keeps_headway) {
                if let Some(seen) = passage.seen
                    && let Some(row) = day.row(passage.stop, passage.due)
                {
                    let delay_secs = seen - passage.due;
                    row.arrivals += 1;
                    row.early += i64::from(delay_secs < EARLIEST_SECS);
                    row.late += i64::from(delay_secs > LATEST_SECS);
                    row.delay_secs += delay_secs;
                }
            }
        });
    }

    fn cells(&self) -> Vec<Value> {
        let Self { arrivals, early, late, delay_secs } = *self;
        let [early, on_time, late] =
            [early, arrivals - early - late, late].map(|it| percent(it, arrivals));
        vec![arrivals.into(), early, on_time, late, mean(delay_secs, arrivals)]
    }
}
