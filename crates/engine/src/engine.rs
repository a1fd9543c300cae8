//! The engine's surface: reports, commands and ticks in; snapshots and events out.

use std::collections::BTreeSet;
use std::sync::Arc;

use timepoint_timetable::{DatedTrip, Timetable, UnixTime};

use crate::fleet::{Context, Fleet, Vehicle};
use crate::lifecycle::{Command, CommandRefusal, RunId, RunState};
use crate::recollection::RecalledVehicle;
use crate::{
    Checkpoint, Descriptions, Event, Outcome, Reason, Refusal, Report, RequestRefusal, RunRequest,
    Scoreboard, ServiceChange, Snapshot,
};

#[derive(Debug)]
pub struct Engine {
    timetable: Arc<Timetable>,
    fleet: Fleet,
    context: Context,
    changes: Arc<[ServiceChange]>,
    /// The time that it was last told.
    now: UnixTime,
}

impl Engine {
    /// Engines with different seeds give their runs different ids. The seed affects nothing else.
    pub fn new(timetable: Arc<Timetable>, seed: u64) -> Self {
        Self {
            context: Context::new(timetable.clone(), seed),
            timetable,
            fleet: Fleet::default(),
            changes: Arc::default(),
            now: UnixTime::default(),
        }
    }

    /// Takes a report received at `now`. A refused one changes nothing.
    pub fn report(&mut self, report: &Report, now: UnixTime) -> Result<Outcome<'_>, Refusal> {
        report.check_time(now)?;
        self.note_time(now);
        let slot = self.fleet.admit(&report.vehicle_id)?;
        let taken = self.update(slot, |vehicle, timetable, context| {
            vehicle.take(report, now, timetable, context)
        });
        let (reason, run) = taken.unwrap_or((Reason::NoFix, None));

