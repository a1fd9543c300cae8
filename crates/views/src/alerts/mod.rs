//! Messages to riders, and which of them a stop shows.

mod alert;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use alert::{Alert, AlertKind, DailyWindow, DisplayType, Period, Severity, Text};
use foldhash::HashMap;
use timepoint_timetable::{StopIdx, Timetable, UnixTime};

/// The alerts that riders may see.
#[derive(Debug, Default)]
pub struct Alerts {
    /// The most severe first, then the newest.
    all: Vec<Alert>,
    by_stop: HashMap<String, Vec<usize>>,
}

/// An alert, with those of some stops that show it.
pub struct Shown<'a> {
    pub alert: &'a Alert,
    pub stops: Vec<StopIdx>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Now,
    /// What will be shown later, too.
    Onward,
}

impl Alerts {
    pub fn new(mut all: Vec<Alert>) -> Self {
        all.retain(|alert| alert.deleted_at.is_none() && alert.kind != AlertKind::Internal);
        all.sort_by_key(|alert| Reverse((alert.severity_level, alert.created())));
        let mut by_stop = HashMap::<_, Vec<_>>::default();
        for (place, alert) in all.iter().enumerate() {
            for stop in &alert.stops {
                by_stop.entry(stop.clone()).or_default().push(place);
            }
        }
        Self { all, by_stop }
    }

    /// Those that stand by themselves, and are not a display's text for another.
    pub fn events(&self) -> impl Iterator<Item = &Alert> {
        self.all.iter().filter(|alert| alert.event_id.is_none())
    }

    /// The event that a display's text is about, which may be itself.
    pub fn event_of<'a>(&'a self, alert: &'a Alert) -> Option<&'a Alert> {
        alert.event_id.as_ref().map_or(Some(alert), |id| {
            let named = self.events().filter(|event| event.source_id == *id);
            named.min_by_key(|event| event.source.is_some() != alert.source.is_some())
        })
    }

    /// Every stop that some alert names.
    pub fn stops(&self, timetable: &Timetable) -> Vec<StopIdx> {
        let mut ids: Vec<_> = self.by_stop.keys().collect();
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| timetable.stops.find(id)).collect()
    }

    /// A stop shows only its most severe alerts. An alert for a station is for its platforms.
    pub fn shown(
        &self,
        stops: &[StopIdx],
        time: UnixTime,
        reach: Reach,
        is_meant: impl Fn(&Alert) -> bool,
        timetable: &Timetable,
    ) -> Vec<Shown<'_>> {
        let mut shown = BTreeMap::<usize, Vec<StopIdx>>::new();
        for &stop in stops.iter().filter(|_| !self.by_stop.is_empty()) {
            let family = [Some(stop), timetable.stops[stop].parent].into_iter().flatten();
            let named =
                family.filter_map(|stop| self.by_stop.get(&*timetable.stops[stop].id)).flatten();
            let is_due = |alert: &Alert| match reach {
                Reach::Now => alert.is_active(time, &timetable.zone),
                Reach::Onward => alert.periods_from(time).next().is_some(),
            };
            let due: Vec<usize> = named
                .copied()
                .filter(|&place| is_meant(&self.all[place]) && is_due(&self.all[place]))
                .collect();
            let hides = |rival: &Alert, alert: &Alert| {
                rival.severity_level > alert.severity_level
                    && (reach == Reach::Now || outlasts(rival, alert, time))
            };
            for &place in due.iter().filter(|&&place| {
                !due.iter().any(|&rival| hides(&self.all[rival], &self.all[place]))
            }) {
                let at = shown.entry(place).or_default();
                at.extend((!at.contains(&stop)).then_some(stop));
            }
        }
        shown.into_iter().map(|(place, stops)| Shown { alert: &self.all[place], stops }).collect()
    }
}

/// Whether `rival` is active for all the time that `alert` has left.
fn outlasts(rival: &Alert, alert: &Alert, time: UnixTime) -> bool {
    let rest =
        |period: Period| Period { start: Some(period.from().max(time).timestamp()), ..period };
    (rival.daily_window.is_none() || rival.daily_window == alert.daily_window)
        && alert
            .periods_from(time)
            .all(|own| rival.periods_from(time).any(|period| period.covers(rest(own))))
}
