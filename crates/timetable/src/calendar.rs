//! Which dates a service runs on.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::ServiceDate;

/// A weekly calendar, with single dates added and removed.
#[derive(Debug, Default)]
pub struct Service {
    pub weekly: Option<Weekly>,
    /// True adds the date; false removes it.
    pub(crate) exceptions: BTreeMap<ServiceDate, bool>,
}

#[derive(Debug)]
pub struct Weekly {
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

    /// The first and last date that it runs on.
    pub fn days(&self) -> Option<RangeInclusive<ServiceDate>> {
        let weekly = self.weekly.as_ref().filter(|week| week.from_monday.contains(&true));
        let ends = weekly.into_iter().flat_map(|week| {
            let mut days = week.dates.start().through(*week.dates.end());
            [days.find(|&date| self.runs_on(date)), days.rfind(|&date| self.runs_on(date))]
        });
        let added = self.exceptions.iter().filter_map(|(&date, &added)| added.then_some(date));
        let dates: Vec<_> = ends.flatten().chain(added).collect();
        Some(*dates.iter().min()?..=*dates.iter().max()?)
    }
}
