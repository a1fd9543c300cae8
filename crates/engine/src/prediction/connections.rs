//! A trip with a guaranteed connection leaves no sooner than its feeder arrives, unless the feeder
//! is later than it may wait.

use std::sync::Arc;

use timepoint_timetable::DatedTrip;

use super::carried::{carry_delay, make_times_rise, predicted};
use crate::{LiveTrip, Snapshot, Stage};

/// The trip's prediction with its waits. A trip that has none of its own gets one if it must wait.
pub fn with_waits(
    dated: DatedTrip,
    mut own: Option<Arc<LiveTrip>>,
    snapshot: &Snapshot,
) -> Option<Arc<LiveTrip>> {
    let timetable = &*snapshot.timetable;
    let mut feeders: Vec<_> = timetable
        .feeders(dated)
        .filter_map(|(it, feeder)| Some((it, snapshot.trip(feeder)?)))
        .collect();
    feeders.sort_by_key(|(connection, _)| connection.waiter_call);
    for (connection, feeder) in feeders {
        let (schedule, call) = (timetable.schedule(dated), connection.waiter_call);
        let (arrival, departure) = match &own {
            None => (schedule.arrival(call), schedule.departure(call)),
            Some(trip) => match trip.call(call).filter(|_| call >= trip.next_call) {
                Some(live) => (live.arrival, live.departure),
                None => continue,
            },
        };
        let comes = feeder
            .call(connection.feeder_call)
            .filter(|call| !call.skipped)
            .map(|call| call.arrival);
        let Some(until) =
            comes.filter(|&time| time > departure && connection.waits_until(time, &schedule))
        else {
            continue;
        };
        let mut trip = own.as_deref().cloned().unwrap_or_else(|| held(dated, call, feeder));
        trip.calls.truncate(call - trip.first_call);
        trip.calls.push(predicted(arrival, until, trip.timestamp));
        carry_delay(
            &schedule,
            call + 1,
            until - schedule.departure(call),
            trip.timestamp,
            &mut trip.calls,
        );
        make_times_rise(&mut trip.calls);
        own = Some(Arc::new(trip));
    }
    own
}

fn held(dated: DatedTrip, call: usize, feeder: &LiveTrip) -> LiveTrip {
    LiveTrip {
        dated,
        vehicle_id: feeder.vehicle_id.clone(),
        stage: Stage::Held,
        timestamp: feeder.timestamp,
        live_until: feeder.live_until,
        delay_secs: None,
        next_call: call,
        is_at_stop: false,
        first_call: call,
        calls: Vec::new(),
    }
}
