//! One vehicle's side of the model: it teaches what it has done, and is told what it will do.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, Schedule, UnixTime};

use super::carried::{self, leaves, make_times_rise};
use super::congestion::Congestion;
use super::journey::{Journey, share_left};
use super::link::Outlook;
use super::model::Model;
use super::pace::Pace;
use super::publication;
use super::questions::{Question, Questions, is_sampled};
use super::trail::Trail;
use crate::lifecycle::Run;
use crate::tracking::Progress;
use crate::{Event, EventKind, LiveCall, LiveTrip, Tally};

/// The links ahead change only as other vehicles finish them, so they are read this seldom.
const OUTLOOK_SECS: i64 = 120;

#[derive(Debug, Default)]
pub struct Predictor {
    trail: Option<Trail>,
    pace: Pace,
    questions: Questions,
    outlooks: Vec<TripOutlook>,
    congestion: Option<Congestion>,
    /// Until when its latest predictions hold.
    live_until: UnixTime,
}

/// What predictions are made from, beside the trip.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub now: UnixTime,
    /// The vehicle's previous predictions.
    pub shown: &'a [Arc<LiveTrip>],
    pub model: &'a Model,
    pub fleet_size: usize,
}

#[derive(Debug)]
struct TripOutlook {
    trip: DatedTrip,
    time: UnixTime,
    from_call: usize,
    links: Vec<Outlook>,
}

impl Predictor {
    /// Learns from the calls that a run has reached since the last call of this.
    pub fn learn(
        &mut self,
        run: &Run,
        schedule: &Schedule<'_>,
        model: &mut Model,
        events: &mut Vec<Event>,
    ) {
        self.trail.take_if(|trail| trail.trip != run.trip);
        let trail = self.trail.get_or_insert_with(|| {
            self.pace.start_trip(run.since);
            Trail::new(run.trip)
        });
        for reach in trail.follow(schedule, &run.progress) {
            model.count_calls(run.trip.date, &reach, reach.time <= self.live_until);
            let mut tally = Tally::default();
            for question in self.questions.close(run.trip, reach.call) {
                if question.call == reach.call && question.asked < reach.time {
                    model.answer(&question, schedule, reach.time);
                    tally.count_answer(&question, schedule, reach.time);
                }
            }
            if tally != Tally::default() {
                events.push(
                    run.event(EventKind::Scored { call: reach.call, tally: Box::new(tally) }),
                );
            }
            if let Some(pass) = reach.pass(&run.vehicle_id, schedule) {
                let surprise = model.time_link(schedule, reach.call, &pass);
                if reach.call > 0 {
                    self.pace.learn(surprise, reach.time);
                }
            }
        }
    }

    /// The calls behind a recalled run were scored by the engine before this one.
    pub fn resume(&mut self) {
        self.trail.iter_mut().for_each(Trail::forget_unseen);
    }

    /// Begins the predictions from one fix.
    pub fn begin(&mut self, now: UnixTime, live_until: UnixTime) {
        self.questions.begin(now);
        (self.live_until, self.congestion) = (live_until, None);
    }

    /// The observed calls of the trip that the vehicle is on, then the predicted ones.
    pub fn current_trip(
        &mut self,
        schedule: &Schedule<'_>,
        progress: &Progress,
        occasion: Occasion<'_>,
    ) -> Vec<LiveCall> {
        let mut calls = carried::current_trip(schedule, progress, occasion.now);
        let under_way = Some(progress).filter(|it| it.has_departed());
        let first = under_way.map_or(1, |it| it.next_call() + usize::from(it.arrived().is_some()));
        if first <= schedule.last_call() {
            self.correct(schedule, under_way, first, &mut calls, occasion);
        }
        calls
    }

    /// Whether this fix's predictions are sampled.
    pub fn is_asking(&self) -> bool {
        self.questions.is_asking
    }

