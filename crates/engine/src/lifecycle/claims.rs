//! A driver's run holds its dated trip, its vehicle and its driver until it ends.
//!
//! A run that the system made holds nothing: it may share a trip, and it gives way to a driver's.

use std::sync::Arc;

use foldhash::HashMap;
use timepoint_timetable::DatedTrip;

use super::{Run, RunId};
use crate::{RequestRefusal, RunRequest};

#[derive(Debug, Default)]
pub struct Claims {
    /// Of every live run.
    vehicles: HashMap<RunId, Arc<str>>,
    trips: HashMap<DatedTrip, RunId>,
    operators: HashMap<Arc<str>, RunId>,
}

impl Claims {
    /// `held` is the run that the requested vehicle has now.
    pub fn check(
        &self,
        trip: DatedTrip,
        request: &RunRequest,
        held: Option<&Run>,
    ) -> Result<(), RequestRefusal> {
        if self.holds(trip) {
            Err(RequestRefusal::TripTaken)
        } else if held.is_some_and(Run::has_driver) {
            Err(RequestRefusal::VehicleTaken)
        } else if self.operators.contains_key(&request.operator_id) {
            Err(RequestRefusal::OperatorTaken)
        } else {
            Ok(())
        }
    }

    pub fn holds(&self, trip: DatedTrip) -> bool {
        self.trips.contains_key(&trip)
    }

    pub fn vehicle_of(&self, run: RunId) -> Option<&str> {
        self.vehicles.get(&run).map(|id| &**id)
    }

    pub fn make(&mut self, run: &Run) {
        self.vehicles.insert(run.id, run.vehicle_id.clone());
        if let Some(operator_id) = &run.operator_id {
            self.trips.entry(run.trip).or_insert(run.id);
            self.operators.insert(operator_id.clone(), run.id);
        }
    }

    pub fn release(&mut self, run: &Run) {
        self.vehicles.remove(&run.id);
        if let Some(operator_id) = &run.operator_id {
            self.operators.remove(operator_id);
        }
        // A new timetable may have merged two claimed trips into one.
        if self.trips.get(&run.trip) == Some(&run.id) {
            self.trips.remove(&run.trip);
        }
    }
}
