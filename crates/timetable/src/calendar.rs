//! Which dates a service runs on.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::ServiceDate;

/// A weekly calendar, with single dates added and removed.
#[derive(Debug, Default)]
pub struct Service {
    pub(crate) weekly: Option<Weekly>,
    /// True adds the date; false removes it.
    pub(crate) exceptions: BTreeMap<ServiceDate, bool>,
}

#[derive(Debug)]
pub(crate) struct Weekly {
    pub from_monday: [bool; 7],
    pub dates: RangeInclusive<ServiceDate>,
}

impl Service {
    pub fn runs_on(&self, date: ServiceDate) -> bool {
        self.exceptions.get(&date).copied().unwrap_or_else(|| {
            let weekly = self.weekly.as_ref();
            weekly
                .is_some_and(|week| week.dates.contains(&date) && week.from_monday[date.weekday()])
        })
    }

    /// Dates among which are the earliest and the latest that the service may run on.
    pub(crate) fn bounds(&self) -> impl Iterator<Item = ServiceDate> {
        let weekly = self.weekly.iter().flat_map(|week| [*week.dates.start(), *week.dates.end()]);
        weekly.chain(self.exceptions.iter().filter_map(|(&date, &added)| added.then_some(date)))
    }
}
