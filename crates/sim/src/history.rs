//! Made-up runs of a day that has passed, with no fixes behind them.

use fastrand::Rng;
use timepoint_engine::StopVisit;
use timepoint_engine::lifecycle::{Actor, RunId, RunState};
use timepoint_store::{RunRecord, TripRecord, Visit};
use timepoint_timetable::{BlockIdx, Schedule, ServiceDate, Timetable, UnixTime};

use crate::journey::Journey;

/// One trip in this many has no vehicle.
const MISSED_ONE_IN: u8 = 70;
/// The hours of the rush, and how late a vehicle may then be ready to leave.
const RUSH_HOURS: [i32; 5] = [7, 8, 16, 17, 18];
const RUSH_SECS: i64 = 240;

/// The runs of a service day that were due to end by `until`. A fleet that sets out then has the rest.
pub fn past_runs(
    timetable: &Timetable,
    date: ServiceDate,
    until: UnixTime,
    seed: u64,
) -> impl Iterator<Item = (RunRecord, Vec<Visit>)> {
    let origin = date.origin(&timetable.zone);
    let mut rng = Rng::with_seed(seed ^ origin.0 as u64);
    let patterns = timetable.patterns.iter();
    let trips = patterns.flat_map(move |it| timetable.starting(it, (date, origin), origin..=until));
    trips.filter_map(move |schedule| {
        let is_rush = RUSH_HOURS.contains(&(schedule.dated.start.0 / 3600));
        let ready = schedule.departure(0) + if is_rush { rng.i64(0..RUSH_SECS) } else { 0 };
        let journey = Journey::new(&schedule, ready, timetable, &mut rng);
        (rng.u8(..MISSED_ONE_IN) > 0 && schedule.end() <= until)
            .then(|| record(&schedule, &journey, timetable, &mut rng))
    })
}

fn record(
    schedule: &Schedule<'_>,
    journey: &Journey,
    timetable: &Timetable,
    rng: &mut Rng,
) -> (RunRecord, Vec<Visit>) {
    let requested = schedule.departure(0).timestamp();
    let tail = std::array::from_fn(|_| rng.u8(..));
    let id = uuid::Builder::from_unix_timestamp_millis(requested.as_millisecond() as u64, &tail);
    let duty = schedule.trip.block.map_or(schedule.dated.trip.index(), BlockIdx::index);
    let run = RunRecord {
        id: RunId(id.into_uuid()),
        vehicle_id: format!("bus-{}", 101 + duty).into(),
        operator_id: None,
        trip: TripRecord::new(schedule.dated, timetable, ""),
        state: RunState::Completed,
        actor: Actor::System,
        requested,
        changed: journey.end().timestamp(),
    };
    let visits = journey.times.iter().enumerate().map(|(call, &(arrival, departure))| {
        Visit::new(StopVisit { call, arrival, departure, skipped: false }, schedule, timetable)
    });
    (run, visits.collect())
}
