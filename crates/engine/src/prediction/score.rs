//! How good the published predictions were, beside the timetable and the carried delay.

use std::ops::{AddAssign, RangeInclusive};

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
        self.published.errors.count
    }

    /// Of the calls that vehicles have passed, those that had a live prediction until then.
    pub fn coverage_pct(&self) -> Option<f64> {
        percent(self.predicted_calls, self.calls)
    }

    pub fn within_uncertainty_pct(&self) -> Option<f64> {
        percent(self.within_uncertainty, self.predictions())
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
        let Question { call, published, carried, .. } = *question;
        for (accuracy, predicted) in [
            (&mut self.published, published.arrival),
            (&mut self.carried, carried),
            (&mut self.timetable, schedule.arrival(call)),
        ] {
            accuracy.count(question, predicted, arrival);
        }
        let is_within = (arrival - published.arrival).abs() <= published.uncertainty_secs.into();
        self.within_uncertainty += u64::from(is_scored(question) && is_within);
    }
}

/// What can be added up of the predictions for one call, or of many such.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub published: Errors,
    pub timetable: Errors,
}

impl Tally {
    pub(super) fn count_answer(
        &mut self,
        question: &Question,
        schedule: &Schedule<'_>,
        arrival: UnixTime,
    ) {
        self.published.count(question, question.published.arrival, arrival);
        self.timetable.count(question, schedule.arrival(question.call), arrival);
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.published.add(&other.published);
        self.timetable.add(&other.timetable);
    }
}

/// One method's errors. Each is the real arrival less the predicted one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Errors {
    pub count: u64,
    pub total_secs: u64,
    /// For each bucket of the benchmark: the errors that it allows, and all.
    pub buckets: [(u64, u64); 4],
}

impl Errors {
    pub fn mean_secs(&self) -> Option<f64> {
        (self.count > 0).then(|| self.total_secs as f64 / self.count as f64)
    }

    /// The mean over the buckets, once each has something in it.
    pub fn benchmark_pct(&self) -> Option<f64> {
        let buckets = self.buckets.iter().map(|&(allowed, all)| percent(allowed, all));
        Some(buckets.sum::<Option<f64>>()? / BENCHMARK.len() as f64)
    }

    fn count(&mut self, question: &Question, predicted: UnixTime, arrival: UnixTime) {
        let (error_secs, away_secs) = (arrival - predicted, arrival - question.asked);
        if let Some(bucket) = BENCHMARK.iter().position(|(under, _)| away_secs < *under) {
            self.buckets[bucket].0 += u64::from(BENCHMARK[bucket].1.contains(&error_secs));
            self.buckets[bucket].1 += 1;
        }
        if is_scored(question) {
            self.count += 1;
            self.total_secs += error_secs.unsigned_abs();
        }
    }

    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.total_secs += other.total_secs;
        for (own, (allowed, all)) in self.buckets.iter_mut().zip(other.buckets) {
            *own = (own.0 + allowed, own.1 + all);
        }
    }
}

/// The same, with their spread.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Accuracy {
    errors: Errors,
    /// How many errors there were of each whole second.
    spread: Vec<u64>,
}

impl Accuracy {
    pub fn mean_error_secs(&self) -> Option<f64> {
        self.errors.mean_secs()
    }

    pub fn median_error_secs(&self) -> Option<f64> {
        let mut seen = 0;
        let place = self.spread.iter().position(|count| {
            seen += count;
            2 * seen >= self.errors.count
        });
        place.map(|place| (place as i64 - MEDIAN_LIMIT_SECS) as f64)
    }

    pub fn benchmark_pct(&self) -> Option<f64> {
        self.errors.benchmark_pct()
    }

    fn count(&mut self, question: &Question, predicted: UnixTime, arrival: UnixTime) {
        self.errors.count(question, predicted, arrival);
        if is_scored(question) {
            self.spread.resize(2 * MEDIAN_LIMIT_SECS as usize + 1, 0);
            let place = (arrival - predicted).clamp(-MEDIAN_LIMIT_SECS, MEDIAN_LIMIT_SECS)
                + MEDIAN_LIMIT_SECS;
            self.spread[place as usize] += 1;
        }
    }
}

fn is_scored(question: &Question) -> bool {
    question.carried - question.asked <= SCORED_SECS
}

fn percent(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