        let vehicle = self.fleet.get(slot);
        Ok(Outcome {
            reason,
            run,
            occupancy: vehicle.and_then(Vehicle::occupancy),
            trips: vehicle.filter(|_| reason.is_new_fix()).map_or(&[], Vehicle::trips),
        })
    }

    /// Makes a driver's run, which claims its trip, vehicle and driver. Asking again for a run that
    /// is live gives that run, so a request whose answer was lost can be repeated.
    pub fn request_run(
        &mut self,
        request: &RunRequest,
        now: UnixTime,
    ) -> Result<(RunId, RunState), RequestRefusal> {
        self.note_time(now);
        let held = self.fleet.find(&request.vehicle_id).and_then(Vehicle::run);
        if let Some(run) = held.filter(|run| request.is_met_by(run, &self.timetable, now)) {
            return Ok((run.id, run.state));
        }
        let trip = request.dated_trip(&self.timetable, &self.context, now)?;
        // A retired trip and a new one may have one id and start, which the record cannot tell apart.
        let own =
            self.timetable.trips.find(&request.trip_id).map(|own| DatedTrip { trip: own, ..trip });
        let retired = self.timetable.dated_trip(&request.trip_id, trip.date, trip.start);
        for namesake in [Some(trip), own, retired].into_iter().flatten() {
            self.context.claims.check(namesake, request, held)?;
        }
        if self.context.is_released(&request.vehicle_id, trip) {
            return Err(RequestRefusal::VehicleReleased);
        }
        let slot = self.fleet.admit(&request.vehicle_id).map_err(|_| RequestRefusal::FleetFull)?;
        let made = self.update(slot, |vehicle, timetable, context| {
            vehicle.sign_on(&request.operator_id, trip, now, timetable, context)
        });
        made.ok_or(RequestRefusal::FleetFull)
    }

    /// Carries out a person's command, and returns the run's new state.
    pub fn command(
        &mut self,
        run: RunId,
        command: &Command,
        now: UnixTime,
    ) -> Result<RunState, CommandRefusal> {
        self.note_time(now);
        let slot = self.context.claims.vehicle_of(run).and_then(|id| self.fleet.slot(id));
        let obey = |vehicle: &mut Vehicle, timetable: &Timetable, context: &mut Context| {
            vehicle.obey(command, now, timetable, context)
        };
        slot.and_then(|slot| self.update(slot, obey)).unwrap_or(Err(CommandRefusal::NotLive))
    }

    /// An id for the record of a request that was refused.
    pub fn new_run_id(&mut self, now: UnixTime) -> RunId {
        self.context.next_run_id(now)
    }

    /// Lets time pass. Call it about once a second; a longer gap is caught up in full.
    pub fn tick(&mut self, now: UnixTime) {
        self.note_time(now);
        for slot in self.fleet.due(now) {
            self.update(slot, |vehicle, timetable, context| vehicle.tick(now, timetable, context));
        }
        self.context.leadership.tick(now, &mut self.context.snapshot);
    }

    /// Brings a vehicle back from the record, before any report of it. This makes no events.
    pub fn recollect(&mut self, recalled: &RecalledVehicle, now: UnixTime) {
        self.note_time(now);
        if let Ok(slot) = self.fleet.admit(&recalled.id) {
            self.update(slot, |vehicle, timetable, context| {
                vehicle.recollect(recalled, now, timetable, context);
            });
        }
    }

    /// Carries on from what another engine had learned, on this timetable or another.
    pub fn restore(&mut self, checkpoint: &Checkpoint) {
        self.context.model.restore(checkpoint, &self.timetable);
    }

    pub fn checkpoint(&self) -> Checkpoint {
        self.context.model.checkpoint(&self.timetable)
    }

    pub fn scoreboard(&self) -> &Scoreboard {
        self.context.model.scoreboard()
    }

    pub fn describe(&mut self, descriptions: &Descriptions) {
        self.context.snapshot.describe(descriptions);
    }

    /// Replaces the service changes with these.
    pub fn change_service(&mut self, changes: &Arc<[ServiceChange]>, now: UnixTime) {
        if Arc::ptr_eq(&self.changes, changes) {
            return;
        }
        self.changes = changes.clone();
        let before = self.context.snapshot.changes.clone();
        self.context.snapshot.change_service(changes);
        let after = self.context.snapshot.changes.clone();
        for id in before.ordered_vehicles().chain(after.ordered_vehicles()).collect::<BTreeSet<_>>()
        {
            if let Some(slot) = self.fleet.slot(id) {
                self.update(slot, |vehicle, timetable, context| {
                    vehicle.take_orders(now, timetable, context);
                });
            }
        }
        let is_touched = |trip: &DatedTrip| {
            [&before, &after].iter().any(|it| it.may_touch(*trip, &self.timetable))
        };
        let shown = self.context.snapshot.trips(UnixTime::default()).map(|it| it.dated);
        for trip in
            self.context.leadership.trips().chain(shown).filter(is_touched).collect::<BTreeSet<_>>()
        {
            self.context.leadership.publish(trip, &mut self.context.snapshot);
            // A cancelled trip passes no delay along its duty.
            if let Some(slot) =
                self.context.leadership.leader(trip).and_then(|id| self.fleet.slot(id))
            {
                self.update(slot, |vehicle, timetable, context| {
                    vehicle.reconsider(timetable, context);
                });
            }
        }
    }

    /// The present state. Cloning it is cheap, and the clone never changes.
    pub fn snapshot(&self) -> &Snapshot {
        &self.context.snapshot
    }

    /// What has happened since the last call of this, in order.
    pub fn drain_events(&mut self) -> impl Iterator<Item = Event> {
        self.context.events.drain(..)
    }

    /// When the clock is set back, whatever is dated after it counts as of now. Otherwise the fleet
    /// would stand frozen in the feeds, with every new fix taken for an old one.
    fn note_time(&mut self, now: UnixTime) {
        if now < std::mem::replace(&mut self.now, now) {
            for slot in self.fleet.due(UnixTime::NEVER) {
                self.update(slot, |vehicle, timetable, context| {
                    vehicle.set_back(now, timetable, context);
                });
            }
            self.context.leadership.set_back(now, &mut self.context.snapshot);
        }
    }

    /// Every change to a vehicle goes through here, so that the snapshot has its run.
    fn update<T>(
        &mut self,
        slot: usize,
        change: impl FnOnce(&mut Vehicle, &Timetable, &mut Context) -> T,
    ) -> Option<T> {
        let earlier = self.context.events.len();
        let result =
            self.fleet.update(slot, |vehicle| change(vehicle, &self.timetable, &mut self.context));
        let (Context { snapshot, events, .. }, run) =
            (&mut self.context, self.fleet.get(slot).and_then(Vehicle::run));
        snapshot.set_run(slot, run);
        for event in &events[earlier..] {
            let way = || run.and_then(|run| run.progress.way_taken.clone()).unwrap_or_default();
            snapshot.bypasses.note(event, way, &self.timetable);
        }
        result
    }
}
