//! Finds a time at which a timetable has something to show.

use timepoint_timetable::{Schedule, ServiceDate, Timetable, UnixTime};

/// How far from the nearest end of the calendar to look for a day of full service.
const SEARCH_DAYS: i32 = 366;

/// `now`, if a fair share of the fleet is out then. Otherwise the peak of the nearest full day.
pub fn busy_time(timetable: &Timetable, now: UnixTime) -> UnixTime {
    let Some(date) = full_day(timetable, ServiceDate::at(now, &timetable.zone)) else { return now };
    let running = |time: UnixTime| running_during(timetable, time, time + 300).len();
    let half_hours = (0..48).map(|half_hour| date.origin(&timetable.zone) + 1800 * half_hour);
    let (most, peak) = half_hours
        .rev()
        .map(|time| (running(time), time))
        .max_by_key(|&(count, _)| count)
        .unwrap_or((0, now));
    if running(now) * 4 >= most { now } else { peak }
}

fn full_day(timetable: &Timetable, today: ServiceDate) -> Option<ServiceDate> {
    let (first, last) = timetable.service_days()?.into_inner();
    let nearest = today.clamp(first, last);
    let mut trips_by_service = vec![0; timetable.services.len()];
    for trip in timetable.trips.iter() {
        trips_by_service[trip.service.index()] += 1;
    }
    let trips_on = |date| -> usize {
        let services = timetable.services.iter().zip(&trips_by_service);
        services.filter_map(|(service, trips)| service.runs_on(date).then_some(trips)).sum()
    };
    let dates = nearest.plus_days(-SEARCH_DAYS).through(nearest.plus_days(SEARCH_DAYS));
    let days: Vec<_> = dates.map(|date| (date, trips_on(date))).collect();
    let most = days.iter().map(|&(_, trips)| trips).max()?;
    let full = days.into_iter().filter(|&(_, trips)| trips * 5 >= most * 4).map(|(date, _)| date);
    full.min_by_key(|date| date.days_since(today).abs())
}

/// The trips that are due to be under way at some time from `from` to `to`.
pub(crate) fn running_during(
    timetable: &Timetable,
    from: UnixTime,
    to: UnixTime,
) -> Vec<Schedule<'_>> {
    let mut running = Vec::new();
    for day in timetable.days_during(&(from..=to)) {
        for pattern in &timetable.patterns {
            let longest_secs = i64::from(pattern.reach_secs[pattern.calls.len() - 1].1);
            let started = timetable.starting(pattern, day, from - longest_secs..=to);
            running.extend(started.filter(|trip| trip.end() > from && trip.departure(0) <= to));
        }
    }
    running
}
