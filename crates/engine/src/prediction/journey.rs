//! A vehicle's way along the calls ahead, as the model expects it to go.

use timepoint_timetable::{Schedule, UnixTime};

use super::carried::{has_slack, leaves, running_secs};
use super::link::Outlook;
use super::pace::Pace;
use super::weights::{Signs, Weights};
use crate::tracking::AT_STOP_M;

/// Further off its time than this, a vehicle behaves no differently, or is on another trip.
const OFF_TIME_LIMIT_SECS: f32 = 600.0;
/// Lateness is made up gradually: half of what ever will be, within a typical ride.
const RECOVERY_SECS: f32 = 900.0;
/// How a journey's variance grows, in square seconds a second: two minutes' spread in fifteen.
const VARIANCE_RATE: f32 = 16.0;

/// How early a vehicle is to leave a call, as far as that can make it hold. One that is expected on
/// time after `usual_secs` may yet be early, so this is rounded off by the spread of that journey.
pub fn early_secs(schedule: &Schedule<'_>, call: usize, leaves: UnixTime, usual_secs: f32) -> f32 {
    if call == 0 {
        return 0.0;
    }
    let lead_secs = (schedule.departure(call) - leaves) as f32;
    let spread_secs = (lead_secs * lead_secs + VARIANCE_RATE * usual_secs).sqrt();
    let early_secs = (0.5 * (lead_secs + spread_secs)).min(OFF_TIME_LIMIT_SECS);
    if schedule.trip.keeps_headway() { 0.0 } else { early_secs }
}

/// How much of the link to a call is ahead of a place. `None` if the link has yet to begin there.
pub fn share_left(schedule: &Schedule<'_>, call: usize, from_m: f64) -> Option<f32> {
    let [start_m, end_m] =
        [call - 1, call].map(|it| schedule.pattern.calls[it].along_m - AT_STOP_M);
    (from_m > start_m).then(|| ((end_m - from_m) / (end_m - start_m).max(1.0)).max(0.0) as f32)
}

/// It starts from a known time: the vehicle's latest fix, or a departure that it waits for.
#[derive(Clone, Copy, Debug)]
pub struct Journey {
    pub start: UnixTime,
    /// What it usually takes so far.
    pub usual_secs: f32,
    pub signs: Signs,
}

impl Journey {
    pub fn starting(start: UnixTime) -> Self {
        Self { start, usual_secs: 0.0, signs: Signs::default() }
    }

    pub fn from_terminal(start: UnixTime, terminal: &Outlook) -> Self {
        let signs = Signs { terminal: terminal.usual, waiting: 1.0, ..Signs::default() };
        Self { signs, ..Self::starting(start) }
    }

    /// Goes on to a call: from the one before, after any hold there, or over the share that is left.
    pub fn travel(
        &mut self,
        schedule: &Schedule<'_>,
        call: usize,
        left: Option<f32>,
        link: &Outlook,
    ) {
        if left.is_none() {
            let leaves = self.start + (self.usual_secs + self.signs.holding) as i64;
            self.signs.holding +=
                link.holds * early_secs(schedule, call - 1, leaves, self.usual_secs);
        }
        let share = left.unwrap_or(1.0);
        self.usual_secs += share * (running_secs(schedule, call) + link.usual).max(0.0);
        let signs = &mut self.signs;
        signs.usual += share * link.usual;
        signs.rounding += share * link.rounding;
        signs.hour += share * link.hour;
        signs.vehicles_ahead += share * link.vehicles_ahead;
        signs.jam += share * link.jam;
    }

    /// The likeliest time of arrival at the call that it has come to: as often too early as too late.
    pub fn arrive(
        &mut self,
        schedule: &Schedule<'_>,
        call: usize,
        pace: &Pace,
        weights: &Weights,
    ) -> UnixTime {
        let Self { start, usual_secs, ref mut signs } = *self;
        if !schedule.trip.keeps_headway() {
            let late_secs = (start - schedule.arrival(call)) as f32 + usual_secs + signs.holding;
            let recovery = usual_secs / (usual_secs + RECOVERY_SECS);
            signs.lateness = late_secs.clamp(0.0, OFF_TIME_LIMIT_SECS) * recovery;
        }
        signs.trip_pace = pace.on_trip() * usual_secs;
        signs.vehicle_pace = pace.of_vehicle() * usual_secs;
        // No sign makes a vehicle go at over twice its usual speed.
        let correction_secs = weights.correction_secs(usual_secs, signs).max(-usual_secs / 2.0);
        start + (usual_secs + correction_secs + 0.5) as i64
    }

    /// A vehicle that waits out the timetable's slack at a call starts afresh from there.
    pub fn dwell(&mut self, schedule: &Schedule<'_>, call: usize, arrival: UnixTime) {
        let departure = leaves(schedule, call, arrival);
        if has_slack(schedule, call) && departure == schedule.departure(call) {
            *self = Self::starting(departure);
        } else {
            self.usual_secs += (departure - arrival) as f32;
        }
    }
}
