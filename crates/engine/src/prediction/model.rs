//! All that the fleet has taught. Its size is set by the timetable, and never grows.

use serde::{Deserialize, Serialize};
use timepoint_timetable::{Schedule, ServiceDate, Timetable, UnixTime};

use super::link::{Pass, Surprise};
use super::links::{Links, SavedLinks};
use super::questions::Question;
use super::score::Scoreboard;
use super::trail::Reach;
use super::uncertainty::Uncertainty;
use super::weights::Weights;

/// Until a few trips' worth of links have been timed, nothing is known that beats the timetable.
const READY_PASSES: u64 = 100;

#[derive(Debug)]
pub struct Model {
    pub(super) links: Links,
    general: Box<General>,
}

/// What holds for any timetable.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct General {
    passes: u64,
    weights: Weights,
    /// For a trip that has yet to start, and one that is under way.
    uncertainty: [Uncertainty; 2],
    scoreboard: Scoreboard,
}

impl General {
    fn is_ready(&self) -> bool {
        self.passes >= READY_PASSES
    }
}

/// A model under outside ids, for another engine to carry on from, on any timetable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    links: SavedLinks,
    general: Box<General>,
}

impl Checkpoint {
    /// Raise it when anything in a checkpoint changes its form or meaning.
    pub const VERSION: i64 = 1;

    /// Whether it knows enough to predict by.
    pub fn is_ready(&self) -> bool {
        self.general.is_ready()
    }

    /// For what was learned from a recording, whose predictions no rider saw.
    #[must_use]
    pub fn without_scores(mut self) -> Self {
        self.general.scoreboard = Scoreboard::default();
        self
    }
}

impl Model {
    pub fn new(timetable: &Timetable) -> Self {
        Self { links: Links::new(timetable), general: Box::default() }
    }

    pub fn checkpoint(&self, timetable: &Timetable) -> Checkpoint {
        Checkpoint { links: self.links.save(timetable), general: self.general.clone() }
    }

    pub fn restore(&mut self, checkpoint: &Checkpoint, timetable: &Timetable) {
        self.links.restore(&checkpoint.links, timetable);
        self.general.clone_from(&checkpoint.general);
    }

    pub fn scoreboard(&self) -> &Scoreboard {
        &self.general.scoreboard
    }

    pub(super) fn is_ready(&self) -> bool {
        self.general.is_ready()
    }

    pub(super) fn time_link(
        &mut self,
        schedule: &Schedule<'_>,
        call: usize,
        pass: &Pass,
    ) -> Surprise {
        self.general.passes += 1;
        self.links.learn(schedule, call, pass)
    }

    pub(super) fn count_calls(&mut self, date: ServiceDate, reach: &Reach, was_predicted: bool) {
        if reach.call > 0 {
            let (calls, predicted) = (1 + reach.unseen_calls, u64::from(was_predicted));
            self.general.scoreboard.note(date, |score| score.count_calls(calls, predicted));
        }
    }

    pub(super) fn answer(
        &mut self,
        question: &Question,
        schedule: &Schedule<'_>,
        arrival: UnixTime,
    ) {
        let Question { trip, asked, is_under_way, published, journey, .. } = *question;
        let is_ready = self.is_ready();
        let General { weights, uncertainty, scoreboard, .. } = &mut *self.general;
        scoreboard.note(trip.date, |score| score.count_answer(question, schedule, arrival));
        if is_ready {
            let excess_secs = (arrival - journey.start) as f32 - journey.usual_secs;
            weights.learn(journey.usual_secs, &journey.signs, excess_secs, arrival);
            let (ahead_secs, error_secs) = (published.arrival - asked, arrival - published.arrival);
            uncertainty[usize::from(is_under_way)].learn(ahead_secs as f32, error_secs as f32);
        }
    }

    pub(super) fn weights(&self) -> &Weights {
        &self.general.weights
    }

    pub(super) fn uncertainty(&self, is_under_way: bool) -> &Uncertainty {
        &self.general.uncertainty[usize::from(is_under_way)]
    }
}
