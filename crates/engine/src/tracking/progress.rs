//! How far a vehicle has got through its trip: departure, stop visits, delay and the end.

use serde::{Deserialize, Serialize};
use std::sync::Arc;

use timepoint_timetable::geometry::{Path, Position};
use timepoint_timetable::{Schedule, UnixTime};

use super::detour::{self, Detour};
use super::matcher::{Match, Matcher};
use super::stop_zone::{self, AT_STOP_M, StopStatus};
use super::{Observation, is_at_origin};
use crate::{EventKind, StopVisit};

/// A vehicle has left once it is this far on from where it waited: more than jitter can fake.
const DEPARTED_M: f64 = 50.0;
/// Well before its time, a vehicle within this of the first stop is only changing bays.
const SHUFFLE_M: f64 = 400.0;
const WELL_BEFORE_SECS: i64 = 120;
/// Nobody sets out this early, so a vehicle within this of the first stop is going to its stand.
const STAND_M: f64 = 1000.0;
const LONG_BEFORE_SECS: i64 = 300;
/// A place this far behind the furthest one is a correction by the matcher, not noise.
const REWIND_M: f64 = 100.0;
/// Buses set down wherever there is room within this of the last stop.
const PULLING_IN_M: f64 = 150.0;
/// Standing this long there is a layover, not a red light.
const PARKED_SECS: i64 = 120;
/// Slow trackers and turning loops hide up to this much of a trip's end.
const LAST_STRETCH_M: f64 = 1000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Whereabouts {
    /// Not yet at the first stop, nor on the route.
    Approaching,
    AtTerminal,
    OnRoute,
    OffRoute,
}

/// A place on the path, and when the vehicle was there.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub along_m: f64,
    pub time: UnixTime,
}

#[derive(Clone, Debug)]
pub struct Progress {
    matcher: Matcher,
    whereabouts: Whereabouts,
    position: Position,
    /// The latest known place, which times are interpolated from. `None` until it joins the trip.
    mark: Option<Mark>,
    /// Where and when it last got noticeably further.
    advance: Mark,
    has_departed: bool,
    has_finished: bool,
    detour: Detour,
    /// Of its latest detour.
    pub way_taken: Option<Arc<[Position]>>,
    /// Where on the path it last drew level with, while off it.
    abreast_m: f64,
    /// The first call not yet left, and the arrival there if the vehicle is at it.
    next_call: usize,
    arrived: Option<UnixTime>,
    visits: Vec<StopVisit>,
    /// Visits before those, inherited, or to calls that a new timetable has since taken away.
    earlier_visits: usize,
    status: StopStatus,
    delay_secs: i64,
    news: Vec<EventKind>,
}

impl Progress {
    pub fn new(schedule: &Schedule<'_>, seen: &Observation) -> Self {
        let mut progress = Self { position: seen.position, ..Self::unseen(schedule, seen.time) };
        progress.observe(schedule, seen);
        progress
    }

    /// Of a vehicle that is known to have followed the path to this place.
    pub fn placed(schedule: &Schedule<'_>, along_m: f64, seen: &Observation) -> Self {
        let matcher = Matcher::resumed(along_m, seen.position, seen.time);
        let mut progress = Self { matcher, ..Self::unseen(schedule, seen.time) };
        progress.observe(schedule, seen);
        progress
    }

    /// Of a vehicle that has sent no fix on this trip yet.
    pub fn unseen(schedule: &Schedule<'_>, time: UnixTime) -> Self {
        let first = schedule.pattern.first();
        Self {
            matcher: Matcher::new(),
            whereabouts: Whereabouts::Approaching,
            position: first.position,
            mark: None,
            advance: Mark { along_m: first.along_m, time },
            has_departed: false,
            has_finished: false,
            detour: Detour::default(),
            way_taken: None,
            abreast_m: 0.0,
            next_call: 0,
            arrived: None,
            visits: Vec::new(),
            earlier_visits: 0,
            status: StopStatus::InTransitTo,
            delay_secs: 0,
            news: Vec::new(),
        }
    }

