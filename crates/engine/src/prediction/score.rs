//! How good the published predictions were, beside the timetable and the carried delay.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use timepoint_timetable::{Schedule, ServiceDate, UnixTime};

use super::questions::Question;

/// Errors are taken over calls up to this far ahead by the carried delay. Choosing them by the real
/// arrival would reward guessing short.
const SCORED_SECS: i64 = 30 * 60;
/// The ETA Accuracy Benchmark: arrivals under so many seconds away, and the errors that it allows.
const BENCHMARK: [(i64, RangeInclusive<i64>); 4] =
    [(180, -30..=90), (360, -60..=150), (600, -60..=210), (900, -90..=270)];
/// A median error beyond this is given as this.
const MEDIAN_LIMIT_SECS: i64 = 1200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scoreboard {
    pub total: Score,
    /// Of the trips of the latest service day.
    pub latest: Score,
    latest_day: i32,
}

impl Scoreboard {
    pub fn latest_day(&self) -> Option<ServiceDate> {
        (self.latest.calls > 0).then(|| ServiceDate::EPOCH.plus_days(self.latest_day))
    }

    pub(super) fn note(&mut self, date: ServiceDate, note: impl Fn(&mut Score)) {
        let day = date.days_since(ServiceDate::EPOCH);
        // The day before still has its night trips. Any earlier one is a clock that was set back.
        if !(0..=1).contains(&(self.latest_day - day)) {
            (self.latest, self.latest_day) = (Score::default(), day);
        }
        note(&mut self.total);
        if day == self.latest_day {
            note(&mut self.latest);
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Score {
    published: Accuracy,
    carried: Accuracy,
    timetable: Accuracy,
    within_uncertainty: u64,
    calls: u64,
    predicted_calls: u64,
}

impl Score {
    pub fn methods(&self) -> [(&'static str, &Accuracy); 3] {
        [
            ("timepoint", &self.published),
            ("carried_delay", &self.carried),
            ("timetable", &self.timetable),
        ]
    }

    /// How many predictions the errors are taken over.
    pub fn predictions(&self) -> u64 {
        self.published.count
    }

    /// Of the calls that vehicles have passed, those that had a live prediction until then.
    pub fn coverage_pct(&self) -> Option<f64> {
        percent(self.predicted_calls, self.calls)
    }

    pub fn within_uncertainty_pct(&self) -> Option<f64> {
        percent(self.within_uncertainty, self.published.count)
    }

    pub(super) fn count_calls(&mut self, calls: u64, predicted: u64) {
        self.calls += calls;
        self.predicted_calls += predicted;
    }

    pub(super) fn count_answer(
        &mut self,
        question: &Question,
        schedule: &Schedule<'_>,
        arrival: UnixTime,
    ) {
        let Question { call, asked, published, carried, .. } = *question;
        let is_scored = carried - asked <= SCORED_SECS;
        for (accuracy, predicted) in [
            (&mut self.published, published.arrival),
            (&mut self.carried, carried),
            (&mut self.timetable, schedule.arrival(call)),
        ] {
            accuracy.count(arrival - predicted, arrival - asked, is_scored);
        }
        let is_within = (arrival - published.arrival).abs() <= published.uncertainty_secs.into();
        self.within_uncertainty += u64::from(is_scored && is_within);
    }
}

/// One method's errors. Each is the real arrival less the predicted one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Accuracy {
    count: u64,
    total_secs: u64,
    /// How many errors there were of each whole second.
    spread: Vec<u64>,
    /// For each bucket of the benchmark: the errors that it allows, and all.
    buckets: [(u64, u64); 4],
}

impl Accuracy {
    pub fn mean_error_secs(&self) -> Option<f64> {
        (self.count > 0).then(|| self.total_secs as f64 / self.count as f64)
    }

    pub fn median_error_secs(&self) -> Option<f64> {
        let mut seen = 0;
        let place = self.spread.iter().position(|count| {
            seen += count;
            2 * seen >= self.count
        });
        place.map(|place| (place as i64 - MEDIAN_LIMIT_SECS) as f64)
    }

    /// The mean over the buckets, once each has something in it.
    pub fn benchmark_pct(&self) -> Option<f64> {
        let buckets = self.buckets.iter().map(|&(allowed, all)| percent(allowed, all));
        Some(buckets.sum::<Option<f64>>()? / BENCHMARK.len() as f64)
    }

    fn count(&mut self, error_secs: i64, away_secs: i64, is_scored: bool) {
        if let Some(bucket) = BENCHMARK.iter().position(|(under, _)| away_secs < *under) {
            self.buckets[bucket].0 += u64::from(BENCHMARK[bucket].1.contains(&error_secs));
            self.buckets[bucket].1 += 1;
        }
        if is_scored {
            self.count += 1;
            self.total_secs += error_secs.unsigned_abs();
            self.spread.resize(2 * MEDIAN_LIMIT_SECS as usize + 1, 0);
            let place = error_secs.clamp(-MEDIAN_LIMIT_SECS, MEDIAN_LIMIT_SECS) + MEDIAN_LIMIT_SECS;
            self.spread[place as usize] += 1;
        }
    }
}

fn percent(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
