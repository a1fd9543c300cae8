//! How one simulated vehicle really runs one trip: leaving late, dwelling, and losing time.

use fastrand::Rng;
use timepoint_timetable::{DatedTrip, Route, Schedule, Timetable, UnixTime};

const TOP_BUS_SPEED_MPS: f64 = 22.0;
const TOP_SPEED_MPS: f64 = 45.0;
/// A driver this far ahead of time waits at the stop.
const EARLIEST_SECS: i64 = 45;

#[derive(Debug)]
pub struct Journey {
    pub trip: DatedTrip,
    /// The real arrival and departure at each call.
    pub times: Vec<(UnixTime, UnixTime)>,
}

impl Journey {
    pub fn new(
        schedule: &Schedule<'_>,
        ready: UnixTime,
        timetable: &Timetable,
        rng: &mut Rng,
    ) -> Self {
        let is_bus = timetable.routes[schedule.pattern.route].route_type == Route::BUS;
        let top_speed_mps = if is_bus { TOP_BUS_SPEED_MPS } else { TOP_SPEED_MPS };
        let slow_start_secs = if rng.u8(..6) == 0 { rng.i64(60..240) } else { rng.i64(0..30) };
        let mut left = schedule.departure(0).max(ready) + slow_start_secs;
        let pace = 0.95 + 0.25 * rng.f64();
        let mut times = vec![(left, left)];
        for (call, link) in (1..).zip(schedule.pattern.calls.windows(2)) {
            let planned_secs = (schedule.arrival(call) - schedule.departure(call - 1)) as f64;
            let dwell_secs =
                if rng.u8(..4) == 0 { 0 } else { rng.i64(8..25).min(planned_secs as i64 / 3) };
            let running_secs = planned_secs * pace * (0.8 + 0.4 * rng.f64()) - dwell_secs as f64;
            let fastest_secs = (link[1].along_m - link[0].along_m) / top_speed_mps;
            let arrival = left + running_secs.max(fastest_secs).max(1.0).ceil() as i64;
            let waits = schedule.departure(call) > schedule.arrival(call);
            left = (arrival + dwell_secs)
                .max(schedule.departure(call) - if waits { 0 } else { EARLIEST_SECS });
            times.push((arrival, left));
        }
        Self { trip: schedule.dated, times }
    }

    pub fn end(&self) -> UnixTime {
        self.times[self.times.len() - 1].0
    }

    /// The distance along the path, and the speed.
    pub fn place(&self, schedule: &Schedule<'_>, now: UnixTime) -> (f64, f64) {
        let calls = &schedule.pattern.calls;
        let reached = self.times.partition_point(|&(arrival, _)| arrival <= now).max(1) - 1;
        let left = self.times[reached].1;
        match self.times.get(reached + 1) {
            Some(&(arrival, _)) if now > left => {
                let speed =
                    (calls[reached + 1].along_m - calls[reached].along_m) / (arrival - left) as f64;
                (calls[reached].along_m + speed * (now - left) as f64, speed)
            }
            _ => (calls[reached].along_m, 0.0),
        }
    }
}