    /// As it was on leaving the last of its recorded visits, which are to consecutive calls.
    pub fn resumed(
        schedule: &Schedule<'_>,
        visits: &[StopVisit],
        earlier_visits: usize,
        time: UnixTime,
    ) -> Self {
        let unseen = Self { earlier_visits, ..Self::unseen(schedule, time) };
        let Some(last) = visits.last() else { return unseen };
        let along_m = schedule.pattern.calls[last.call].along_m;
        let (position, mark) =
            (schedule.pattern.path.at(along_m).0, Mark { along_m, time: last.departure });
        Self {
            matcher: Matcher::resumed(along_m, position, last.departure),
            whereabouts: Whereabouts::OnRoute,
            position,
            mark: Some(mark),
            advance: mark,
            has_departed: true,
            has_finished: last.call == schedule.last_call(),
            next_call: last.call + 1,
            visits: visits.to_vec(),
            delay_secs: last.departure - schedule.departure(last.call),
            ..unseen
        }
    }

    pub fn observe(&mut self, schedule: &Schedule<'_>, seen: &Observation) {
        if self.has_finished {
            return;
        }
        if self.mark.is_some_and(|mark| seen.time < mark.time) {
            self.set_back(seen.time);
        }
        let matched = self.matcher.observe(schedule, seen);
        let is_standing = self.position.distance_m(seen.position) < AT_STOP_M / 4.0;
        self.position = seen.position;
        match matched {
            Match::NotJoined => self.rewind(schedule, None),
            Match::On { along_m } | Match::Off { along_m }
                if along_m < self.along_m() - REWIND_M =>
            {
                self.rewind(schedule, Some(Mark { along_m, time: seen.time }));
            }
            _ => {}
        }
        match matched {
            Match::On { along_m }
                if self.has_departed || self.departs(schedule, along_m, seen.time) =>
            {
                self.move_to(schedule, along_m, seen);
            }
            Match::On { along_m } => self.wait(schedule, along_m, is_standing, seen),
            Match::Off { .. } if self.has_departed => self.stray(schedule, seen),
            Match::Off { .. } | Match::NotJoined => {
                (self.whereabouts, self.status) =
                    (Whereabouts::Approaching, StopStatus::InTransitTo);
            }
        }
        if !self.has_departed {
            self.delay_secs = (seen.time - schedule.departure(0)).max(0);
        }
    }

    /// The clock was ahead, and has been put right. Nothing has happened after `now`,
    /// though the record keeps the visits as they were timed.
    pub fn set_back(&mut self, now: UnixTime) {
        self.matcher.set_back(now);
        let marks = self.mark.iter_mut().chain([&mut self.advance]).map(|mark| &mut mark.time);
        let visits = self.visits.iter_mut().flat_map(|it| [&mut it.arrival, &mut it.departure]);
        for time in marks.chain(visits).chain(&mut self.arrived) {
            *time = now.min(*time);
        }
    }

    fn departs(&self, schedule: &Schedule<'_>, along_m: f64, time: UnixTime) -> bool {
        let (start_m, end_m) = (schedule.pattern.first().along_m, schedule.pattern.last().along_m);
        let half_m = (end_m - start_m) / 2.0;
        let early_secs = schedule.departure(0) - time;
        let within_m = if early_secs > LONG_BEFORE_SECS { STAND_M } else { SHUFFLE_M };
        let is_shuffling =
            early_secs > WELL_BEFORE_SECS && along_m - start_m < within_m.min(half_m);
        let waited_at_m = self.mark.map_or(start_m, |mark| mark.along_m);
        !is_shuffling && along_m - waited_at_m > DEPARTED_M.min(half_m)
    }

