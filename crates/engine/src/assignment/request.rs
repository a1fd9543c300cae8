//! A driver's request for a run: whether it agrees with the timetable, and which day's trip it means.

use std::sync::Arc;

use timepoint_timetable::{
    DatedTrip, Schedule, ServiceDate, ServiceTime, Timetable, TripIdx, UnixTime,
};

use super::dated_trip::{NEAR_SECS, free_lap};
use crate::fleet::Context;
use crate::lifecycle::Run;

#[derive(Clone, Debug)]
pub struct RunRequest {
    pub vehicle_id: Arc<str>,
    pub operator_id: Arc<str>,
    pub route_id: String,
    pub trip_id: String,
    /// Each is checked where both the request and the trip have it.
    pub direction: Option<u8>,
    pub shape_id: Option<String>,
    /// Found from the time of the request where absent.
    pub start_date: Option<ServiceDate>,
    pub start_time: Option<ServiceTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestRefusal {
    #[error("The route is not in the timetable")]
    UnknownRoute,
    #[error("The trip is not in the timetable")]
    UnknownTrip,
    #[error("The trip belongs to another route")]
    WrongRoute,
    #[error("The trip runs in the other direction")]
    WrongDirection,
    #[error("The trip has another shape")]
    WrongShape,
    #[error("The trip does not start at that time")]
    WrongStart,
    #[error("The trip does not run today")]
    NotRunning,
    #[error("The trip already has a run")]
    TripTaken,
    #[error("The vehicle already has a run")]
    VehicleTaken,
    #[error("A dispatcher has taken the vehicle off this trip")]
    VehicleReleased,
    #[error("The operator already has a run")]
    OperatorTaken,
    #[error("There are too many vehicles")]
    FleetFull,
}

impl RunRequest {
    pub(crate) fn is_met_by(&self, run: &Run, timetable: &Timetable, now: UnixTime) -> bool {
        run.operator_id.as_ref() == Some(&self.operator_id)
            && self.trip(timetable, now) == Ok(run.trip.trip)
            && self.start_date.is_none_or(|date| date == run.trip.date)
            && self.start_time.is_none_or(|start| start == run.trip.start)
    }

    /// Any trip of today's may be asked for, and another day's if it is about to run or just has.
    pub(crate) fn dated_trip(
        &self,
        timetable: &Timetable,
        context: &Context,
        now: UnixTime,
    ) -> Result<DatedTrip, RequestRefusal> {
        let trip = self.trip(timetable, now)?;
        if timetable.trips.find(&self.trip_id).is_none()
            && timetable.copy_named(&self.trip_id).is_some()
        {
            return context
                .snapshot
                .changes
                .added_named(&self.trip_id, now, timetable)
                .ok_or(RequestRefusal::UnknownTrip);
        }
        let (row, today) = (&timetable.trips[trip], ServiceDate::at(now, &timetable.zone));
        let starts: Vec<_> = match self.start_time {
            Some(start) if row.may_start_at(start) => vec![start],
            Some(_) => return Err(RequestRefusal::WrongStart),
            None => row.starts().collect(),
        };
        let days =
            timetable.days_during(&(now - NEAR_SECS..=now + NEAR_SECS)).map(|(date, _)| date);
        let days = days.filter(|&date| {
            timetable.runs_on(trip, date) && self.start_date.is_none_or(|named| named == date)
        });
        let dated =
            days.flat_map(|date| starts.iter().map(move |&start| DatedTrip { date, start, trip }));
        let near = |schedule: &Schedule<'_>| {
            schedule.dated.date == today || schedule.away_secs(now) <= NEAR_SECS
        };
        let schedules = dated.map(|dated| timetable.schedule(dated)).filter(near);
        let nearest = schedules.min_by_key(|schedule| (schedule.departure(0) - now).abs());
        let nearest = nearest.ok_or(RequestRefusal::NotRunning)?;
        if !row.keeps_headway() || self.start_time.is_some() {
            return Ok(nearest.dated);
        }
        let start = ServiceTime(nearest.dated.start.0 + (now - nearest.departure(0)) as i32);
        Ok(free_lap(DatedTrip { start, ..nearest.dated }, |lap| context.is_taken(lap)))
    }

    fn trip(&self, timetable: &Timetable, now: UnixTime) -> Result<TripIdx, RequestRefusal> {
        fn differ<T: PartialEq>(asked: Option<T>, planned: Option<T>) -> bool {
            asked.zip(planned).is_some_and(|(asked, planned)| asked != planned)
        }
        let route = timetable.routes.find(&self.route_id).ok_or(RequestRefusal::UnknownRoute)?;
        let trip = timetable
            .trip_named(&self.trip_id, now, NEAR_SECS)
            .or_else(|| Some(timetable.copy_named(&self.trip_id)?.0))
            .ok_or(RequestRefusal::UnknownTrip)?;
        let row = &timetable.trips[trip];
        if timetable.patterns[row.pattern].route != route {
            Err(RequestRefusal::WrongRoute)
        } else if differ(self.direction, row.direction) {
            Err(RequestRefusal::WrongDirection)
        } else if differ(self.shape_id.as_deref(), row.shape_id.as_deref()) {
            Err(RequestRefusal::WrongShape)
        } else {
            Ok(trip)
        }
    }
}
