//! One dated trip's entity.

use timepoint_engine::{LiveCall, LiveTrip, Snapshot, Stage};
use timepoint_timetable::{Schedule, UnixTime};

use super::descriptors;
use super::proto::trip_update::stop_time_update::ScheduleRelationship;
use super::proto::trip_update::{StopTimeEvent, StopTimeUpdate};
use super::proto::{FeedEntity, TripUpdate};

/// `None` where there is no call to speak of, since an update must have one.
pub fn entity(trip: &LiveTrip, snapshot: &Snapshot) -> Option<FeedEntity> {
    let timetable = &*snapshot.timetable;
    let schedule =
        Some(timetable.schedule(trip.dated)).filter(|schedule| !schedule.trip.is_retired)?;
    let calls = &schedule.pattern.calls;
    let mut updates = Vec::with_capacity(trip.calls.len());
    for (call, live) in
        trip.numbered_calls().skip_while(|&(call, _)| is_over(trip, &schedule, call))
    {
        // Some timetables list a stop twice in a row, which consumers take for a repeated update.
        let is_repeat = !updates.is_empty() && calls[call - 1].stop == calls[call].stop;
        let stop_id = descriptors::stop_id(&calls[call], timetable).filter(|_| !is_repeat);
        updates.push(StopTimeUpdate { stop_id, ..update(&schedule, call, live) });
    }
    if updates.is_empty() {
        return None;
    }
    let update = TripUpdate {
        trip: descriptors::trip(&schedule, timetable),
        // The vehicle of a finished trip is by now on another.
        vehicle: (trip.stage != Stage::Finished)
            .then(|| descriptors::vehicle(&trip.vehicle_id, snapshot)),
        timestamp: Some(trip.timestamp.0 as u64),
        delay: trip.delay_secs.map(|delay| delay as i32),
        stop_time_update: updates,
    };
    let id = format!("{}_{}_{}", schedule.trip.id, trip.dated.date, trip.dated.start);
    Some(FeedEntity { id, trip_update: Some(update), ..FeedEntity::default() })
}

/// A call passed early stays until its scheduled time, or consumers would fall back on that time.
fn is_over(trip: &LiveTrip, schedule: &Schedule<'_>, call: usize) -> bool {
    call < trip.next_call
        && (schedule.departure(call) < trip.timestamp || schedule.trip.keeps_headway())
}

fn update(schedule: &Schedule<'_>, call: usize, live: &LiveCall) -> StopTimeUpdate {
    let keeps_headway = schedule.trip.keeps_headway();
    // A delay needs a time in the timetable to count from.
    let is_timed = !keeps_headway && !schedule.times[call].interpolated;
    let event = |time: UnixTime, scheduled: UnixTime| {
        (!live.skipped).then(|| StopTimeEvent {
            time: Some(time.0),
            delay: is_timed.then_some((time - scheduled) as i32),
            uncertainty: Some(live.uncertainty_secs as i32),
        })
    };
    let relationship = match (keeps_headway, live.skipped) {
        (_, true) => ScheduleRelationship::Skipped,
        (true, false) => ScheduleRelationship::Unscheduled,
        (false, false) => ScheduleRelationship::Scheduled,
    };
    StopTimeUpdate {
        stop_sequence: Some(schedule.pattern.calls[call].stop_sequence),
        stop_id: None,
        arrival: event(live.arrival, schedule.arrival(call)),
        departure: event(live.departure, schedule.departure(call)),
        schedule_relationship: Some(relationship.into()),
    }
}