    fn wait(
        &mut self,
        schedule: &Schedule<'_>,
        along_m: f64,
        is_standing: bool,
        seen: &Observation,
    ) {
        let start_m = schedule.pattern.first().along_m;
        let is_clear_of_stop = along_m > start_m + DEPARTED_M;
        // A vehicle that is rolling forward may be leaving, so its wait ended at the last mark.
        if self.mark.is_none() || along_m <= start_m || is_standing {
            let along_m = if is_clear_of_stop { along_m } else { start_m };
            self.mark = Some(Mark { along_m, time: seen.time });
        }
        self.arrived.get_or_insert(seen.time);
        self.detour.restart(seen.position);
        self.whereabouts = Whereabouts::AtTerminal;
        self.status = stop_zone::status(schedule.pattern, 0, 0.0, seen);
    }

    fn move_to(&mut self, schedule: &Schedule<'_>, along_m: f64, seen: &Observation) {
        let calls = &schedule.pattern.calls;
        let to = Mark { along_m: along_m.max(self.along_m()), time: seen.time };
        let from = self.mark.unwrap_or_else(|| {
            // First seen under way: the calls behind went by unobserved.
            let behind =
                calls.partition_point(|call| stop_zone::has_left(call.along_m, along_m, seen));
            self.next_call = behind.clamp(1, schedule.last_call());
            to
        });
        let from = if self.next_call == 0 { self.leave_origin(schedule, from, to) } else { from };
        let way = self.detour.way_to(seen.position);
        self.visit_calls(schedule, from, to, way.as_ref(), seen);
        if let Some(way) = way {
            self.way_taken = Some(way.points().map(|(point, _)| point).collect());
        }

        if to.along_m > self.advance.along_m + AT_STOP_M {
            self.advance = to;
        }
        (self.mark, self.abreast_m) = (Some(to), 0.0);
        self.has_departed = true;
        self.detour.restart(seen.position);
        self.whereabouts = Whereabouts::OnRoute;
        let call = self.next_call.min(schedule.last_call());
        self.status =
            stop_zone::status(schedule.pattern, call, calls[call].along_m - to.along_m, seen);
        self.delay_secs = if self.arrived.is_some() || self.has_finished {
            seen.time - seen.time.clamp(schedule.arrival(call), schedule.departure(call))
        } else {
            seen.time - schedule.due_at(to.along_m)
        };
        if self.is_pulling_in(schedule) && seen.time - self.advance.time >= PARKED_SECS {
            self.finish(schedule);
        }
    }

    /// The wait ended between two fixes: as late as the timetable's pace allows.
    fn leave_origin(&mut self, schedule: &Schedule<'_>, waited: Mark, to: Mark) -> Mark {
        let running_secs = schedule.due_at(to.along_m) - schedule.due_at(waited.along_m);
        let departure = (to.time - running_secs).clamp(waited.time, to.time);
        let arrival = self.arrived.unwrap_or(departure).min(departure);
        self.record(StopVisit { call: 0, arrival, departure, skipped: false });
        Mark { time: departure, ..waited }
    }

    fn visit_calls(
        &mut self,
        schedule: &Schedule<'_>,
        from: Mark,
        to: Mark,
        way: Option<&Path>,
        seen: &Observation,
    ) {
        while let Some(call) = schedule.pattern.calls.get(self.next_call) {
            if !stop_zone::has_reached(call.along_m, to.along_m) {
                break;
            }
            let has_left = stop_zone::has_left(call.along_m, to.along_m, seen);
            let (arrival, departure) = match self.arrived {
                Some(arrival) => (arrival, from.time),
                None if to.along_m <= call.along_m + AT_STOP_M => (to.time, to.time),
                None => passing_times(schedule, self.next_call, from, to),
            };
            let is_last = self.next_call == schedule.last_call();
            if !has_left && !is_last {
                self.arrived = Some(arrival);
                break;
            }
            let skipped = self.arrived.is_none()
                && has_left
                && way.is_some_and(|way| detour::bypasses(way, call.position));
            self.record(StopVisit { call: self.next_call, arrival, departure, skipped });
            self.has_finished = is_last;
        }
    }

