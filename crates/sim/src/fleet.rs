//! Simulated vehicles that work any timetable's duties, and report as trackers do.

use std::collections::VecDeque;
use std::sync::Arc;

use fastrand::Rng;
use foldhash::HashSet;
use timepoint_engine::{Fix, Hints, Occupancy, Report};
use timepoint_timetable::geometry::{Position, Vector};
use timepoint_timetable::{DatedTrip, Schedule, Timetable, UnixTime};

use crate::Troubles;
use crate::busy_time::running_during;
use crate::journey::Journey;

/// The driver app's default.
pub const FIX_EVERY_SECS: i64 = 5;
const GPS_NOISE_M: f64 = 8.0;
const DISPATCH_EVERY_SECS: i64 = 60;
const SIGN_ON_SECS: i64 = 180;
const SET_DOWN_SECS: i64 = 2 * FIX_EVERY_SECS;
/// A vehicle stays on for a next trip from the same terminal, within this long.
const LONGEST_LAYOVER_SECS: i64 = 30 * 60;
const SAME_TERMINAL_M: f64 = 120.0;
/// Between duties a vehicle is switched off, and drives at about this speed.
const DEADHEAD_MPS: f64 = 8.0;

#[derive(Debug)]
pub struct Fleet {
    timetable: Arc<Timetable>,
    size_limit: usize,
    troubles: Troubles,
    rng: Rng,
    working: Vec<Bus>,
    /// Each with where and when it was switched off.
    parked: Vec<(Arc<str>, Position, UnixTime)>,
    /// Later trips of the working buses' duties, which need no dispatching.
    reserved: HashSet<DatedTrip>,
    dispatched_until: Option<UnixTime>,
}

#[derive(Debug)]
struct Bus {
    id: Arc<str>,
    /// Which second of each interval it reports in.
    phase: i64,
    journey: Journey,
    duty: VecDeque<DatedTrip>,
    load_percentage: u32,
}

impl Fleet {
    pub fn new(timetable: Arc<Timetable>, size_limit: usize, seed: u64) -> Self {
        let rng = Rng::with_seed(seed);
        let (troubles, working, parked, reserved, dispatched_until) = Default::default();
        Self { timetable, size_limit, troubles, rng, working, parked, reserved, dispatched_until }
    }

    #[must_use]
    pub fn with_troubles(self, troubles: Troubles) -> Self {
        Self { troubles, ..self }
    }

    /// The reports sent in one second. Ask for each second in turn.
    pub fn reports(&mut self, now: UnixTime) -> Vec<Report> {
        if self
            .dispatched_until
            .is_none_or(|until| until + DISPATCH_EVERY_SECS <= now + SIGN_ON_SECS)
        {
            self.dispatch(now);
        }
        let Self { timetable, troubles, rng, working, parked, .. } = self;
        let mut reports = Vec::new();
        working.retain_mut(|bus| {
            if now.0.rem_euclid(FIX_EVERY_SECS) != bus.phase {
                return true;
            }
            if now > bus.journey.end() + SET_DOWN_SECS {
                let Some(next) = bus.duty.pop_front() else {
                    parked.push((
                        bus.id.clone(),
                        timetable.schedule(bus.journey.trip).pattern.last().position,
                        now,
                    ));
                    return false;
                };
                let next = timetable.schedule(next);
                bus.journey = Journey::new(&next, troubles.ready(&next).max(now), timetable, rng);
            }
            reports.push(bus.report(now, timetable, rng));
            true
        });
        reports
    }

    /// Each working bus's trip, with its arrival and departure at every call.
    pub fn journeys(&self) -> impl Iterator<Item = (DatedTrip, &[(UnixTime, UnixTime)])> {
        self.working.iter().map(|bus| (bus.journey.trip, &*bus.journey.times))
    }

    /// Finds a bus for each trip that is about to start, and at first for those under way.
    fn dispatch(&mut self, now: UnixTime) {
        let (timetable, until) = (self.timetable.clone(), now + SIGN_ON_SECS);
        let since = self.dispatched_until.replace(until);
        let mut due = running_during(&timetable, since.unwrap_or(now), until);
        due.retain(|schedule| since.is_none_or(|since| schedule.departure(0) > since));
        due.retain(|schedule| !self.troubles.is_missed(schedule.dated));
        due.sort_by_key(|schedule| (schedule.departure(0), schedule.dated));
        for schedule in due {
            let is_covered = self.reserved.remove(&schedule.dated);
            if let Some(id) = (!is_covered).then(|| self.free_bus(&schedule, now)).flatten() {
                let duty: VecDeque<_> = duty_after(schedule, &timetable)
                    .take_while(|&trip| !self.troubles.is_missed(trip))
                    .collect();
                self.reserved.extend(&duty);
                let ready = self.troubles.ready(&schedule);
                let journey = Journey::new(&schedule, ready, &timetable, &mut self.rng);
                let (phase, load_percentage) =
                    (self.rng.i64(0..FIX_EVERY_SECS), self.rng.u32(5..60));
                self.working.push(Bus { id, phase, journey, duty, load_percentage });
            }
        }
    }

    fn free_bus(&mut self, schedule: &Schedule<'_>, now: UnixTime) -> Option<Arc<str>> {
        let origin = schedule.pattern.first().position;
        let can_be_there = |&(_, place, since): &(Arc<str>, Position, UnixTime)| {
            place.distance_m(origin) <= SAME_TERMINAL_M + DEADHEAD_MPS * (now - since) as f64
        };
        if let Some(place) = self.parked.iter().position(can_be_there) {
            return Some(self.parked.swap_remove(place).0);
        }
        let size = self.working.len() + self.parked.len();
        (size < self.size_limit).then(|| format!("bus-{}", 101 + size).into())
    }
}

impl Bus {
    fn report(&mut self, now: UnixTime, timetable: &Timetable, rng: &mut Rng) -> Report {
        let schedule = timetable.schedule(self.journey.trip);
        let (along_m, speed) = self.journey.place(&schedule, now);
        let (position, heading) = schedule.pattern.path.at(along_m);
        let mut noise = || GPS_NOISE_M * (rng.f64() + rng.f64() - 1.0);
        let fix = Fix {
            position: position.moved(Vector { east: noise(), north: noise() }),
            speed_mps: Some(speed),
            bearing: (speed > 0.0).then(|| heading.bearing()),
            odometer_m: None,
        };
        // The counter speaks when the doors are open.
        let occupancy = (speed == 0.0).then(|| {
            self.load_percentage =
                self.load_percentage.saturating_add_signed(rng.i32(-4..=4)).min(95);
            Occupancy { percentage: Some(self.load_percentage), count: None }
        });
        let hints = Hints {
            trip_id: Some(schedule.trip.id.clone()),
            start_date: Some(schedule.dated.date),
            start_time: Some(schedule.dated.start),
            ..Hints::default()
        };
        Report {
            vehicle_id: self.id.clone(),
            timestamp: Some(now),
            fix: Some(fix),
            occupancy,
            hints,
        }
    }
}

fn duty_after<'a>(
    first: Schedule<'a>,
    timetable: &'a Timetable,
) -> impl Iterator<Item = DatedTrip> {
    let trips = std::iter::successors(Some(first), |trip| {
        timetable.next_in_duty(trip).filter(|next| {
            next.departure(0) - trip.end() <= LONGEST_LAYOVER_SECS
                && trip.pattern.last().position.distance_m(next.pattern.first().position)
                    <= SAME_TERMINAL_M
        })
    });
    trips.skip(1).map(|trip| trip.dated)
}
