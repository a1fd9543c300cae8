//! What goes wrong in the demo, so that a dispatcher has something to do.

use timepoint_timetable::{DatedTrip, Schedule, Timetable, UnixTime};

use crate::busy_time::running_during;

/// Well past the ten minutes at which a dispatcher is told, since a driver makes some of it up.
const LATE_SECS: i64 = 13 * 60;
/// By then the bus of the trip before has been switched off, and its run has expired.
const MISSED_FOR_SECS: i64 = 5 * 60;
/// A smaller service cannot spare a trip.
const LEAST_TRIPS_TO_MISS_ONE: usize = 6;

/// By default there are none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Troubles {
    late: Option<DatedTrip>,
    missed: Option<DatedTrip>,
}

impl Troubles {
    /// One trip runs very late, and one of another route has no vehicle. Both show at `now`, and
    /// for as long after it as the timetable allows.
    pub fn at(now: UnixTime, timetable: &Timetable) -> Self {
        let running = running_during(timetable, now, now);
        let due_out = |secs_ago: i64| {
            let timed = running.iter().filter(|it| !it.trip.keeps_headway());
            timed.filter(move |it| it.departure(0) < now - secs_ago)
        };
        let end = |it: &&Schedule<'_>| (it.end(), it.dated);
        let late = due_out(LATE_SECS).max_by_key(end);
        let missed = due_out(MISSED_FOR_SECS)
            .filter(|it| late.is_none_or(|late| late.pattern.route != it.pattern.route))
            .max_by_key(end)
            .filter(|_| running.len() >= LEAST_TRIPS_TO_MISS_ONE);
        Self { late: late.map(|it| it.dated), missed: missed.map(|it| it.dated) }
    }

    pub(crate) fn is_missed(&self, trip: DatedTrip) -> bool {
        self.missed == Some(trip)
    }

    /// The soonest that a trip's bus can leave.
    pub(crate) fn ready(&self, schedule: &Schedule<'_>) -> UnixTime {
        schedule.departure(0) + if self.late == Some(schedule.dated) { LATE_SECS } else { 0 }
    }
}
