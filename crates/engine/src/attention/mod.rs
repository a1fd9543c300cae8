//! What a dispatcher should look at. It is read afresh from a snapshot, so it is never out of date.

mod bypasses;
mod spacing;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use bypasses::{Bypass, Bypasses};
pub use spacing::{BUNCHED_UNDER, GAPPED_FROM};
use timepoint_timetable::{DatedTrip, Schedule, UnixTime};

use crate::lifecycle::RunState;
use crate::{LiveVehicle, Snapshot, Whereabouts};

/// A slow tracker, or a driver signing on at the last moment, shows a trip's vehicle this late.
const NO_VEHICLE_SECS: i64 = 120;
/// Twice the usual bounds of punctuality, which are one minute early and five late.
const VERY_EARLY_SECS: i64 = 120;
const VERY_LATE_SECS: i64 = 600;

#[derive(Clone, Debug)]
pub struct Concern {
    pub trouble: Trouble,
    pub trip: DatedTrip,
    pub vehicle_ids: Vec<Arc<str>>,
    /// How overdue, early or late it is, or how far behind the vehicle ahead.
    pub secs: Option<i64>,
    /// What a detour would be made of.
    pub bypass: Option<Arc<Bypass>>,
}

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Detour,
    TwoVehicles,
    OffRoute,
    LostSignal,
    Early,
    Late,
    Gapped,
    Bunched,
    NoVehicle,
}

impl Concern {
    fn new(
        trouble: Trouble,
        trip: DatedTrip,
        vehicle_ids: &[&Arc<str>],
        secs: Option<i64>,
    ) -> Self {
        let vehicle_ids = vehicle_ids.iter().copied().cloned().collect();
        Self { trouble, trip, vehicle_ids, secs, bypass: None }
    }
}

pub fn concerns(snapshot: &Snapshot, now: UnixTime) -> Vec<Concern> {
    let mut claimants = BTreeMap::<_, Vec<_>>::new();
    let mut concerns = snapshot.bypasses.repeated(snapshot, now);
    for (run, vehicle) in snapshot.runs().filter(|(run, _)| !snapshot.is_cancelled(run.trip)) {
        claimants.entry(run.trip).or_default().push(&run.vehicle_id);
        let trouble = match vehicle {
            _ if run.state == RunState::NoSignal => Some((Trouble::LostSignal, None)),
            vehicle => vehicle.and_then(|vehicle| of_vehicle(vehicle, snapshot)),
        };
        concerns.extend(
            trouble
                .map(|(trouble, secs)| Concern::new(trouble, run.trip, &[&run.vehicle_id], secs)),
        );
    }
    let shared = claimants.iter().filter(|(_, ids)| ids.len() > 1);
    concerns.extend(shared.map(|(&trip, ids)| Concern::new(Trouble::TwoVehicles, trip, ids, None)));
    concerns.extend(spacing::concerns(snapshot, now));
    let unworked = due(snapshot, now).filter(|it| {
        !claimants.contains_key(&it.dated)
            && snapshot.trip(it.dated).is_none_or(|trip| trip.vehicle().is_none())
    });
    concerns.extend(unworked.map(|it| {
        Concern::new(
            Trouble::NoVehicle,
            it.dated,
            &[],
            Some(now - it.departure(snapshot.changes_to(it.dated).ends()[0])),
        )
    }));
    // A trip that has only just missed its start can still be saved. Of the others, the worst is first.
    concerns.sort_by_key(|it| match it.trouble {
        Trouble::NoVehicle | Trouble::Bunched => (it.trouble, it.secs, it.trip),
        _ => (it.trouble, it.secs.map(|secs| -secs), it.trip),
    });
    concerns
}

fn of_vehicle(vehicle: &LiveVehicle, snapshot: &Snapshot) -> Option<(Trouble, Option<i64>)> {
    let run = vehicle.run?;
    let changes = snapshot.changes_to(run.trip);
    let is_diverted = changes
        .diversions()
        .any(|it| (*it.bypassed.start()..=it.bypassed.end() + 1).contains(&run.call));
    let is_waiting_to_join = changes.joined_at().is_some_and(|call| run.call <= call);
    match run.delay_secs {
        _ if run.whereabouts == Whereabouts::OffRoute && !is_diverted => {
            Some((Trouble::OffRoute, None))
        }
        Some(secs) if secs <= -VERY_EARLY_SECS && !is_waiting_to_join => {
            Some((Trouble::Early, Some(-secs)))
        }
        Some(secs @ VERY_LATE_SECS..) => Some((Trouble::Late, Some(secs))),
        _ => None,
    }
}

/// The trips that should be under way. One that keeps only a headway has no start to miss.
fn due(snapshot: &Snapshot, now: UnixTime) -> impl Iterator<Item = Schedule<'_>> {
    let timetable = &*snapshot.timetable;
    let planned =
        timetable.patterns.iter().flat_map(move |pattern| timetable.running(pattern, &(now..=now)));
    let added =
        snapshot.changes.named_trips(timetable, &(now..=now)).into_iter().filter(Schedule::is_copy);
    planned.chain(added).filter(move |it| {
        let changes = snapshot.changes_to(it.dated);
        let [first, last] = changes.ends();
        (it.departure(first) + NO_VEHICLE_SECS..=it.arrival(last)).contains(&now)
            && !it.trip.keeps_headway()
            && !changes.is_cancelled()
    })
}
