//! One dated trip's entity.

use timepoint_engine::{LiveCall, LiveTrip, Snapshot, Stage};
use timepoint_timetable::{DAY_SECS, Schedule, Stop, Timetable, UnixTime};

use super::proto::trip_update::stop_time_update::{ScheduleRelationship, StopTimeProperties};
use super::proto::trip_update::{StopTimeEvent, StopTimeUpdate, TripProperties};
use super::proto::{FeedEntity, OvapiStopTimeUpdate, TripUpdate, trip_descriptor};
use super::{descriptors, vehicle_position};

/// Past its scheduled end, a consumer might take a trip with no update for one that is running late.
const CHANGE_LINGER_SECS: i64 = 30 * 60;
/// Planners want a week's notice. But a closed stop alters every trip, so those come only as they draw near.
const NAMED_AHEAD_SECS: i64 = 7 * DAY_SECS;
const OTHERS_AHEAD_SECS: i64 = 3 * 3600;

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
        let stop_id = descriptors::stop_id(&calls[call], timetable);
        let mut update = StopTimeUpdate { stop_id, ..update(&schedule, call, live) };
        add_platform(
            &mut update,
            &timetable.stops[calls[call].stop],
            snapshot.live_platform(trip.dated, call),
            timetable,
        );
        updates.push(update);
    }
    if updates.is_empty() {
        return None;
    }
    let update = TripUpdate {
        // The vehicle of a finished trip is by now on another.
        vehicle: trip
            .vehicle()
            .filter(|_| trip.stage != Stage::Finished)
            .map(|id| descriptors::vehicle(id, snapshot)),
        timestamp: Some(trip.timestamp.0 as u64),
        delay: trip.delay_secs.map(|delay| delay as i32),
        stop_time_update: without_repeats(updates),
        ..about(&schedule, timetable)
    };
    Some(FeedEntity {
        id: entity_id(&schedule),
        trip_update: Some(update),
        ..FeedEntity::default()
    })
}

/// The trip's update with the position of the vehicle that is on it.
pub fn combined_entity(trip: &LiveTrip, snapshot: &Snapshot) -> Option<FeedEntity> {
    let vehicle = trip.vehicle().and_then(|id| snapshot.vehicle(id, trip.timestamp));
    let vehicle = vehicle.filter(|vehicle| vehicle.run.is_some_and(|run| run.trip == trip.dated));
    let position = vehicle.and_then(|vehicle| vehicle_position::entity(vehicle, snapshot)?.vehicle);
    Some(FeedEntity { vehicle: position, ..entity(trip, snapshot)? })
}

/// Trips that are not yet over and have no prediction, but are changed.
pub fn changed(snapshot: &Snapshot, now: UnixTime) -> Vec<FeedEntity> {
    let (timetable, changes, since) =
        (&*snapshot.timetable, &snapshot.changes, now - CHANGE_LINGER_SECS);
    let mut trips = changes.named_trips(timetable, &(since..=now + NAMED_AHEAD_SECS));
    trips.extend(changes.other_trips(timetable, &(since..=now + OTHERS_AHEAD_SECS)));
    trips.retain(|schedule| {
        !schedule.trip.is_retired
            && snapshot.trip(schedule.dated).is_none_or(|trip| now > trip.live_until)
    });
    trips.sort_by_key(|schedule| schedule.dated);
    trips.dedup_by_key(|schedule| schedule.dated);
    let entities = trips.iter().filter_map(|schedule| {
        let mut update = TripUpdate { timestamp: Some(now.0 as u64), ..about(schedule, timetable) };
        if snapshot.is_cancelled(schedule.dated) {
            // A copy that is cancelled is simply not made.
            (!schedule.is_copy()).then_some(())?;
            update.trip.set_schedule_relationship(trip_descriptor::ScheduleRelationship::Canceled);
        } else {
            update.stop_time_update = changed_calls(schedule, snapshot);
            update.stop_time_update.first()?;
        }
        Some(FeedEntity {
            id: entity_id(schedule),
            trip_update: Some(update),
            ..FeedEntity::default()
        })
    });
    entities.collect()
}

/// A copy's update names the original, and gives the copy's own id and start beside it.
fn about(schedule: &Schedule<'_>, timetable: &Timetable) -> TripUpdate {
    let mut trip = descriptors::trip(schedule, timetable);
    let trip_properties = schedule.is_copy().then(|| TripProperties {
        trip_id: trip.trip_id.replace((*schedule.trip.id).into()),
        start_date: trip.start_date.take(),
        start_time: trip.start_time.take(),
    });
    TripUpdate { trip, trip_properties, ..TripUpdate::default() }
}

fn changed_calls(schedule: &Schedule<'_>, snapshot: &Snapshot) -> Vec<StopTimeUpdate> {
    let (timetable, changes) = (&*snapshot.timetable, snapshot.changes_to(schedule.dated));
    let updates = schedule.pattern.calls.iter().enumerate().filter_map(|(place, call)| {
        let (is_skipped, platform) = (changes.skips(place), changes.platform(place));
        let relationship =
            if is_skipped { ScheduleRelationship::Skipped } else { ScheduleRelationship::NoData };
        // An update needs one call at least, even to say only that a copy will run.
        (is_skipped || platform.is_some() || place == 0 && schedule.is_copy()).then_some(())?;
        let mut update = StopTimeUpdate {
            stop_sequence: Some(call.stop_sequence),
            stop_id: descriptors::stop_id(call, timetable),
            schedule_relationship: Some(relationship.into()),
            ..StopTimeUpdate::default()
        };
        add_platform(&mut update, &timetable.stops[call.stop], platform, timetable);
        Some(update)
    });
    without_repeats(updates.collect())
}

/// Consumers take two updates in a row for one stop as a mistake, so the second has only its sequence.
fn without_repeats(mut updates: Vec<StopTimeUpdate>) -> Vec<StopTimeUpdate> {
    for later in (1..updates.len()).rev() {
        if updates[later].stop_id == updates[later - 1].stop_id {
            updates[later].stop_id = None;
        }
    }
    updates
}

fn entity_id(schedule: &Schedule<'_>) -> String {
    format!("{}_{}_{}", schedule.trip.id, schedule.dated.date, schedule.dated.start)
}

/// A call that has been moved names the station's stop for its new platform, if there is one.
fn add_platform(
    update: &mut StopTimeUpdate,
    stop: &Stop,
    moved_to: Option<&str>,
    timetable: &Timetable,
) {
    let (scheduled, actual) =
        (stop.platform_code.as_deref(), moved_to.or(stop.platform_code.as_deref()));
    update.ovapi = actual.map(|actual| {
        Box::new(OvapiStopTimeUpdate {
            scheduled_track: scheduled.map(String::from),
            actual_track: Some(actual.into()),
        })
    });
    let siblings = stop
        .parent
        .filter(|_| actual != scheduled)
        .into_iter()
        .flat_map(|station| &timetable.stops[station].children);
    let mut siblings = siblings.map(|&stop| &timetable.stops[stop]);
    if let Some(assigned) =
        siblings.find(|it| it.location_type == 0 && it.platform_code.as_deref() == actual)
    {
        update.stop_id = Some((*assigned.id).into());
        update.stop_time_properties =
            Some(Box::new(StopTimeProperties { assigned_stop_id: update.stop_id.clone() }));
    }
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
        stop_time_properties: None,
        ovapi: None,
    }
}
