//! Keeps a copy of a snapshot in step with it, by what has changed.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, PatternIdx};

use crate::{LiveTrip, LiveVehicle, Snapshot};

impl Snapshot {
    /// By id: those that have gone, then the others with their slots.
    pub fn vehicles_changed_since<'a>(
        &'a self,
        before: &'a Self,
    ) -> impl Iterator<Item = (&'a str, Option<(usize, &'a LiveVehicle)>)> {
        let unshared = |these: &'a Self, others: &'a Self| {
            let others = others.vehicle_slots().chain(std::iter::repeat(None));
            these.vehicle_slots().zip(others).enumerate().filter_map(|(slot, (this, other))| {
                Some((
                    slot,
                    &**this.filter(|this| other.is_none_or(|other| !Arc::ptr_eq(this, other)))?,
                ))
            })
        };
        let gone = unshared(before, self).filter(|(_, it)| !self.slots.contains_key(&it.id));
        let present = unshared(self, before).map(|(slot, it)| (&*it.id, Some((slot, it))));
        gone.map(|(_, it)| (&*it.id, None)).chain(present)
    }

    pub fn shares_trips_of(&self, pattern: PatternIdx, other: &Self) -> bool {
        let [own, others] = [self, other]
            .map(|it| it.trips_by_pattern.get(pattern.index()).map(std::ptr::from_ref));
        own == others
    }

    /// The two must be of one timetable.
    pub fn trips_changed_since<'a>(
        &'a self,
        before: &'a Self,
    ) -> impl Iterator<Item = (DatedTrip, Option<&'a LiveTrip>)> {
        let patterns = self.trips_by_pattern.iter().zip(&before.trips_by_pattern);
        patterns.filter(|&(now, then)| !std::ptr::eq(now, then)).flat_map(move |(now, then)| {
            let find = |trips: &'a [(DatedTrip, Arc<LiveTrip>)], dated| {
                trips.binary_search_by_key(dated, |(key, _)| *key).ok().map(|place| &trips[place].1)
            };
            let gone = then.iter().filter(move |(dated, _)| find(now, dated).is_none());
            let present = now.iter().filter(move |(dated, it)| {
                find(then, dated).is_none_or(|was| !Arc::ptr_eq(it, was))
            });
            gone.map(|(dated, _)| (*dated, None))
                .chain(present.map(|(dated, it)| (*dated, Some(&**it))))
        })
    }

    pub fn copy_vehicle(&mut self, id: &str, placed: Option<(usize, LiveVehicle)>) {
        let (known, slot) = (self.slots.get(id).copied(), placed.as_ref().map(|(slot, _)| *slot));
        if known != slot {
            [known, slot].into_iter().flatten().for_each(|slot| self.set_vehicle(slot, None));
        }
        if let Some((slot, vehicle)) = placed {
            self.set_vehicle(slot, Some(vehicle));
        }
    }

    /// The timetable with its service changes, and nothing live.
    #[must_use]
    pub fn without_vehicles(&self) -> Self {
        Self {
            descriptions: self.descriptions.clone(),
            changes: self.changes.clone(),
            ..Self::new(self.timetable.clone())
        }
    }
}
