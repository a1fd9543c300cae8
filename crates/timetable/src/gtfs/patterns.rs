//! Groups trips into patterns, so that stops, geometry and running times are each kept once.

use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use index_vec::IndexVec;
use indexmap::IndexSet;

use super::Problems;
use super::lists::{ListIdx, Lists};
use super::shapes::Shapes;
use super::stop_time_rows::{CallKey, StopTime, StopTimeRows};
use super::stop_times;
use super::timings::{self, BadTrip};
use super::trips::{self, Draft, Drafts};
use crate::geometry::{Path, Position, place_stops};
use crate::{
    BlockIdx, ById, Call, CallStyle, CallTimes, Pattern, PatternIdx, RouteIdx, ServiceTime,
    ShapeIdx, Stop, StopIdx, TimingIdx, Trip, TripIdx,
};

/// Several times the calls of the longest real trips. Placing them takes more than linear time.
const CALLS_LIMIT: usize = 5000;

pub struct Built {
    pub trips: ById<TripIdx, Trip>,
    pub blocks: ById<BlockIdx, Vec<TripIdx>>,
    pub patterns: IndexVec<PatternIdx, Pattern>,
    pub timings: IndexVec<TimingIdx, Box<[CallTimes]>>,
    pub latest_end: ServiceTime,
}

pub struct Builder<'a> {
    stops: &'a ById<StopIdx, Stop>,
    shapes: &'a Shapes,
    styles: &'a [Arc<CallStyle>],
    trips: ById<TripIdx, Trip>,
    blocks: ById<BlockIdx, Vec<TripIdx>>,
    patterns: IndexVec<PatternIdx, Pattern>,
    call_lists: Lists<CallKey>,
    /// Patterns that differ only in their route or their styles lie alike on a shape.
    first_placed: HashMap<(Option<ShapeIdx>, Vec<StopIdx>), PatternIdx>,
    pattern_by_key: HashMap<PatternKey, PatternIdx>,
    timings: IndexSet<Box<[CallTimes]>, RandomState>,
    latest_end: ServiceTime,
}

#[derive(PartialEq, Eq, Hash)]
struct PatternKey {
    route: RouteIdx,
    shape: Option<ShapeIdx>,
    calls: ListIdx,
}

impl<'a> Builder<'a> {
    pub fn new(
        stops: &'a ById<StopIdx, Stop>,
        shapes: &'a Shapes,
        styles: &'a [Arc<CallStyle>],
    ) -> Self {
        Self {
            stops,
            shapes,
            styles,
            trips: ById::default(),
            blocks: ById::default(),
            patterns: IndexVec::new(),
            call_lists: Lists::default(),
            first_placed: HashMap::default(),
            pattern_by_key: HashMap::default(),
            timings: IndexSet::default(),
            latest_end: ServiceTime(0),
        }
    }

    pub fn add_trips(&mut self, drafts: Drafts, mut rows: StopTimeRows, problems: &mut Problems) {
        self.trips = ById::with_capacity(drafts.len());
        let (mut own, mut times) = (Vec::new(), Vec::new());
        for (index, id, draft) in drafts.into_rows() {
            let Some(draft) = draft else { continue };
            rows.take(index, &mut own);
            drop_repeats(&mut own, problems);
            let left_out = |cause| format!("trip {id:?}: {cause}; the trip is left out");
            if own.len() < 2 {
                let cause = if draft.on_demand {
                    "it runs on demand"
                } else {
                    "it has under two stop times"
                };
                problems.add(trips::FILE, draft.line.into(), left_out(cause));
            } else if let Err(BadTrip { line, cause }) =
                self.add_trip(&id, &draft, &own, &mut times, problems)
            {
                problems.add(stop_times::FILE, line.into(), left_out(cause));
            }
        }
    }

    fn add_trip(
        &mut self,
        id: &Arc<str>,
        draft: &Draft,
        rows: &[StopTime],
        times: &mut Vec<CallTimes>,
        problems: &mut Problems,
    ) -> Result<(), BadTrip> {
        if let Some(row) = rows.get(CALLS_LIMIT) {
            return Err(BadTrip { line: row.line, cause: "it has more than 5,000 stop times" });
        }
        timings::read(rows, times)?;
        let pattern = self.pattern(draft, rows)?;
        if draft.shape.is_some() && !self.patterns[pattern].has_shape {
            let cause = "its shape does not pass its stops in order";
            problems.add(trips::FILE, draft.line.into(), trips::tracked_without_shape(id, cause));
        }
        timings::fill_blanks(times, &self.patterns[pattern].calls);
        if let Some(last) = rows.last().filter(|last| last.times.is_none()) {
            let message =
                format!("trip {id:?}: its last stop has no time; one is estimated by distance");
            problems.add(stop_times::FILE, last.line.into(), message);
        }

        // GTFS-Realtime names an ordinary trip by its first arrival, a repeated one by its departure.
        let repeats = !draft.details.frequencies.is_empty();
        let start = if repeats { times[0].departure } else { times[0].arrival };
        for call in times.iter_mut() {
            (call.arrival, call.departure) = (call.arrival - start, call.departure - start);
        }
        let timing = self.timings.get_index_of(times.as_slice());
        let timing = timing.unwrap_or_else(|| self.timings.insert_full(times.as_slice().into()).0);

        let block_id = draft.block_id.as_ref().filter(|_| !repeats);
        let trip = Trip {
            id: id.clone(),
            pattern,
            timing: timing.into(),
            service: draft.service,
            block: block_id.map(|id| self.blocks.find_or_add(id)),
            start: ServiceTime(start),
            number: None,
            details: draft.details.clone(),
            is_retired: false,
        };
        if let Ok(index) = self.trips.add(trip.id.clone(), trip) {
            self.index_trip(index, times);
        }
        Ok(())
    }

