//! Trips by the numbers that crews know: a route's run, or a trip's own.

use crate::{DutyIdx, Route, Schedule, ServiceDate, Timetable, TripIdx, UnixTime};

impl Timetable {
    /// The trips of a route's run on a day. Without a runs file, the run is a block such as `177/4`.
    pub fn run_trips(&self, route_id: &str, run_number: u32, date: ServiceDate) -> Vec<TripIdx> {
        let id = |separator| format!("{route_id}{separator}{run_number}");
        let of_duty = |duty: DutyIdx| self.duty_trips(&self.duties[duty].trips, date).collect();
        let of_block = || {
            ['/', '-', '_']
                .into_iter()
                .find_map(|separator| Some(self.blocks[self.blocks.find(&id(separator))?].clone()))
        };
        let trips: Vec<_> =
            self.duties.find(&id('/')).map(of_duty).or_else(of_block).unwrap_or_default();
        trips.into_iter().filter(|&trip| self.runs_on(trip, date)).collect()
    }

    /// The trips with a number on a day: one, or each part of a train. A line is a licence number,
    /// a route's id or its name; only a train is known without one.
    pub fn numbered_trips(
        &self,
        line: Option<&str>,
        number: u32,
        date: ServiceDate,
    ) -> Vec<TripIdx> {
        let licence = line.and_then(|line| line.parse::<u32>().ok());
        let is_meant = |&index: &TripIdx| {
            let (trip, route) = (&self.trips[index], self.route_of(&self.trips[index]));
            let is_licensed = licence.is_some_and(|it| {
                trip.licence.map_or(route.licences.contains(&it), |own| own == it)
            });
            let is_of_line = line.map_or(route.route_type == Route::RAIL, |line| {
                is_licensed || line == &*route.id || line == &*route.name
            });
            is_of_line && self.runs_on(index, date)
        };
        self.numbered.get(&number).into_iter().flatten().copied().filter(is_meant).collect()
    }

    /// Of the days around `now`, the trips of the one whose trips lie nearest to it, in order.
    pub fn nearest_day(
        &self,
        now: UnixTime,
        within_secs: i64,
        trips_on: impl Fn(ServiceDate) -> Vec<TripIdx>,
    ) -> Vec<Schedule<'_>> {
        let days = self.days_during(&(now - within_secs..=now + within_secs)).filter_map(
            |(date, origin)| {
                let dated = trips_on(date).into_iter().map(|trip| self.as_timetabled(trip, date));
                let mut schedules: Vec<_> =
                    dated.map(|dated| self.schedule_from(dated, origin)).collect();
                schedules.sort_by_key(|schedule| schedule.dated);
                Some((schedules.iter().map(|schedule| schedule.away_secs(now)).min()?, schedules))
            },
        );
        let near = days.filter(|&(away_secs, _)| away_secs <= within_secs);
        near.min_by_key(|&(away_secs, _)| away_secs)
            .map(|(_, schedules)| schedules)
            .unwrap_or_default()
    }
}