    /// A later trip, for which the vehicle will be at the terminal from `ready`.
    pub fn next_trip(
        &mut self,
        schedule: &Schedule<'_>,
        ready: UnixTime,
        occasion: Occasion<'_>,
    ) -> Vec<LiveCall> {
        let mut calls = carried::from_origin(schedule, ready, occasion.now);
        self.correct(schedule, None, 1, &mut calls, occasion);
        calls
    }

    /// Drops what it holds for a trip that it no longer predicts.
    pub fn forget(&mut self, trip: DatedTrip) {
        self.outlooks.retain(|it| it.trip != trip);
        self.questions.forget(trip);
    }

    /// On the link that the vehicle is on.
    pub fn congestion(&self) -> Option<Congestion> {
        self.congestion
    }

    /// Replaces the carried times, which end with the trip's last call, from the call `first` on.
    fn correct(
        &mut self,
        schedule: &Schedule<'_>,
        under_way: Option<&Progress>,
        first: usize,
        calls: &mut [LiveCall],
        occasion: Occasion<'_>,
    ) {
        let Occasion { now, shown, model, fleet_size } = occasion;
        let is_sampled = is_sampled(schedule.dated, fleet_size);
        let shown = shown.iter().find(|it| it.dated == schedule.dated);
        let place = self.outlook(schedule, under_way.map_or(0, |_| first), occasion);
        let (links, uncertainty) =
            (&self.outlooks[place].links, model.uncertainty(under_way.is_some()));
        if under_way.is_some() {
            self.congestion = links[first].congestion;
        }
        let (behind, ahead) = calls.split_at_mut(calls.len() - (schedule.times.len() - first));
        let moving = under_way.filter(|it| it.arrived().is_none());
        let start = behind.last().filter(|_| moving.is_none()).map_or(now, |it| it.departure);
        let mut from_m = moving.map(Progress::abreast_m);
        let mut journey = match under_way {
            Some(_) => Journey::starting(start),
            None => Journey::from_terminal(start, &links[0]),
        };
        for (call, live) in (first..).zip(ahead) {
            let left = from_m.and_then(|from_m| share_left(schedule, call, from_m));
            from_m = left.and(from_m);
            journey.travel(schedule, call, left, &links[call]);
            let likeliest = journey.arrive(schedule, call, &self.pace, model.weights());
            let carried = live.arrival;
            if model.is_ready() {
                let uncertainty_secs = uncertainty.secs((likeliest - now) as f32);
                let shown = shown.and_then(|it| it.call(call)).map(|it| it.arrival);
                live.arrival =
                    publication::arrival(likeliest, journey.usual_secs, uncertainty_secs, shown);
                live.departure = leaves(schedule, call, live.arrival);
                live.uncertainty_secs = uncertainty_secs as u32;
            }
            if is_sampled && self.questions.is_turn() {
                let (trip, is_under_way, published) = (schedule.dated, under_way.is_some(), *live);
                self.questions.ask(Question {
                    trip,
                    call,
                    asked: now,
                    is_under_way,
                    published,
                    carried,
                    journey,
                });
            }
            journey.dwell(schedule, call, likeliest);
        }
        make_times_rise(calls);
    }

    /// The place of a fresh outlook on a trip's links.
    fn outlook(
        &mut self,
        schedule: &Schedule<'_>,
        from_call: usize,
        occasion: Occasion<'_>,
    ) -> usize {
        let (trip, time) = (schedule.dated, occasion.now);
        let is_fresh = |it: &TripOutlook| {
            it.trip == trip && it.from_call <= from_call && (time - it.time).abs() < OUTLOOK_SECS
        };
        self.outlooks.iter().position(is_fresh).unwrap_or_else(|| {
            self.outlooks.retain(|it| it.trip != trip);
            let links = occasion.model.links.outlooks(schedule, from_call, time);
            self.outlooks.push(TripOutlook { trip, time, from_call, links });
            self.outlooks.len() - 1
        })
    }
}
