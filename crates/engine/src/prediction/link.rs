//! What is known of one link: the way from arriving at a stop to arriving at the next.
//!
//! Times are kept as excesses over the timetable's, so that its shape over the day is not lost, and
//! every mean counts a few imaginary vehicles that kept to it.

use serde::{Deserialize, Serialize};
use timepoint_timetable::{DAY_SECS, Schedule, UnixTime};

use super::congestion::{Congestion, Witness, Witnesses};

/// The timetable, or the usual time, counts as this many vehicles.
const PRIOR_PASSES: f32 = 3.0;
/// A mean follows about this many of the latest vehicles, which makes its error a few seconds.
const MEMORY_PASSES: f32 = 30.0;
/// The vehicles ahead fade over about as long as a peak lasts.
const AHEAD_FADES_SECS: f32 = 2.0 * 3600.0;
/// A time further from the usual one than a red light and half as much again is cut back to that.
const OUTLIER_SECS: f32 = 45.0;
const OUTLIER_SHARE: f32 = 0.5;
/// The network's habit of holding counts as much as thirty vehicles that were a minute early.
const HOLDING_PRIOR: f32 = 30.0 * 60.0 * 60.0;
/// Few vehicles are early, so holding takes ten times as many to learn.
const HOLDING_MEMORY_PASSES: f32 = 10.0 * MEMORY_PASSES;
/// Congestion is judged only against a usual time that is mostly measured.
const KNOWN_PASSES: f32 = 2.0 * PRIOR_PASSES;
/// Times are learned for every second hour, which is enough to outline a peak.
const DAY_STEPS: usize = 12;

/// An hour of a weekday or of the weekend.
#[derive(Clone, Copy, Debug)]
pub struct Hour {
    day: usize,
    steps: f32,
}

impl Hour {
    pub fn of(schedule: &Schedule<'_>, call: usize) -> Self {
        let days = (schedule.departure(call) - schedule.day_origin()) as f32 / DAY_SECS as f32;
        Self { day: usize::from(schedule.dated.date.is_weekend()), steps: days * DAY_STEPS as f32 }
    }

    /// The two steps of the day around it, each with its share.
    fn around(self) -> [(usize, f32); 2] {
        let (step, share) = (self.steps as usize, self.steps.fract());
        [(step % DAY_STEPS, 1.0 - share), ((step + 1) % DAY_STEPS, share)]
    }
}

/// One vehicle's time over a link.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub vehicle: u32,
    pub time: UnixTime,
    pub hour: Hour,
    pub planned_secs: f32,
    pub excess_secs: f32,
    /// How early it was at the start.
    pub early_secs: f32,
    /// Less than 1 if it was timed between fixes far apart.
    pub weight: f32,
}

/// How a pass compared with the usual time. An outlier has been cut back.
#[derive(Clone, Copy, Debug)]
pub struct Surprise {
    pub usual_secs: f32,
    pub lost_secs: f32,
}

/// What a link holds for a vehicle about to take it. The seconds add to the timetable's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outlook {
    pub usual: f32,
    pub rounding: f32,
    pub hour: f32,
    pub vehicles_ahead: f32,
    pub jam: f32,
    /// The share of its earliness that a vehicle gives up here.
    pub holds: f32,
    pub congestion: Option<Congestion>,
}

/// How a vehicle's time rises with its earliness: the sums of a regression.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Holding {
    spread: f32,
    together: f32,
}

impl Holding {
    pub fn share(self, prior: f32) -> f32 {
        ((self.together + HOLDING_PRIOR * prior) / (self.spread + HOLDING_PRIOR)).clamp(0.0, 1.0)
    }

