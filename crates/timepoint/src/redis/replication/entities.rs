//! Live vehicles and trips as they stand in Redis, under outside ids. One that cannot be read, or
//! that does not fit the timetable, is left out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use timepoint_engine::lifecycle::{RunId, RunState};
use timepoint_engine::{
    Congestion, Fix, LiveCall, LiveRun, LiveTrip, LiveVehicle, Occupancy, Reason, Stage,
    StopStatus, VEHICLES_LIMIT, Whereabouts,
};
use timepoint_timetable::{DatedTrip, Timetable, UnixTime};

use crate::redis::contracts::{self, Fields};

/// Times are unsigned seconds of this width, so that no sum of them can overflow.
type Secs = u32;

fn secs(time: UnixTime) -> Secs {
    time.0.clamp(0, Secs::MAX.into()) as Secs
}

fn time(secs: Secs) -> UnixTime {
    UnixTime(secs.into())
}

pub fn trip_name(dated: DatedTrip, timetable: &Timetable) -> String {
    format!("{} {} {}", dated.date, dated.start, timetable.schedule(dated).trip_id())
}

pub fn trip_named(name: &str, timetable: &Timetable) -> Option<DatedTrip> {
    let (date, rest) = name.split_once(' ')?;
    let (start, trip_id) = rest.split_once(' ')?;
    timetable.dated_trip(trip_id, date.parse().ok()?, start.parse().ok()?)
}

#[derive(Serialize, Deserialize)]
pub struct Vehicle {
    /// Its place in lists and feeds.
    slot: usize,
    heard: Secs,
    live_until: Secs,
    line: Option<Arc<str>>,
    route_id: Option<Arc<str>>,
    grounds: Reason,
    work: Work,
    trips: Vec<(String, Trip)>,
}

#[derive(Serialize, Deserialize)]
enum Work {
    /// Its position and occupancy are in Databús's keys.
    Run(Run),
    Idle(Fix, Secs, Option<Occupancy>),
}

#[derive(Serialize, Deserialize)]
struct Run {
    id: RunId,
    trip: String,
    state: RunState,
    call: usize,
    status: StopStatus,
    whereabouts: Whereabouts,
    along_m: f64,
    delay_secs: Option<i32>,
    congestion: Option<Congestion>,
}

#[derive(Serialize, Deserialize)]
pub struct Trip {
    vehicle_id: Arc<str>,
    stage: Stage,
    timestamp: Secs,
    live_until: Secs,
    delay_secs: Option<i32>,
    next_call: usize,
    is_at_stop: bool,
    first_call: usize,
    /// Seconds from the time before to the arrival, and on to the departure; the uncertainty; 1 if skipped.
    calls: Vec<(i32, i32, u32, u8)>,
}

impl Vehicle {
    pub fn new(slot: usize, live: &LiveVehicle, timetable: &Timetable) -> Self {
        let LiveVehicle {
            id: _,
            fix,
            timestamp,
            heard,
            live_until,
            occupancy,
            run,
            trips,
            line,
            route,
            grounds,
        } = live;
        let work = match *run {
            Some(run) => Work::Run(Run::new(run, timetable)),
            None => Work::Idle(*fix, secs(*timestamp), *occupancy),
        };
        let trips =
            trips.iter().map(|it| (trip_name(it.dated, timetable), Trip::new(it))).collect();
        Self {
            slot,
            heard: secs(*heard),
            live_until: secs(*live_until),
            line: line.clone(),
            route_id: route.map(|route| timetable.routes[route].id.clone()),
            grounds: *grounds,
            work,
            trips,
        }
    }

