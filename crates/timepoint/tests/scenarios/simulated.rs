//! Seeded property tests on the simulated town.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;
use timepoint_engine::lifecycle::RunState;
use timepoint_engine::{Engine, EventKind, Hints, Snapshot};
use timepoint_sim::{Fleet, Town, busy_time};
use timepoint_timetable::geometry::Vector;
use timepoint_timetable::gtfs::{self, LoadOptions};
use timepoint_timetable::{DAY_SECS, ServiceDate, Timetable, UnixTime};

/// 23:00 on 2024-05-06, so that each run crosses into the next service day.
pub const START: UnixTime = UnixTime(1_715_036_400);
const SECS: i64 = 2 * 3600;

pub fn town(seed: u64) -> Arc<Timetable> {
    let town = Town { vehicles: 0, zone: "UTC".into(), today: "20240506".parse().unwrap(), seed };
    let loaded = gtfs::load(&town.zip().unwrap(), LoadOptions::default()).unwrap();
    assert_eq!(loaded.problems.count, 0);
    Arc::new(loaded.timetable)
}

fn check(snapshot: &Snapshot, now: UnixTime) {
    let mut seen = HashSet::new();
    for trip in snapshot.trips(now) {
        assert!(seen.insert(trip.dated) && trip.timestamp <= now);
        assert!(trip.calls.iter().all(|call| call.arrival <= call.departure));
        assert!(trip.calls.is_sorted_by(|a, b| a.departure < b.arrival));
        assert!(
            trip.first_call + trip.calls.len()
                <= snapshot.timetable.schedule(trip.dated).times.len()
        );
    }
}

#[test]
fn with_lost_fixes_and_no_bearings_every_trip_completes_with_each_call_visited_once() {
    for (seed, keep_one_in) in [(1, 1), (2, 3), (3, 6)] {
        let timetable = town(seed);
        let (mut fleet, mut engine) =
            (Fleet::new(timetable.clone(), usize::MAX, seed), Engine::new(timetable.clone(), 0));
        let (mut visits, mut completed) = (HashMap::<_, Vec<_>>::new(), 0);
        for now in (0..SECS).map(|second| START + second) {
            engine.tick(now);
            for mut report in
                fleet.reports(now).into_iter().filter(|_| now.0 / 5 % keep_one_in == 0)
            {
                report.fix.iter_mut().for_each(|fix| (fix.bearing, fix.speed_mps) = (None, None));
                engine.report(&report, now).unwrap();
            }
            check(engine.snapshot(), now);
            for event in engine
                .drain_events()
                .filter(|event| timetable.schedule(event.trip).departure(0) > START)
            {
                match event.kind {
                    EventKind::Made { .. } | EventKind::Scored { .. } => {}
                    EventKind::Visit { visit, .. } => {
                        visits.entry(event.run).or_default().push((visit.call, visit.skipped));
                    }
                    EventKind::Transition(transition, _) if !transition.to.is_final() => {}
                    EventKind::Transition(transition, _)
                        if transition.to == RunState::Completed =>
                    {
                        let (visited, calls) =
                            (&visits[&event.run], timetable.schedule(event.trip).times.len());
                        assert!(visited.len() + 1 >= calls, "seed {seed}: {event:?} {visited:?}");
                        assert!(
                            visited.iter().enumerate().all(|(call, &visit)| visit == (call, false))
                        );
                        completed += 1;
                    }

                    _ => assert!(!visits.contains_key(&event.run), "seed {seed}: {event:?}"),
                }
            }
        }
        assert!(completed > 60, "seed {seed}: {completed}");
    }
}

#[test]
fn nonsense_never_breaks_what_is_published_and_silence_clears_it_all() {
    for seed in 0..5 {
        let (timetable, mut rng) = (town(seed), Rng::with_seed(seed));
        let (mut fleet, mut engine) =
            (Fleet::new(timetable.clone(), usize::MAX, seed), Engine::new(timetable.clone(), 0));
        let mut earlier_hints = Vec::new();
        for now in (0..SECS).map(|second| START + second) {
            engine.tick(now);
            for mut report in fleet.reports(now) {
                earlier_hints.push(report.hints.clone());
                let fix = report.fix.as_mut().unwrap();
                match rng.u8(..40) {
                    0 => {
                        fix.position = fix
                            .position
                            .moved(Vector::towards(rng.f64() * 360.0) * rng.f64() * 3000.0);
                    }
                    1 => fix.bearing = Some(rng.f64() * 360.0),
                    2 => report.timestamp = Some(now + rng.i64(-600..=60)),
                    3 => report.hints = earlier_hints[rng.usize(..earlier_hints.len())].clone(),
                    4 => report.vehicle_id = format!("bus-{}", rng.u8(101..120)).into(),
                    5 => report.timestamp = None,
                    _ => {}
                }
                if seed == 4 {
                    report.hints = Hints::default();
                }
                engine.report(&report, now).unwrap();
            }
            check(engine.snapshot(), now);
        }
        engine.tick(START + SECS + 86_400);
        assert_eq!(
            engine.snapshot().trips(START).count() + engine.snapshot().vehicles(START).count(),
            0
        );
    }
}

/// Of the fixes sent away from the terminals, every 30 s and with no hints: the percentage put on
/// the right trip.
fn found_percentage(timetable: &Arc<Timetable>, start: UnixTime, secs: i64) -> f64 {
    let mut fleet = Fleet::new(timetable.clone(), usize::MAX, 1);
    let mut engine = Engine::new(timetable.clone(), 0);
    let (mut asked, mut right) = (0, 0);
    for now in (0..secs).map(|second| start + second) {
        engine.tick(now);
        for mut report in fleet.reports(now).into_iter().filter(|_| now.0 / 5 % 6 == 0) {
            let truth = std::mem::take(&mut report.hints);
            let (date, time) = (truth.start_date.unwrap(), truth.start_time.unwrap());
            let truth = timetable.dated_trip(&truth.trip_id.unwrap(), date, time).unwrap();
            let found = engine.report(&report, now).unwrap().run.map(|run| run.trip);
            let (pattern, fix) = (timetable.schedule(truth).pattern, report.fix.unwrap());
            let ends = [pattern.first(), pattern.last()];
            if ends.iter().all(|end| end.position.distance_m(fix.position) > 150.0) {
                asked += 1;
                right += i32::from(found == Some(truth));
            }
        }
        engine.drain_events().count();
    }
    100.0 * f64::from(right) / f64::from(asked)
}

#[test]
fn the_towns_trips_are_found_without_hints() {
    let percentage = found_percentage(&town(1), START + 6 * 3600, 6 * 3600);
    assert!(percentage >= 98.0, "{percentage}");
}

#[test]
fn a_weekday_of_a_real_timetable_is_found_without_hints() {
    let Some(reference) = std::env::var_os("REFERENCE_DATA") else {
        return eprintln!("skipped: REFERENCE_DATA is not set");
    };
    let feed = std::fs::read(std::path::Path::new(&reference).join("data/feeds/hart-2018.zip"));
    let loaded = gtfs::load(&feed.unwrap().into(), LoadOptions::default()).unwrap();
    let timetable = Arc::new(loaded.timetable);
    let day = ServiceDate::at(busy_time(&timetable, START), &timetable.zone);
    let percentage = found_percentage(&timetable, day.origin(&timetable.zone) + 3 * 3600, DAY_SECS);
    assert!(percentage >= 97.0, "{percentage}");
}
