//! Random requests for runs, commands and service changes, whether or not they make sense.

use fastrand::Rng;
use timepoint_engine::lifecycle::{Actor, Command, RunEvent, RunState};
use timepoint_engine::{ChangeKind, RunRequest, ServiceChange, Trips};
use timepoint_timetable::{Schedule, ServiceTime, Timetable};

use crate::server::Server;

pub struct Dispatcher {
    rng: Rng,
    changes_made: u32,
}

impl Dispatcher {
    pub fn new(rng: Rng) -> Self {
        Self { rng, changes_made: 0 }
    }

    /// Call it every second.
    pub fn act(&mut self, server: &mut Server) {
        let deed = self.rng.u16(..1200);
        if deed >= 25 {
            return;
        }
        let (timetable, now) = (server.timetable.clone(), server.now);
        let period = now - 1800..=now + 1800;
        let near = timetable.patterns.iter().flat_map(|it| timetable.running(it, &period));
        let near: Vec<_> = near.filter(|it| !it.trip.is_retired).collect();
        let Some(trip) = self.rng.choice(&near) else { return };
        match deed {
            0..4 => drop(server.engine.request_run(&self.request(trip, &timetable), now)),
            4..20 => self.command(server),
            _ => {
                let mut changes = server.changes.to_vec();
                if deed < 23 {
                    changes.push(self.change(trip, &near, &timetable));
                } else if !changes.is_empty() {
                    changes.remove(self.rng.usize(..changes.len()));
                }
                server.changes = changes.into();
                server.engine.change_service(&server.changes, now);
            }
        }
        server.note();
    }

    fn vehicle(&mut self) -> String {
        format!("bus-{}", self.rng.u8(101..106))
    }

    fn stop(&mut self, trip: &Schedule<'_>, timetable: &Timetable) -> String {
        timetable.stops[self.rng.choice(&trip.pattern.calls).unwrap().stop].id.to_string()
    }

    fn request(&mut self, trip: &Schedule<'_>, timetable: &Timetable) -> RunRequest {
        RunRequest {
            vehicle_id: self.vehicle().into(),
            operator_id: format!("driver-{}", self.rng.u8(..3)).into(),
            route_id: timetable.route_of(trip.trip).id.to_string(),
            trip_id: trip.trip.id.to_string(),
            direction: None,
            shape_id: None,
            start_date: self.rng.bool().then_some(trip.dated.date),
            start_time: self.rng.bool().then_some(trip.dated.start),
        }
    }

    fn command(&mut self, server: &mut Server) {
        let runs: Vec<_> = server.engine.snapshot().runs().map(|(run, _)| run.clone()).collect();
        let Some(run) = self.rng.choice(runs) else { return };
        let any = self.rng.choice(RunEvent::all().collect::<Vec<_>>()).unwrap();
        let stop_id = self.stop(&server.timetable.schedule(run.trip), &server.timetable);
        let is_waiting = run.state == RunState::Initialized && self.rng.u8(..4) > 0;
        let command = Command {
            event: if is_waiting { RunEvent::Confirm } else { any },
            actor: self.rng.choice([Actor::Driver, Actor::Dispatcher]).unwrap(),
            stop_id: self.rng.bool().then_some(stop_id),
            speed_mps: self.rng.bool().then_some(5.0),
            last_seen: self.rng.bool().then(|| server.now - self.rng.i64(0..600)),
        };
        let _may_be_refused = server.engine.command(run.id, &command, server.now);
    }

    fn change(
        &mut self,
        trip: &Schedule<'_>,
        near: &[Schedule<'_>],
        timetable: &Timetable,
    ) -> ServiceChange {
        let (stop_id, date, mut start) =
            (self.stop(trip, timetable), trip.dated.date, trip.dated.start);
        let other = self.rng.choice(near).unwrap();
        let kind = match self.rng.u8(..8) {
            0 if trip.trip.frequencies.is_empty() => {
                start.0 += self.rng.i32(1..900);
                ChangeKind::Add
            }
            0 | 1 => ChangeKind::Cancel,
            2 => ChangeKind::Platform { stop_id, platform: "2".into() },
            3 => ChangeKind::Close { stop_ids: vec![stop_id] },
            4 => ChangeKind::ShortTurn {
                stop_id,
                stop_sequence: None,
                onto_trip_id: (other.trip.id != trip.trip.id).then(|| other.trip.id.to_string()),
            },
            5 => ChangeKind::Detour {
                stop_ids: vec![stop_id],
                replacement_stop_ids: vec![self.stop(other, timetable)],
                way: other.pattern.calls.iter().map(|call| call.position).collect(),
            },
            6 => ChangeKind::Assign { vehicle_id: self.vehicle().into() },
            _ => ChangeKind::Release { vehicle_id: self.vehicle().into() },
        };
        let is_of_stops = matches!(kind, ChangeKind::Close { .. } | ChangeKind::Detour { .. });
        let trips = match self.rng.u8(..3) {
            0 if is_of_stops => Trips::All,
            1 if is_of_stops => Trips::OfRoute(timetable.route_of(trip.trip).id.to_string()),
            _ => Trips::One(trip.trip.id.to_string(), Some(start)),
        };
        self.changes_made += 1;
        let (id, hours) =
            (self.changes_made.to_string().into(), ServiceTime(i32::MIN)..ServiceTime(i32::MAX));
        ServiceChange { id, dates: date..=date, hours, trips, kind }
    }
}
