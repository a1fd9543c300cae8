//! How far off predictions turn out to be, by the time ahead.

use serde::{Deserialize, Serialize};

use super::horizon::{KNOTS, KNOTS_SECS, knots};

/// The share of arrivals that fall outside the uncertainty, which makes it an 80% interval.
const MISSES: f32 = 0.2;
/// The first arrivals move an interval by a few per cent each, and later ones by this at least, so
/// that a few thousand of them catch up with a change in the weather.
const FIRST_STEP: f32 = 0.05;
const LEAST_STEP: f32 = 0.004;
/// Arrivals are timed between fixes, and so are known no better than this.
const LEAST_SECS: f32 = 10.0;

/// One traffic light, plus a sixth of the time ahead.
pub fn rule_of_thumb(ahead_secs: u32) -> u32 {
    30 + ahead_secs / 6
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Uncertainty {
    secs: [f32; KNOTS],
    steps: [f32; KNOTS],
}

impl Default for Uncertainty {
    fn default() -> Self {
        let secs = KNOTS_SECS.map(|ahead_secs| rule_of_thumb(ahead_secs as u32) as f32);
        Self { secs, steps: [FIRST_STEP; KNOTS] }
    }
}

impl Uncertainty {
    pub fn secs(&self, ahead_secs: f32) -> f32 {
        knots(ahead_secs).iter().map(|&(knot, share)| share * self.secs[knot]).sum()
    }

    /// Widens at a miss four times as much as it narrows at a hit, and so settles at one miss in five.
    pub fn learn(&mut self, ahead_secs: f32, error_secs: f32) {
        let push = if error_secs.abs() > self.secs(ahead_secs) { 1.0 - MISSES } else { -MISSES };
        for (knot, share) in knots(ahead_secs) {
            let step = &mut self.steps[knot];
            self.secs[knot] = (self.secs[knot] * (1.0 + *step * share * push)).max(LEAST_SECS);
            *step = (*step * (1.0 - *step * share * MISSES)).max(LEAST_STEP);
        }
    }
}
