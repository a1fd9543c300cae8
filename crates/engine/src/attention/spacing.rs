//! Vehicles that follow one another too closely, or too far apart.

use timepoint_timetable::{Schedule, UnixTime};

use super::{Concern, Trouble};
use crate::{LiveTrip, Snapshot, Stage};

/// Riders turn up without a timetable for service this frequent, so its spacing matters to them.
const FREQUENT_SECS: i64 = 15 * 60;
/// Shares of the planned headway, in percent.
pub const BUNCHED_UNDER: i64 = 25;
pub const GAPPED_FROM: i64 = 200;
/// However short the headway, a gap has to be this much longer to be worth a dispatcher's time.
const NOTICEABLE_SECS: i64 = 5 * 60;

/// Each trip is compared with the one ahead on its pattern, at its own next stop.
pub fn concerns(snapshot: &Snapshot, now: UnixTime) -> Vec<Concern> {
    let timetable = &*snapshot.timetable;
    let mut concerns = Vec::new();
    for pattern in timetable.patterns.indices() {
        let mut trips: Vec<_> =
            snapshot.trips_of(pattern, now).filter(|it| it.stage == Stage::UnderWay).collect();
        trips.sort_by_key(|it| {
            (std::cmp::Reverse(it.next_call), it.call(it.next_call).map(|call| call.arrival))
        });
        concerns.extend(trips.array_windows().filter_map(|[ahead, behind]| {
            let planned_secs =
                planned_secs(&timetable.schedule(ahead.dated), &timetable.schedule(behind.dated))?;
            let (trouble, secs) = judge(ahead, behind, planned_secs)?;
            Some(Concern::new(
                trouble,
                behind.dated,
                &[&behind.vehicle_id, &ahead.vehicle_id],
                Some(secs),
            ))
        }));
    }
    concerns
}

fn planned_secs(ahead: &Schedule<'_>, behind: &Schedule<'_>) -> Option<i64> {
    let window = behind
        .trip
        .frequencies
        .iter()
        .rfind(|it| !it.exact_times && it.start <= behind.dated.start);
    let secs = window
        .map_or((behind.departure(0) - ahead.departure(0)).abs(), |it| it.headway_secs.into());
    (secs > 0).then_some(secs)
}

fn judge(ahead: &LiveTrip, behind: &LiveTrip, planned_secs: i64) -> Option<(Trouble, i64)> {
    let secs =
        (behind.call(behind.next_call)?.arrival - ahead.call(behind.next_call)?.arrival).abs();
    // One that has caught up with a trip long before it is bunched all the same.
    let share = 100 * secs / planned_secs.min(FREQUENT_SECS);
    let is_gap = share >= GAPPED_FROM
        && planned_secs <= FREQUENT_SECS
        && secs - planned_secs >= NOTICEABLE_SECS;
    match share {
        ..BUNCHED_UNDER => Some((Trouble::Bunched, secs)),
        _ => is_gap.then_some((Trouble::Gapped, secs)),
    }
}
