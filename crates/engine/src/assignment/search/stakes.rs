//! The rest of the fleet as evidence: a trip has one vehicle, so each doubts what another is sure of.
//!
//! A stake is the odds that a vehicle is on a trip, by all but the rival stakes on that trip. Passing
//! such odds to and fro is belief propagation, and leads to the pairing that suits the whole fleet.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use timepoint_timetable::DatedTrip;

use super::Theory;

/// The chance that a trip which has a vehicle has a second: a relief, or an extra in the rush.
const SHARED: f64 = 0.002;
/// The stake of a vehicle that has named its trip, and the most that movement can earn.
const CERTAIN: f64 = 1e6;
/// The stake that stays on a trip which a vehicle has completed. It may have been mistaken.
const WORKED: f64 = 100.0;
/// A smaller stake would sway nobody.
const LEAST: f64 = 0.05;

#[derive(Debug, Default)]
pub struct Stakes {
    by_trip: HashMap<DatedTrip, Vec<(Arc<str>, f64)>>,
    by_vehicle: HashMap<Arc<str>, Vec<DatedTrip>>,
    /// Of the last two service days.
    worked: BTreeSet<DatedTrip>,
}

pub fn of((theory, chance): (&Theory, f64)) -> Option<(DatedTrip, f64)> {
    let odds = (chance / (1.0 - chance) * theory.rivals.exp()).min(CERTAIN);
    Some((theory.subject().1?, odds)).filter(|_| odds >= LEAST)
}

impl Stakes {
    /// Replaces all of a vehicle's stakes.
    pub(super) fn place(
        &mut self,
        vehicle_id: &Arc<str>,
        stakes: impl IntoIterator<Item = (DatedTrip, f64)>,
    ) {
        self.withdraw(vehicle_id);
        let trips = stakes.into_iter().map(|(trip, odds)| {
            self.by_trip.entry(trip).or_default().push((vehicle_id.clone(), odds));
            trip
        });
        self.by_vehicle.insert(vehicle_id.clone(), trips.collect());
    }

    pub fn name(&mut self, vehicle_id: &Arc<str>, trip: DatedTrip) {
        self.place(vehicle_id, [(trip, CERTAIN)]);
    }

    pub fn note_worked(&mut self, trip: DatedTrip) {
        while self.worked.first().is_some_and(|old| trip.date.days_since(old.date) > 1) {
            self.worked.pop_first();
        }
        self.worked.insert(trip);
    }

    pub fn withdraw(&mut self, vehicle_id: &Arc<str>) {
        for trip in self.by_vehicle.remove(vehicle_id).unwrap_or_default() {
            let Some(held) = self.by_trip.get_mut(&trip) else { continue };
            held.retain(|(holder, _)| holder != vehicle_id);
            if held.is_empty() {
                self.by_trip.remove(&trip);
            }
        }
    }

    /// The doubt that other vehicles' stakes cast on this one's being on a trip.
    pub(super) fn against(&self, vehicle_id: &Arc<str>, trip: DatedTrip) -> f64 {
        let held = self.by_trip.get(&trip).into_iter().flatten();
        let rivals = held.filter(|(holder, _)| holder != vehicle_id).map(|(_, odds)| odds);
        let odds = rivals.sum::<f64>() + if self.worked.contains(&trip) { WORKED } else { 0.0 };
        ((1.0 + odds) / (1.0 + odds * SHARED)).ln()
    }
}
