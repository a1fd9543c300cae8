//! Remembers when the service days in use begin, since nearly everything asks, and a zone is slow to say.

use std::sync::atomic::{AtomicI64, Ordering};

use crate::{DAY_SECS, ServiceDate, Timetable, UnixTime};

/// The latest answer for each weekday.
#[derive(Debug)]
pub struct Origins([AtomicI64; 7]);

impl Default for Origins {
    fn default() -> Self {
        Self([UnixTime::NEVER.0; 7].map(AtomicI64::new))
    }
}

impl Timetable {
    /// The instant that a day's times count from.
    pub fn origin(&self, date: ServiceDate) -> UnixTime {
        let remembered = &self.origins.0[date.weekday()];
        let known = remembered.load(Ordering::Relaxed);
        // No zone is two days from UTC, and any other answer is for another week.
        let utc_midnight = i64::from(date.days_since(ServiceDate::EPOCH)) * DAY_SECS;
        if (known - utc_midnight).abs() < 2 * DAY_SECS {
            return UnixTime(known);
        }
        let origin = date.origin(&self.zone);
        remembered.store(origin.0, Ordering::Relaxed);
        origin
    }
}
