//! Everything live at one moment, laid over the timetable.
//!
//! A snapshot never changes, and shares all that is unchanged with the one before. Whatever is
//! live says until when, and is asked for by the reader's clock, so a stalled engine shows nothing.

use std::sync::Arc;

use rpds::{HashTrieMapSync, VectorSync};
use serde::{Deserialize, Serialize};
use timepoint_timetable::{DatedTrip, PatternIdx, RouteIdx, Timetable, UnixTime};

use crate::attention::Bypasses;
use crate::lifecycle::{Run, RunId, RunState};
use crate::{
    Changes, Congestion, Fix, Occupancy, Reason, ServiceChange, StopStatus, TripChanges,
    Whereabouts,
};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub timetable: Arc<Timetable>,
    /// Rises with every change.
    pub revision: u64,
    pub(crate) vehicles: VectorSync<Option<Arc<LiveVehicle>>>,
    /// By the same slots: each vehicle's run, whether or not the vehicle is heard from.
    pub(crate) runs: VectorSync<Option<HeldRun>>,
    /// In the order of the key beside each, which spares a search from following every pointer.
    pub(crate) trips_by_pattern: VectorSync<Vec<(DatedTrip, Arc<LiveTrip>)>>,
    /// By vehicle, for as long as the driver's run is live.
    pub(crate) drivers: ByVehicle<Arc<str>>,
    /// By vehicle: the driver whose run the system ended, and when.
    pub(crate) lapsed: ByVehicle<(Arc<str>, UnixTime)>,
    /// Each vehicle's place in `vehicles`.
    pub(crate) slots: ByVehicle<usize>,
    pub descriptions: Descriptions,
    pub changes: Arc<Changes>,
    pub(crate) bypasses: Bypasses,
}

type ByVehicle<T> = HashTrieMapSync<Arc<str>, T, foldhash::fast::RandomState>;
pub type Descriptions = ByVehicle<Description>;

/// What riders are told of a vehicle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    pub label: Option<String>,
    pub license_plate: Option<String>,
    pub wheelchair_accessible: Option<bool>,
    pub air_conditioned: Option<bool>,
    pub has_chargers: Option<bool>,
    /// Its maker and model, and who runs it.
    pub model: Option<String>,
    pub operator: Option<String>,
}

impl Snapshot {
    pub fn new(timetable: Arc<Timetable>) -> Self {
        let trips_by_pattern = timetable.patterns.iter().map(|_| Vec::new()).collect();
        Self {
            timetable,
            revision: 0,
            vehicles: VectorSync::new_sync(),
            runs: VectorSync::new_sync(),
            trips_by_pattern,
            drivers: ByVehicle::default(),
            lapsed: ByVehicle::default(),
            slots: ByVehicle::default(),
            descriptions: Descriptions::default(),
            changes: Arc::default(),
            bypasses: Bypasses::default(),
        }
    }

    pub fn description(&self, vehicle_id: &str) -> Option<&Description> {
        self.descriptions.get(vehicle_id)
    }

    /// The driver who has a live run on this vehicle.
    pub fn driver_of(&self, vehicle_id: &str) -> Option<&str> {
        self.drivers.get(vehicle_id).map(|id| &**id)
    }

    /// The driver whose run on this vehicle timed out, and when. Their phone may still hold its fixes.
    pub fn lapsed_driver_of(&self, vehicle_id: &str) -> Option<(&str, UnixTime)> {
        self.lapsed.get(vehicle_id).map(|(id, ended)| (&**id, *ended))
    }

    /// Vehicles that are still being heard from, with a run or without.
    pub fn vehicles(&self, now: UnixTime) -> impl Iterator<Item = &Arc<LiveVehicle>> {
        self.vehicles.iter().flatten().filter(move |vehicle| now <= vehicle.live_until)
    }

    /// A vehicle keeps its place here, so what has changed can be told by comparing two snapshots.
    pub fn vehicle_slots(&self) -> impl Iterator<Item = Option<&Arc<LiveVehicle>>> {
        self.vehicles.iter().map(Option::as_ref)
    }

