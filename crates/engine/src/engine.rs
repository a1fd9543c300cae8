//! The engine's surface: reports and ticks in, snapshots and events out.

use std::sync::Arc;

use timepoint_timetable::{Timetable, UnixTime};

use crate::fleet::{Context, Fleet, Intervals, Vehicle};
use crate::leadership::Leadership;
use crate::{Event, Outcome, Reason, Refusal, Report, Snapshot};

#[derive(Debug)]
pub struct Engine {
    timetable: Arc<Timetable>,
    fleet: Fleet,
    context: Context,
}

impl Engine {
    pub fn new(timetable: Arc<Timetable>) -> Self {
        let context = Context {
            snapshot: Snapshot::new(timetable.clone()),
            leadership: Leadership::default(),
            events: Vec::new(),
            fleet_intervals: Intervals::default(),
            runs_made: 0,
        };
        Self { timetable, fleet: Fleet::default(), context }
    }

    /// Takes a report received at `now`. A refused one changes nothing.
    pub fn report(&mut self, report: &Report, now: UnixTime) -> Result<Outcome<'_>, Refusal> {
        report.check_time(now)?;
        let slot = self.fleet.admit(&report.vehicle_id)?;
        let taken = self
            .fleet
            .update(slot, |vehicle| vehicle.take(report, now, &self.timetable, &mut self.context));
        let (reason, run) = taken.unwrap_or((Reason::NoFix, None));
        let is_new_fix = !matches!(reason, Reason::NoFix | Reason::OldFix | Reason::FalseFix);
        let vehicle = self.fleet.get(slot).filter(|_| is_new_fix);
        Ok(Outcome { reason, run, trips: vehicle.map_or(&[], Vehicle::trips) })
    }

    /// Lets time pass. Call it about once a second; a longer gap is caught up in full.
    pub fn tick(&mut self, now: UnixTime) {
        for slot in self.fleet.due(now) {
            self.fleet
                .update(slot, |vehicle| vehicle.tick(now, &self.timetable, &mut self.context));
        }
        self.context.leadership.tick(now, &mut self.context.snapshot);
    }

    /// The present state. Cloning it is cheap, and the clone never changes.
    pub fn snapshot(&self) -> &Snapshot {
        &self.context.snapshot
    }

    /// What has happened since the last call of this, in order.
    pub fn drain_events(&mut self) -> impl Iterator<Item = Event> {
        self.context.events.drain(..)
    }
}
