//! What is known of each vehicle: its fixes, its silences and its work.

mod commands;
mod context;
mod fixes;
mod forecast;
mod recovery;
mod silence;
mod vehicle;

use std::sync::Arc;

pub use context::Context;
use foldhash::HashMap;
pub use silence::Silence;
use timepoint_timetable::UnixTime;
pub use vehicle::Vehicle;

use crate::{Fault, Refusal};

/// Several times a large country's fleet. It stops a device that invents ids from using all memory.
pub const VEHICLES_LIMIT: usize = 250_000;

/// Vehicles in numbered slots, which are also their places in the snapshot.
#[derive(Debug, Default)]
pub struct Fleet {
    slots: Vec<Option<Vehicle>>,
    /// When each slot next needs a look. Kept apart, so that a tick reads little memory.
    deadlines: Vec<UnixTime>,
    slot_by_id: HashMap<Arc<str>, usize>,
    free: Vec<usize>,
}

impl Fleet {
    /// A vehicle's slot. Its first report registers it.
    pub fn admit(&mut self, id: &Arc<str>) -> Result<usize, Refusal> {
        if let Some(slot) = self.slot(id) {
            return Ok(slot);
        }
        if self.slot_by_id.len() >= VEHICLES_LIMIT {
            return Err(Refusal { field: "vehicles", fault: Fault::PastLimit });
        }
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.deadlines.push(UnixTime::NEVER);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(Vehicle::new(id.clone(), slot));
        self.slot_by_id.insert(id.clone(), slot);
        Ok(slot)
    }

    pub fn slot(&self, id: &str) -> Option<usize> {
        self.slot_by_id.get(id).copied()
    }

    pub fn find(&self, id: &str) -> Option<&Vehicle> {
        self.get(self.slot(id)?)
    }

    pub fn get(&self, slot: usize) -> Option<&Vehicle> {
        self.slots[slot].as_ref()
    }

    /// Changes a vehicle, then notes when it next needs a look, or forgets it if it never will.
    pub fn update<T>(&mut self, slot: usize, change: impl FnOnce(&mut Vehicle) -> T) -> Option<T> {
        let vehicle = self.slots[slot].as_mut()?;
        let result = change(vehicle);
        self.deadlines[slot] = vehicle.deadline();
        if self.deadlines[slot] == UnixTime::NEVER {
            self.slot_by_id.remove(&vehicle.id);
            self.slots[slot] = None;
            self.free.push(slot);
        }
        Some(result)
    }

    pub fn due(&self, now: UnixTime) -> Vec<usize> {
        (0..self.deadlines.len()).filter(|&slot| self.deadlines[slot] < now).collect()
    }
}
