//! How much a delay is doubted.
//!
//! Each spread is about how far nine buses in ten are from the usual delay, on that side of it.
//! Beyond it the doubt grows slowly, since any city has a few buses that are far later.

use timepoint_timetable::Schedule;

/// Drivers aim to be a little late, because being early is a fault.
const USUAL_SECS: f64 = 60.0;
const LEAVING_SECS: f64 = 200.0;
/// Delays spread as a trip goes on.
const RUNNING_EARLY_SECS: f64 = 300.0;
const RUNNING_LATE_SECS: f64 = 600.0;
/// How fast the tails fall: as those of Student's t with five degrees of freedom.
const TAIL: f64 = 3.0;
/// A usual layover. A wait this long for a departure is one unit of doubt.
const LAYOVER_SECS: f64 = 900.0;
/// A lap has no delay, so it is doubted as a trip of ordinary punctuality is.
const LAP: f64 = 0.5;

#[derive(Clone, Copy)]
pub enum Phase {
    Waiting,
    Leaving,
    Running,
}

pub fn doubt(phase: Phase, delay_secs: i64, schedule: &Schedule<'_>) -> f64 {
    let off_secs = delay_secs as f64 - USUAL_SECS;
    let spread_secs = match (phase, off_secs < 0.0) {
        _ if schedule.trip.keeps_headway() => return LAP,
        (Phase::Waiting, true) => return (-delay_secs).max(0) as f64 / LAYOVER_SECS,
        (Phase::Waiting | Phase::Leaving, _) => LEAVING_SECS,
        (Phase::Running, true) => RUNNING_EARLY_SECS,
        (Phase::Running, false) => RUNNING_LATE_SECS,
    };
    TAIL * (off_secs / spread_secs).powi(2).ln_1p()
}
