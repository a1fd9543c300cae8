//! How much each sign of a delay counts at each horizon: a regression on absolute error.

use std::array;

use serde::{Deserialize, Serialize};
use timepoint_timetable::UnixTime;

use super::horizon::{KNOTS, knots};

const SIGNS: usize = 11;
/// The prior is as strong as this many arrivals. Those of one trip share their luck, so it is many.
const PRIOR_ARRIVALS: f64 = 100.0;
/// An error under this share of a typical one counts by its square, which keeps the fit stable.
const SMALL_ERROR: f32 = 0.5;
/// Arrivals fade over this many hours of service, which is a few weeks.
const MEMORY_HOURS: f64 = 500.0;

/// What suggests that a vehicle will take longer to a call than it usually does, in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    /// What the usual times add to the timetable's, in case that is too much or too little.
    pub usual: f32,
    /// The timetable's rounding to minutes, undone.
    pub rounding: f32,
    pub hour: f32,
    pub vehicles_ahead: f32,
    /// What they lost where they all met congestion, which the others cut back as outliers.
    pub jam: f32,
    /// Waiting for the timetable, or dawdling, while early.
    pub holding: f32,
    pub trip_pace: f32,
    pub vehicle_pace: f32,
    pub lateness: f32,
    /// How late vehicles leave this terminal.
    pub terminal: f32,
    /// 1 while it has yet to leave a terminal, whichever that is.
    pub waiting: f32,
}

impl Signs {
    /// The weights to start from: all of a wait, most of the rounding, half of what other vehicles
    /// show, a quarter of what may be passing, and a tenth of any lateness made up.
    const PRIOR: Self = Self {
        usual: 0.0,
        rounding: 0.75,
        hour: 0.5,
        vehicles_ahead: 0.5,
        jam: 0.25,
        holding: 1.0,
        trip_pace: 0.25,
        vehicle_pace: 0.25,
        lateness: -0.1,
        terminal: 1.0,
        waiting: 0.0,
    };
    /// How far each may well be from that in some city.
    const DOUBT: Self = Self {
        usual: 0.3,
        rounding: 0.3,
        hour: 0.3,
        vehicles_ahead: 0.3,
        jam: 0.3,
        holding: 0.3,
        trip_pace: 0.3,
        vehicle_pace: 0.3,
        lateness: 0.3,
        terminal: 0.3,
        waiting: 30.0,
    };

    fn list(&self) -> [f32; SIGNS] {
        [
            self.usual,
            self.rounding,
            self.hour,
            self.vehicles_ahead,
            self.jam,
            self.holding,
            self.trip_pace,
            self.vehicle_pace,
            self.lateness,
            self.terminal,
            self.waiting,
        ]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weights {
    by_knot: [[f32; SIGNS]; KNOTS],
    fits: [Fit; KNOTS],
    hour: i64,
}

/// The sums of a weighted least-squares fit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Fit {
    sign_by_sign: [[f64; SIGNS]; SIGNS],
    sign_by_outcome: [f64; SIGNS],
}

impl Default for Weights {
    fn default() -> Self {
        Self { by_knot: [Signs::PRIOR.list(); KNOTS], fits: Default::default(), hour: 0 }
    }
}

impl Weights {
    /// The seconds to add to a journey that usually takes `usual_secs`.
    pub fn correction_secs(&self, usual_secs: f32, signs: &Signs) -> f32 {
        let ([(near, near_share), (far, far_share)], signs) = (knots(usual_secs), signs.list());
        let terms: [f32; SIGNS] = array::from_fn(|sign| {
            (near_share * self.by_knot[near][sign] + far_share * self.by_knot[far][sign])
                * signs[sign]
        });
        terms.iter().sum()
    }

    /// Least squares minimises absolute error when each case is weighted by one over its error.
    pub fn learn(&mut self, usual_secs: f32, signs: &Signs, excess_secs: f32, now: UnixTime) {
        self.fade(now);
        let typical_secs = typical_error_secs(usual_secs);
        let error_secs = (excess_secs - self.correction_secs(usual_secs, signs)).abs();
        let weight = 1.0 / (typical_secs * error_secs.max(SMALL_ERROR * typical_secs));
        let signs = signs.list().map(f64::from);
        for (knot, share) in knots(usual_secs) {
            self.fits[knot].add(&signs, excess_secs.into(), (weight * share).into());
            self.fits[knot].improve(&mut self.by_knot[knot]);
        }
    }

    fn fade(&mut self, now: UnixTime) {
        if now.0 / 3600 > self.hour {
            self.hour = now.0 / 3600;
            for Fit { sign_by_sign, sign_by_outcome } in &mut self.fits {
                for sum in sign_by_sign.iter_mut().flatten().chain(sign_by_outcome) {
                    *sum *= 1.0 - 1.0 / MEMORY_HOURS;
                }
            }
        }
    }
}

/// Chance delays add up like a random walk: about a minute and a half in a quarter of an hour.
fn typical_error_secs(usual_secs: f32) -> f32 {
    3.0 * (usual_secs.max(0.0) + 60.0).sqrt()
}

impl Fit {
    fn add(&mut self, signs: &[f64; SIGNS], outcome: f64, weight: f64) {
        for (row, sign) in signs.iter().enumerate() {
            self.sign_by_outcome[row] += weight * sign * outcome;
            for (sum, other) in self.sign_by_sign[row].iter_mut().zip(signs) {
                *sum += weight * sign * other;
            }
        }
    }

    /// One Gauss-Seidel sweep. The best weights move slowly, so one an arrival keeps up with them.
    fn improve(&self, weights: &mut [f32; SIGNS]) {
        let (priors, doubts) = (Signs::PRIOR.list(), Signs::DOUBT.list());
        for (sign, row) in self.sign_by_sign.iter().enumerate() {
            let stiffness = PRIOR_ARRIVALS / f64::from(doubts[sign].powi(2));
            let explained: f64 =
                row.iter().zip(&*weights).map(|(sum, &it)| sum * f64::from(it)).sum();
            let pull = stiffness * f64::from(priors[sign] - weights[sign]);
            let step = (self.sign_by_outcome[sign] - explained + pull) / (row[sign] + stiffness);
            weights[sign] += step as f32;
        }
    }
}
