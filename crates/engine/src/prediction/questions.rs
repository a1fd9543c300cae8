//! A sample of a vehicle's predictions, each kept until the vehicle arrives and shows how good it was.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use timepoint_timetable::{DatedTrip, UnixTime};

use super::journey::Journey;
use crate::LiveCall;

/// Predictions closer together than this tell nothing new.
pub const ASK_EVERY_SECS: i64 = 20;
/// Every call ahead is as likely to be asked about: this is the golden ratio of a `u32`, whose
/// multiples spread most evenly.
const STRIDE: u32 = 0x9E37_79B9;
/// One call in this many is.
const ONE_IN: u32 = 12;
/// Bounds the memory of a vehicle that never arrives.
const QUESTIONS_LIMIT: usize = 512;
/// This many vehicles teach the model all that it can use, within minutes. A larger fleet is asked
/// about only a share of its trips, so that its questions take no more memory.
const ASKED_VEHICLES: usize = 300;

/// Whether a trip is one of those that are asked about.
pub fn is_sampled(trip: DatedTrip, fleet_size: usize) -> bool {
    const SCALE: u64 = 1 << 16;
    let lot = FixedState::default().hash_one(trip) % SCALE;
    lot * (fleet_size as u64) < SCALE * ASKED_VEHICLES as u64
}

/// When will the vehicle reach this call?
#[derive(Clone, Copy, Debug)]
pub struct Question {
    pub trip: DatedTrip,
    pub call: usize,
    pub asked: UnixTime,
    pub is_under_way: bool,
    pub published: LiveCall,
    pub carried: UnixTime,
    pub journey: Journey,
}

#[derive(Debug, Default)]
pub struct Questions {
    open: Vec<Question>,
    asked: UnixTime,
    pub is_asking: bool,
    turn: u32,
}

impl Questions {
    /// Decides whether this fix's predictions are sampled.
    pub fn begin(&mut self, now: UnixTime) {
        self.is_asking =
            (now - self.asked).abs() >= ASK_EVERY_SECS && self.open.len() < QUESTIONS_LIMIT;
        if self.is_asking {
            self.asked = now;
        }
    }

    /// Whether to ask about the next call that is predicted.
    pub fn is_turn(&mut self) -> bool {
        self.is_asking && {
            self.turn = self.turn.wrapping_add(STRIDE);
            self.turn < u32::MAX / ONE_IN
        }
    }

    pub fn ask(&mut self, question: Question) {
        self.open.push(question);
    }

    pub fn forget(&mut self, trip: DatedTrip) {
        self.open.retain(|it| it.trip != trip);
        self.open.shrink_to_fit();
    }

    /// Takes out those about a trip's calls up to this one.
    pub fn close(&mut self, trip: DatedTrip, call: usize) -> impl Iterator<Item = Question> {
        self.open.extract_if(.., move |it| it.call <= call && it.trip == trip)
    }
}