    fn index_trip(&mut self, index: TripIdx, times: &[CallTimes]) {
        let trip = &self.trips[index];
        let pattern = &mut self.patterns[trip.pattern];
        for start in trip.starts() {
            pattern.starts.push((start, index));
            self.latest_end =
                self.latest_end.max(ServiceTime(start.0 + times[times.len() - 1].departure));
        }
        for ((soonest, latest), call) in pattern.reach_secs.iter_mut().zip(times) {
            (*soonest, *latest) = (call.arrival.min(*soonest), call.departure.max(*latest));
        }
        if let Some(block) = trip.block {
            self.blocks.rows_mut()[block].push(index);
        }
    }

    fn pattern(&mut self, draft: &Draft, rows: &[StopTime]) -> Result<PatternIdx, BadTrip> {
        let calls: Vec<_> = rows.iter().map(|row| row.call).collect();
        let calls = self.call_lists.find_or_add(&calls);
        let key = PatternKey { route: draft.route, shape: draft.shape, calls };
        if let Some(&known) = self.pattern_by_key.get(&key) {
            return Ok(known);
        }
        let unplaced =
            |row: &StopTime| BadTrip { line: row.line, cause: "this stop has no coordinates" };
        let positions =
            rows.iter().map(|row| self.stops[row.call.stop].position.ok_or_else(|| unplaced(row)));
        let positions = positions.collect::<Result<Vec<_>, _>>()?;
        let way = (draft.shape, rows.iter().map(|row| row.call.stop).collect());
        let first = *self.first_placed.entry(way).or_insert(self.patterns.next_idx());
        let (along_m, path, has_shape) = match self.patterns.get(first) {
            Some(Pattern { calls, path, has_shape, .. }) => {
                (calls.iter().map(|call| call.along_m).collect(), path.clone(), *has_shape)
            }
            None => self.place(draft.shape, &positions).ok_or_else(|| unplaced(&rows[0]))?,
        };
        let calls = rows.iter().zip(positions).zip(along_m).map(|((row, position), along_m)| {
            let CallKey { stop, stop_sequence, style } = row.call;
            let style = self.styles[style as usize].clone();
            Call { stop, position, stop_sequence, along_m, style }
        });
        let index = self.patterns.push(Pattern {
            route: draft.route,
            calls: calls.collect(),
            path,
            has_shape,
            starts: Vec::new(),
            reach_secs: vec![(i32::MAX, i32::MIN); rows.len()].into(),
        });
        self.pattern_by_key.insert(key, index);
        Ok(index)
    }

    /// Each stop's distance along a path, the path, and whether that is the shape.
    fn place(
        &self,
        shape: Option<ShapeIdx>,
        stops: &[Position],
    ) -> Option<(Vec<f64>, Arc<Path>, bool)> {
        let on_shape = shape.and_then(|shape| {
            let path = self.shapes[shape].clone()?;
            Some((place_stops(&path, stops)?, path, true))
        });
        on_shape.or_else(|| stop_to_stop(stops).map(|(along_m, path)| (along_m, path, false)))
    }

    pub fn finish(self) -> Built {
        let Self { trips, mut blocks, mut patterns, timings, latest_end, .. } = self;
        for block in blocks.rows_mut() {
            block.sort_by_key(|&trip| trips[trip].start);
            block.shrink_to_fit();
        }
        for pattern in &mut patterns {
            pattern.starts.sort_unstable();
            pattern.starts.dedup();
            pattern.starts.shrink_to_fit();
        }
        Built { trips, blocks, patterns, timings: timings.into_iter().collect(), latest_end }
    }
}

fn drop_repeats(rows: &mut Vec<StopTime>, problems: &mut Problems) {
    rows.dedup_by(|row, kept| {
        let sequence = row.call.stop_sequence;
        let repeats = sequence == kept.call.stop_sequence;
        if repeats {
            let message =
                format!("its trip already has a stop_sequence {sequence}; the row is left out");
            problems.add(stop_times::FILE, row.line.into(), message);
        }
        repeats
    });
}

/// Straight lines for a pattern with no usable shape, and each stop's distance along them.
fn stop_to_stop(stops: &[Position]) -> Option<(Vec<f64>, Arc<Path>)> {
    let along_m = stops.iter().scan((*stops.first()?, 0.0), |(before, total_m), &stop| {
        (*before, *total_m) = (stop, *total_m + before.distance_m(stop));
        Some(*total_m)
    });
    Some((along_m.collect(), Arc::new(Path::new(stops.iter().copied())?)))
}