    /// With its slot.
    pub fn read(
        self,
        id: &str,
        [position, occupancy]: &[Fields; 2],
        timetable: &Timetable,
    ) -> Option<(usize, LiveVehicle)> {
        let heard = time(self.heard);
        let (run, fix, timestamp, occupancy) = match self.work {
            Work::Idle(fix, timestamp, occupancy) => (None, fix, time(timestamp), occupancy),
            Work::Run(run) => {
                let (fix, timestamp) = contracts::read_position(position)?;
                let timestamp = timestamp.filter(|&it| it <= heard).unwrap_or(heard);
                (Some(run.read(timetable)?), fix, timestamp, contracts::read_occupancy(occupancy))
            }
        };
        let trips = self.trips.into_iter();
        let trips =
            trips.filter_map(|(name, trip)| trip.read(trip_named(&name, timetable)?, timetable));
        let (live_until, trips, line) = (time(self.live_until), trips.collect(), self.line);
        let vehicle = LiveVehicle {
            id: id.into(),
            fix,
            timestamp,
            heard,
            live_until,
            occupancy,
            run,
            trips,
            line,
            route: self.route_id.and_then(|id| timetable.routes.find(&id)),
            grounds: self.grounds,
        };
        (self.slot < VEHICLES_LIMIT).then_some((self.slot, vehicle))
    }
}

impl Run {
    fn new(live: LiveRun, timetable: &Timetable) -> Self {
        let LiveRun { id, trip, state, call, status, whereabouts, along_m, delay_secs, congestion } =
            live;
        let (trip, delay_secs) = (trip_name(trip, timetable), delay_secs.map(|it| it as i32));
        Self { id, trip, state, call, status, whereabouts, along_m, delay_secs, congestion }
    }

    fn read(self, timetable: &Timetable) -> Option<LiveRun> {
        let Self { id, trip, state, call, status, whereabouts, along_m, delay_secs, congestion } =
            self;
        let (trip, delay_secs) = (trip_named(&trip, timetable)?, delay_secs.map(i64::from));
        let live =
            LiveRun { id, trip, state, call, status, whereabouts, along_m, delay_secs, congestion };
        (call <= timetable.schedule(trip).last_call()).then_some(live)
    }
}

impl Trip {
    pub fn new(live: &LiveTrip) -> Self {
        let &LiveTrip { stage, timestamp, next_call, is_at_stop, first_call, .. } = live;
        let mut before = timestamp;
        let calls =
            live.calls.iter().map(|&LiveCall { arrival, departure, uncertainty_secs, skipped }| {
                let running_secs = arrival - std::mem::replace(&mut before, departure);
                (
                    running_secs as i32,
                    (departure - arrival) as i32,
                    uncertainty_secs,
                    skipped.into(),
                )
            });
        Self {
            vehicle_id: live.vehicle_id.clone(),
            stage,
            timestamp: secs(timestamp),
            live_until: secs(live.live_until),
            delay_secs: live.delay_secs.map(|it| it as i32),
            next_call,
            is_at_stop,
            first_call,
            calls: calls.collect(),
        }
    }

    pub fn read(self, dated: DatedTrip, timetable: &Timetable) -> Option<Arc<LiveTrip>> {
        let Self { vehicle_id, stage, next_call, is_at_stop, first_call, .. } = self;
        let end = first_call.checked_add(self.calls.len())?;
        if end != timetable.schedule(dated).times.len() || !(first_call..=end).contains(&next_call)
        {
            return None;
        }
        let (timestamp, live_until) = (time(self.timestamp), time(self.live_until));
        let mut departure = timestamp;
        let calls =
            self.calls.into_iter().map(|(running_secs, dwell_secs, uncertainty_secs, skipped)| {
                let arrival = departure + i64::from(running_secs);
                departure = arrival + i64::from(dwell_secs);
                LiveCall { arrival, departure, uncertainty_secs, skipped: skipped == 1 }
            });
        Some(Arc::new(LiveTrip {
            dated,
            vehicle_id,
            stage,
            timestamp,
            live_until,
            delay_secs: self.delay_secs.map(i64::from),
            next_call,
            is_at_stop,
            first_call,
            calls: calls.collect(),
        }))
    }
}