    fn record(&mut self, visit: StopVisit) {
        self.news
            .push(EventKind::Visit { ordinal: self.earlier_visits + self.visits.len(), visit });
        self.visits.push(visit);
        (self.next_call, self.arrived) = (visit.call + 1, None);
    }

    /// Puts visits that were taken for another trip's on record, before its own.
    pub fn inherit(&mut self, earlier: Vec<StopVisit>) {
        self.news.extend((!self.visits.is_empty()).then_some(EventKind::Rewound { kept: 0 }));
        self.earlier_visits = earlier.len();
        let all = earlier.into_iter().chain(self.visits.iter().copied()).enumerate();
        self.news.extend(all.map(|(ordinal, visit)| EventKind::Visit { ordinal, visit }));
    }

    /// The calls before this went by unobserved.
    pub fn first_call(&self) -> usize {
        self.visits.first().map_or(self.next_call, |visit| visit.call)
    }

    fn stray(&mut self, schedule: &Schedule<'_>, seen: &Observation) {
        self.detour.extend(seen.position);
        self.whereabouts = Whereabouts::OffRoute;
        self.status = StopStatus::InTransitTo;
        if let (Some(arrival), Some(mark), true) = (self.arrived, self.mark, self.detour.is_real())
        {
            self.record(StopVisit {
                call: self.next_call,
                arrival,
                departure: mark.time,
                skipped: false,
            });
        }
        // A single stray fix leaves the delay alone, unless the vehicle is still there a minute on.
        if self.detour.is_real() || self.mark.is_some_and(|mark| seen.time - mark.time > 60) {
            self.abreast_m =
                self.detour.abreast_of(schedule.pattern, self.along_m(), seen.position);
            self.delay_secs = seen.time - schedule.due_at(self.abreast_m);
        }
        let has_driven_the_rest = self.detour.driven_m() >= self.remaining_m(schedule);
        if self.detour.is_real() && has_driven_the_rest && self.is_on_last_stretch(schedule) {
            self.finish(schedule);
        }
    }

    /// Takes back what was concluded beyond a place, or all of it.
    fn rewind(&mut self, schedule: &Schedule<'_>, to: Option<Mark>) {
        let pattern = schedule.pattern;
        let under_way = to.filter(|to| self.has_departed && to.along_m > pattern.first().along_m);
        let call = under_way.map_or(0, |to| pattern.calls_before(to.along_m));
        let call = call.min(self.next_call);
        if self.visits.last().is_some_and(|visit| visit.call >= call) {
            self.visits.retain(|visit| visit.call < call);
            self.news.push(EventKind::Rewound { kept: self.earlier_visits + self.visits.len() });
        }
        (self.next_call, self.arrived) = (call, None);
        self.has_departed = under_way.is_some();
        self.mark = to;
        self.advance.along_m = to.map_or(pattern.first().along_m, |to| to.along_m);
        (self.detour, self.abreast_m) = (Detour::default(), 0.0);
    }

    /// Ends a trip whose last stop was not quite seen. A vehicle that was pulling in had arrived.
    pub fn finish(&mut self, schedule: &Schedule<'_>) {
        if self.has_finished {
            return;
        }
        if self.is_pulling_in(schedule) {
            let departure = self.advance.time;
            for call in self.next_call..=schedule.last_call() {
                let arrival = self.arrived.unwrap_or(departure).min(departure);
                self.record(StopVisit { call, arrival, departure, skipped: false });
            }
        }
        (self.next_call, self.arrived) = (schedule.last_call() + 1, None);
        (self.has_departed, self.has_finished) = (true, true);
    }