    pub fn add(&mut self, other: Self, kept: f32) {
        self.spread = self.spread * kept + other.spread;
        self.together = self.together * kept + other.together;
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Mean {
    passes: f32,
    secs: f32,
}

impl Mean {
    /// Returns the new value's share in the mean.
    fn add(&mut self, secs: f32, weight: f32) -> f32 {
        self.passes = (self.passes + weight).min(MEMORY_PASSES);
        let share = weight / self.passes.max(f32::EPSILON);
        self.secs += share * (secs - self.secs);
        share
    }

    fn trust(self) -> f32 {
        self.passes / (self.passes + PRIOR_PASSES)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Link {
    excess: Mean,
    /// Means over the same passes.
    planned_secs: f32,
    early_secs: f32,
    holding: Holding,
    /// These leave out the holding.
    ahead: Mean,
    ahead_time: i64,
    witnesses: Witnesses,
    by_hour: [[Mean; DAY_STEPS]; 2],
}

impl Link {
    /// `habit` is the network's share of holding at such a stop. Returns what this pass says of that.
    pub fn learn(&mut self, pass: &Pass, habit: f32) -> (Surprise, Holding) {
        let holds = self.holding.share(habit);
        let held_secs = holds * pass.early_secs;
        let expected_secs = (self.usual_excess(holds) + held_secs).max(-pass.planned_secs);
        let (usual_secs, lost_secs) =
            (pass.planned_secs + expected_secs, pass.excess_secs - expected_secs);
        if self.excess.passes >= KNOWN_PASSES {
            let (vehicle, time) = (pass.vehicle, pass.time.0);
            let by_hour = self.hour_excess(pass.hour, self.usual_excess(holds));
            let (usual_secs, lost_secs) = (usual_secs + by_hour, lost_secs - by_hour);
            self.witnesses.add(Witness { vehicle, time, usual_secs, lost_secs });
        }
        // While little is known, it may be the timetable that is far out.
        let doubt = (PRIOR_PASSES + self.excess.passes) / (1.0 + self.excess.passes);
        let limit_secs = doubt * (OUTLIER_SECS + OUTLIER_SHARE * usual_secs);
        let lost_secs = lost_secs.clamp(-limit_secs, limit_secs);
        let excess_secs = expected_secs + lost_secs;

        let earlier_secs = pass.early_secs - self.early_secs;
        let weight = pass.weight * self.excess.trust();
        let holding = Holding {
            spread: weight * earlier_secs * earlier_secs,
            together: weight * earlier_secs * (excess_secs - self.excess.secs),
        };
        self.holding.add(holding, 1.0 - pass.weight / HOLDING_MEMORY_PASSES);
        let share = self.excess.add(excess_secs, pass.weight);
        self.planned_secs += share * (pass.planned_secs - self.planned_secs);
        self.early_secs += share * earlier_secs;

        self.ahead = self.faded_ahead(pass.time);
        self.ahead.add(excess_secs - held_secs, pass.weight);
        self.ahead_time = pass.time.0;
        for (step, share) in pass.hour.around() {
            self.by_hour[pass.hour.day][step].add(excess_secs - held_secs, share * pass.weight);
        }
        (Surprise { usual_secs, lost_secs }, holding)
    }

    /// All but the rounding, which takes the whole trip to tell.
    pub fn outlook(&self, hour: Hour, habit: f32, now: UnixTime) -> Outlook {
        let holds = self.holding.share(habit);
        let (usual, ahead) = (self.usual_excess(holds), self.faded_ahead(now));
        let witness = self.witnesses.median(now);
        let jam = witness.filter(|it| it.level() != Congestion::RunningSmoothly);
        Outlook {
            usual,
            rounding: 0.0,
            hour: self.hour_excess(hour, usual),
            vehicles_ahead: ahead.trust() * (ahead.secs - usual),
            jam: jam.map_or(0.0, |it| it.lost_secs),
            holds,
            congestion: witness.map(Witness::level),
        }
    }

    /// The timetable's mean time for the trips that were timed, and how far to trust that.
    pub fn planned(&self) -> (f32, f32) {
        (self.planned_secs, self.excess.trust())
    }

    pub fn is_known(&self) -> bool {
        self.excess.passes > 0.0
    }

    /// A new timetable allows this much longer, which does not make the street any slower.
    pub fn retime(&mut self, longer_secs: f32) {
        self.planned_secs += longer_secs;
        let hours = self.by_hour.iter_mut().flatten();
        hours.chain([&mut self.excess, &mut self.ahead]).for_each(|mean| mean.secs -= longer_secs);
    }

    /// For a vehicle that is not early.
    fn usual_excess(&self, holds: f32) -> f32 {
        self.excess.trust() * (self.excess.secs - holds * self.early_secs)
    }

    fn hour_excess(&self, hour: Hour, usual_secs: f32) -> f32 {
        let around = hour.around().map(|(step, share)| {
            let mean = self.by_hour[hour.day][step];
            share * mean.trust() * (mean.secs - usual_secs)
        });
        around.iter().sum()
    }

    fn faded_ahead(&self, now: UnixTime) -> Mean {
        let age_secs = (now.0 - self.ahead_time).abs() as f32;
        Mean { passes: self.ahead.passes * (-age_secs / AHEAD_FADES_SECS).exp(), ..self.ahead }
    }
}
