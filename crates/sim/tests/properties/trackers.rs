//! What a simulated fleet's trackers send. Its vehicles also stand still now and then, for up to
//! twenty minutes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use timepoint_engine::{Hints, Report};
use timepoint_sim::Fleet;
use timepoint_timetable::geometry::{Position, Vector};
use timepoint_timetable::{ServiceTime, Timetable, UnixTime};

pub struct Trackers {
    fleet: Fleet,
    timetable: Arc<Timetable>,
    by_vehicle: BTreeMap<Arc<str>, Tracker>,
    /// Reports on their way, each with when it arrives.
    held: Vec<(UnixTime, Report)>,
    is_wild: bool,
    rng: Rng,
}

struct Tracker {
    /// Where the simulation has been, and this vehicle has yet to go.
    ahead: VecDeque<Report>,
    here: Option<Report>,
    stands_until: UnixTime,
    every_secs: i64,
    /// Which of the ways to name a trip it has.
    habit: u8,
}

impl Trackers {
    /// They name their trips, and every report is true and prompt.
    pub fn sound(timetable: Arc<Timetable>, mut rng: Rng) -> Self {
        let fleet = Fleet::new(timetable.clone(), 6, rng.u64(..));
        Self {
            fleet,
            timetable,
            by_vehicle: BTreeMap::new(),
            held: Vec::new(),
            is_wild: false,
            rng,
        }
    }

    pub fn wild(timetable: Arc<Timetable>, rng: Rng) -> Self {
        Self { is_wild: true, ..Self::sound(timetable, rng) }
    }

    /// Ask for each second in turn. The trackers' clocks are `skew_secs` ahead.
    pub fn reports(&mut self, now: UnixTime, skew_secs: i64) -> Vec<Report> {
        let (rng, habits) = (&mut self.rng, if self.is_wild { 8 } else { 2 });
        for report in self.fleet.reports(now) {
            let tracker =
                self.by_vehicle.entry(report.vehicle_id.clone()).or_insert_with(|| Tracker {
                    ahead: VecDeque::new(),
                    here: None,
                    stands_until: now,
                    every_secs: rng.choice([1, 5, 5, 15, 30, 120]).unwrap(),
                    habit: rng.u8(..habits),
                });
            tracker.ahead.push_back(report);
        }
        let sent =
            self.by_vehicle.values_mut().filter_map(|it| it.report(now, &self.timetable, rng));
        for mut report in sent.collect::<Vec<_>>() {
            report.timestamp = Some(now + skew_secs);
            let delay_secs = if self.is_wild { self.spoil(&mut report, now) } else { 0 };
            self.held.push((now + delay_secs, report));
        }
        self.held.extract_if(.., |(arrives, _)| *arrives <= now).map(|(_, it)| it).collect()
    }

    /// Returns how late it will be.
    fn spoil(&mut self, report: &mut Report, now: UnixTime) -> i64 {
        let (rng, fix) = (&mut self.rng, report.fix.as_mut().unwrap());
        match rng.u16(..600) {
            0..10 => {
                let away = Vector::towards(rng.f64() * 360.0) * rng.f64() * 900.0;
                fix.position = fix.position.moved(away);
            }
            10 => {
                let latitude = rng.choice([-90.0, 0.0, 90.0]).unwrap();
                fix.position = Position { latitude, longitude: 180.0 };
            }
            11..20 => {
                (fix.bearing, fix.speed_mps) = (Some(rng.f64() * 360.0), Some(rng.f64() * 150.0));
            }
            20..30 => report.timestamp = report.timestamp.map(|it| it + rng.i64(-600..90)),
            30..40 => report.timestamp = None,
            40..50 => report.fix = None,
            50..60 => self.held.push((now + rng.i64(0..60), report.clone())),
            60..70 => return rng.i64(1..900),
            70..73 => report.vehicle_id = rng.choice(self.by_vehicle.keys()).unwrap().clone(),
            73 => report.hints.trip_ended = true,
            74 => report.hints.trip_id = Some(format!("T{}", rng.u8(..12)).into()),
            75 => report.hints.start_time = Some(ServiceTime(rng.i32(0..200_000))),
            76 => {
                report.hints.start_date =
                    report.hints.start_date.map(|it| it.plus_days(rng.i32(-1..=1)));
            }
            _ => {}
        }
        0
    }
}

impl Tracker {
    fn report(&mut self, now: UnixTime, timetable: &Timetable, rng: &mut Rng) -> Option<Report> {
        if now.0 % 5 == 0 && now >= self.stands_until {
            self.here = self.ahead.pop_front();
            let is_halted = self.here.as_ref()?.fix?.speed_mps == Some(0.0);
            if rng.u16(..if is_halted { 60 } else { 600 }) == 0 {
                self.stands_until = now + rng.i64(30..1200);
            }
        }
        let mut report = self.here.clone().filter(|_| now.0 % self.every_secs == 0)?;
        if now < self.stands_until {
            let fix = report.fix.as_mut()?;
            fix.position = fix.position.moved(Vector::towards(rng.f64() * 360.0) * rng.f64() * 4.0);
            (fix.speed_mps, fix.bearing) = (Some(0.0), None);
        }
        let trip = &timetable.trips[timetable.trips.find(report.hints.trip_id.as_ref()?)?];
        let (route_id, none) = (Some((*timetable.route_of(trip).id).into()), Hints::default());
        report.hints = match self.habit {
            0 => report.hints,
            1 | 2 => Hints { trip_id: report.hints.trip_id, ..none },
            3 => Hints { route_id, ..none },
            4 => Hints { line: route_id, trip_number: trip.number, ..none },
            5 => Hints { block_id: trip.block.map(|it| timetable.blocks.id(it).into()), ..none },
            _ => none,
        };
        Some(report)
    }
}