    /// Whether it has reached a call that it is to go no further than. If so, its visit there ends now.
    pub fn ends_at(&mut self, call: usize, now: UnixTime) -> bool {
        if let Some(arrival) = self.arrived.filter(|_| self.next_call == call) {
            self.record(StopVisit { call, arrival, departure: now, skipped: false });
        }
        self.next_call > call
    }

    pub fn is_pulling_in(&self, schedule: &Schedule<'_>) -> bool {
        self.is_within_end(schedule, PULLING_IN_M)
    }

    pub fn is_on_last_stretch(&self, schedule: &Schedule<'_>) -> bool {
        self.is_within_end(schedule, LAST_STRETCH_M)
    }

    /// On a short trip, its last quarter at most.
    fn is_within_end(&self, schedule: &Schedule<'_>, distance_m: f64) -> bool {
        let length_m = schedule.pattern.last().along_m - schedule.pattern.first().along_m;
        self.has_departed && self.remaining_m(schedule) <= distance_m.min(length_m / 4.0)
    }

    fn remaining_m(&self, schedule: &Schedule<'_>) -> f64 {
        schedule.pattern.last().along_m - self.along_m()
    }

    /// Whether the vehicle has been seen following the route, not only lying on it.
    pub fn has_followed_route(&self) -> bool {
        self.has_departed && self.matcher.is_confirmed()
    }

    /// The straight distance still to cover before the trip can start.
    pub fn approach_m(&self, schedule: &Schedule<'_>) -> f64 {
        let is_there = self.whereabouts == Whereabouts::AtTerminal
            || is_at_origin(schedule.pattern, self.position);
        if is_there { 0.0 } else { self.position.distance_m(schedule.pattern.first().position) }
    }

    /// The visits and corrections since the last call of this.
    pub fn take_news(&mut self) -> Vec<EventKind> {
        std::mem::take(&mut self.news)
    }

    pub fn along_m(&self) -> f64 {
        self.mark.map_or(0.0, |mark| mark.along_m)
    }

    /// How far it has got, on the path or beside it.
    pub fn abreast_m(&self) -> f64 {
        self.abreast_m.max(self.along_m())
    }

    pub fn mark(&self) -> Option<Mark> {
        self.mark
    }

    pub fn advanced_at(&self) -> UnixTime {
        self.advance.time
    }

    pub fn whereabouts(&self) -> Whereabouts {
        self.whereabouts
    }

    pub fn has_departed(&self) -> bool {
        self.has_departed
    }

    pub fn has_finished(&self) -> bool {
        self.has_finished
    }

    pub fn next_call(&self) -> usize {
        self.next_call
    }

    pub fn arrived(&self) -> Option<UnixTime> {
        self.arrived
    }

    pub fn visits(&self) -> &[StopVisit] {
        &self.visits
    }

    pub fn status(&self) -> StopStatus {
        self.status
    }

    pub fn delay_secs(&self) -> i64 {
        self.delay_secs
    }
}

/// When a call was passed between two fixes. The time between them is shared out as the timetable
/// shares it, which allows for dwells and slow streets; by distance where the timetable is silent.
fn passing_times(
    schedule: &Schedule<'_>,
    call: usize,
    from: Mark,
    to: Mark,
) -> (UnixTime, UnixTime) {
    let at = |part: f64, whole: f64| {
        from.time + ((to.time - from.time) as f64 * (part / whole).clamp(0.0, 1.0)).round() as i64
    };
    let (start, end) = (schedule.due_at(from.along_m), schedule.due_at(to.along_m));
    if end > start {
        let by_time = |due: UnixTime| at((due - start) as f64, (end - start) as f64);
        return (by_time(schedule.arrival(call)), by_time(schedule.departure(call)));
    }
    let stop_m = schedule.pattern.calls[call].along_m;
    let passed = at(stop_m - from.along_m, (to.along_m - from.along_m).max(f64::EPSILON));
    (passed, passed)
}