    /// Each live run, with its vehicle if that is being heard from.
    pub fn runs(&self) -> impl Iterator<Item = (&HeldRun, Option<&Arc<LiveVehicle>>)> {
        let vehicles = self.vehicle_slots().chain(std::iter::repeat(None));
        self.runs.iter().zip(vehicles).filter_map(|(run, vehicle)| Some((run.as_ref()?, vehicle)))
    }

    pub fn vehicle(&self, id: &str, now: UnixTime) -> Option<&Arc<LiveVehicle>> {
        self.vehicles[*self.slots.get(id)?].as_ref().filter(|vehicle| now <= vehicle.live_until)
    }

    /// Whether or not it is still live.
    pub fn trip(&self, dated: DatedTrip) -> Option<&Arc<LiveTrip>> {
        let trips = &self.trips_by_pattern[self.timetable.trips[dated.trip].pattern.index()];
        trips.binary_search_by_key(&dated, |(key, _)| *key).ok().map(|place| &trips[place].1)
    }

    pub fn changes_to(&self, dated: DatedTrip) -> TripChanges<'_> {
        self.changes.of(dated, &self.timetable)
    }

    /// Whether the timetable or a dispatcher has put it on that day, at that time.
    pub fn is_planned(&self, dated: DatedTrip) -> bool {
        let timetable = &self.timetable;
        timetable.runs_on(dated.trip, dated.date)
            && timetable.trips[dated.trip].may_start_at(dated.start)
            || self.changes_to(dated).is_added()
    }

    pub fn is_cancelled(&self, dated: DatedTrip) -> bool {
        self.changes_to(dated).is_cancelled()
    }

    /// The platform that a call has been moved to.
    pub fn live_platform(&self, dated: DatedTrip, call: usize) -> Option<&str> {
        self.changes_to(dated).platform(call)
    }

    /// At most one for each dated trip: its leading vehicle's.
    pub fn trips(&self, now: UnixTime) -> impl Iterator<Item = &Arc<LiveTrip>> {
        self.trips_by_pattern
            .iter()
            .flatten()
            .map(|(_, trip)| trip)
            .filter(move |trip| now <= trip.live_until)
    }

    pub fn trips_of(&self, pattern: PatternIdx, now: UnixTime) -> impl Iterator<Item = &LiveTrip> {
        let trips = self.trips_by_pattern[pattern.index()].iter();
        trips.map(|(_, trip)| &**trip).filter(move |trip| now <= trip.live_until)
    }

    pub fn describe(&mut self, descriptions: &Descriptions) {
        if !self.descriptions.ptr_eq(descriptions) {
            self.descriptions = descriptions.clone();
            self.revision += 1;
        }
    }

    pub fn change_service(&mut self, changes: &[ServiceChange]) {
        self.changes = Arc::new(Changes::new(changes, &self.timetable));
        self.revision += 1;
    }

    pub(crate) fn set_vehicle(&mut self, slot: usize, vehicle: Option<LiveVehicle>) {
        self.revision += 1;
        while self.vehicles.len() <= slot {
            self.vehicles.push_back_mut(None);
        }
        match (&self.vehicles[slot], &vehicle) {
            (None, Some(new)) => self.slots.insert_mut(new.id.clone(), slot),
            (Some(old), None) => drop(self.slots.remove_mut(&old.id)),
            _ => {}
        }
        self.vehicles.set_mut(slot, vehicle.map(Arc::new));
    }

    pub(crate) fn set_run(&mut self, slot: usize, run: Option<&Run>) {
        let known = self.runs.get(slot).and_then(Option::as_ref);
        if known.map(|it| (it.id, it.state)) == run.map(|it| (it.id, it.state)) {
            return;
        }
        self.revision += 1;
        while self.runs.len() <= slot {
            self.runs.push_back_mut(None);
        }
        let held = run.map(|Run { id, vehicle_id, operator_id, trip, state, .. }| HeldRun {
            id: *id,
            vehicle_id: vehicle_id.clone(),
            operator_id: operator_id.clone(),
            trip: *trip,
            state: *state,
        });
        self.runs.set_mut(slot, held);
    }

    pub fn set_trip(&mut self, dated: DatedTrip, live: Option<Arc<LiveTrip>>) {
        if live.as_ref().map(Arc::as_ptr) == self.trip(dated).map(Arc::as_ptr) {
            return;
        }
        self.revision += 1;
        let trips = &mut self.trips_by_pattern[self.timetable.trips[dated.trip].pattern.index()];
        match (trips.binary_search_by_key(&dated, |(key, _)| *key), live) {
            (Ok(place), Some(live)) => trips[place].1 = live,
            (Err(place), Some(live)) => trips.insert(place, (dated, live)),
            (Ok(place), None) => drop(trips.remove(place)),
            (Err(_), None) => {}
        }
    }
}

