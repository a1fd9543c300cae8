//! All of the engine but its vehicles.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, Timetable, UnixTime};

use super::silence::Intervals;
use crate::assignment::{Corridors, Stakes};
use crate::leadership::Leadership;
use crate::lifecycle::{Claims, Run, RunId};
use crate::prediction::Model;
use crate::{Event, Snapshot};

#[derive(Debug)]
pub struct Context {
    pub snapshot: Snapshot,
    pub leadership: Leadership,
    pub claims: Claims,
    pub corridors: Corridors,
    pub stakes: Stakes,
    pub events: Vec<Event>,
    pub fleet_intervals: Intervals,
    pub model: Model,
    /// Counts runs, from the seed.
    serial: u64,
}

impl Context {
    pub fn new(timetable: Arc<Timetable>, seed: u64) -> Self {
        Self {
            model: Model::new(&timetable),
            snapshot: Snapshot::new(timetable),
            leadership: Leadership::default(),
            claims: Claims::default(),
            corridors: Corridors::default(),
            stakes: Stakes::default(),
            events: Vec::new(),
            fleet_intervals: Intervals::default(),
            serial: seed,
        }
    }

    /// A version 7 UUID, so that ids sort by time.
    pub fn next_run_id(&mut self, time: UnixTime) -> RunId {
        self.serial = self.serial.wrapping_add(1);
        let mut tail = [0; 10];
        tail[2..].copy_from_slice(&self.serial.to_be_bytes());
        let millis = time.0.max(0) as u64 * 1000;
        RunId(uuid::Builder::from_unix_timestamp_millis(millis, &tail).into_uuid())
    }

    /// Whether any vehicle is on this trip, or is going to be.
    pub fn is_taken(&self, trip: DatedTrip) -> bool {
        self.claims.holds(trip) || self.leadership.leader(trip).is_some()
    }

    /// Whether a dispatcher has taken this vehicle off this trip.
    pub fn is_released(&self, vehicle_id: &str, trip: DatedTrip) -> bool {
        self.snapshot.changes.orders_for(vehicle_id).contains(&(trip, false))
    }

    pub fn add_run(&mut self, run: &Run) {
        if !run.is_presumed {
            self.stakes.name(&run.vehicle_id, run.trip);
        }
        self.claims.make(run);
        if let Some(operator_id) = &run.operator_id {
            self.snapshot.drivers.insert_mut(run.vehicle_id.clone(), operator_id.clone());
            self.snapshot.lapsed.remove_mut(&run.vehicle_id);
        }
    }

    pub fn note_lapsed(&mut self, vehicle_id: &Arc<str>, operator_id: &Arc<str>, ended: UnixTime) {
        self.snapshot.lapsed.insert_mut(vehicle_id.clone(), (operator_id.clone(), ended));
    }

    pub fn remove_run(&mut self, run: &Run) {
        self.claims.release(run);
        self.stakes.withdraw(&run.vehicle_id);
        self.snapshot.drivers.remove_mut(&run.vehicle_id);
    }
}
