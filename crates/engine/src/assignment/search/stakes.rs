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
/// Stakes are summed as whole numbers of this, so that withdrawing one leaves no rounding behind.
const UNIT: f64 = 1.0 / (1_u128 << 64) as f64;

#[derive(Debug, Default)]
pub struct Stakes {
    totals: HashMap<DatedTrip, u128>,
    by_vehicle: HashMap<Arc<str>, Vec<(DatedTrip, u128)>>,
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
        let stakes: Vec<_> =
            stakes.into_iter().map(|(trip, odds)| (trip, (odds / UNIT) as u128)).collect();
        for &(trip, stake) in &stakes {
            *self.totals.entry(trip).or_default() += stake;
        }
        self.by_vehicle.insert(vehicle_id.clone(), stakes);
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
        for (trip, stake) in self.by_vehicle.remove(vehicle_id).unwrap_or_default() {
            let Some(total) = self.totals.get_mut(&trip) else { continue };
            *total -= stake;
            if *total == 0 {
                self.totals.remove(&trip);
            }
        }
    }

    /// The doubt that other vehicles' stakes cast on this one's being on a trip.
    pub(super) fn against(&self, vehicle_id: &Arc<str>, trip: DatedTrip) -> f64 {
        let rivals = self.totals.get(&trip).map_or(0.0, |total| {
            let own = self.by_vehicle.get(vehicle_id).into_iter().flatten();
            let own: u128 = own.filter(|(it, _)| *it == trip).map(|(_, stake)| stake).sum();
            (total - own) as f64 * UNIT
        });
        let odds = rivals + if self.worked.contains(&trip) { WORKED } else { 0.0 };
        ((1.0 + odds) / (1.0 + odds * SHARED)).ln()
    }
}