/// A run that has not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldRun {
    pub id: RunId,
    pub vehicle_id: Arc<str>,
    pub operator_id: Option<Arc<str>>,
    pub trip: DatedTrip,
    pub state: RunState,
}

#[derive(Debug)]
pub struct LiveVehicle {
    pub id: Arc<str>,
    pub fix: Fix,
    /// When the fix was measured, and never after its receipt.
    pub timestamp: UnixTime,
    /// When its last report came that told anything new.
    pub heard: UnixTime,
    pub live_until: UnixTime,
    pub occupancy: Option<Occupancy>,
    pub run: Option<LiveRun>,
    /// As this vehicle predicts them, whether or not it leads: its run's trip, then its next ones.
    pub trips: Vec<Arc<LiveTrip>>,
    /// The line that it says it is on.
    pub line: Option<Arc<str>>,
    /// The route that it says it is on, while it has no run.
    pub route: Option<RouteIdx>,
    /// Why it has its run, or none.
    pub grounds: Reason,
}

#[derive(Clone, Copy, Debug)]
pub struct LiveRun {
    pub id: RunId,
    pub trip: DatedTrip,
    pub state: RunState,
    /// The call that `status` speaks of.
    pub call: usize,
    pub status: StopStatus,
    pub whereabouts: Whereabouts,
    pub along_m: f64,
    /// Seconds late. A trip that only keeps a headway has none.
    pub delay_secs: Option<i64>,
    /// On the link that it is on. Absent unless several vehicles have lately been over that.
    pub congestion: Option<Congestion>,
}

/// A dated trip's observed and predicted times.
#[derive(Clone, Debug)]
pub struct LiveTrip {
    pub dated: DatedTrip,
    /// Whose fix it rests on.
    pub vehicle_id: Arc<str>,
    pub stage: Stage,
    /// Of the fix that it rests on.
    pub timestamp: UnixTime,
    pub live_until: UnixTime,
    /// Observed, so absent until the vehicle is on this trip.
    pub delay_secs: Option<i64>,
    /// The first call that the vehicle has not left.
    pub next_call: usize,
    pub is_at_stop: bool,
    /// The call that `calls` starts with. Those before it went by unobserved.
    pub first_call: usize,
    /// Times rise strictly from each call to the next.
    pub calls: Vec<LiveCall>,
}

impl LiveTrip {
    /// The vehicle that works it, or is going to.
    pub fn vehicle(&self) -> Option<&str> {
        (self.stage != Stage::Held).then_some(&self.vehicle_id)
    }

    pub fn call(&self, call: usize) -> Option<&LiveCall> {
        self.calls.get(call.checked_sub(self.first_call)?)
    }

    /// The calls with their places in the pattern.
    pub fn numbered_calls(&self) -> impl Iterator<Item = (usize, &LiveCall)> {
        (self.first_call..).zip(&self.calls)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// It has no vehicle yet, and is predicted only because it will wait for a connection.
    Held,
    /// The vehicle is still on an earlier trip.
    Upcoming,
    Waiting,
    UnderWay,
    /// Kept until its scheduled end, so that an early trip does not come back as a scheduled one.
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveCall {
    pub arrival: UnixTime,
    pub departure: UnixTime,
    /// Zero for what was observed.
    pub uncertainty_secs: u32,
    pub skipped: bool,
}
