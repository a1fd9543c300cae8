//! Detours as `TripModifications`, each with the shape that its trips now follow.
//!
//! The trips' own updates skip the bypassed stops too, for consumers that do not read these.

use std::collections::BTreeMap;

use timepoint_engine::{Diversion, Snapshot};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DAY_SECS, Pattern, Schedule, Timetable, UnixTime};

use super::proto::trip_modifications::{Modification, SelectedTrips};
use super::proto::{FeedEntity, ReplacementStop, Shape, StopSelector, TripModifications};

/// A way that starts or ends further than this from the route belongs to its other direction or branch.
const JOINS_M: f64 = 300.0;

/// For the day ahead. Trips with the same stops, running times and detours share an entity.
pub fn entities(snapshot: &Snapshot, now: UnixTime) -> Vec<FeedEntity> {
    let (timetable, changes, period) =
        (&*snapshot.timetable, &snapshot.changes, now..=now + DAY_SECS);
    if !changes.has_detours() {
        return Vec::new();
    }
    let mut groups = BTreeMap::<_, (Vec<_>, BTreeMap<_, _>)>::new();
    let trips = changes
        .named_trips(timetable, &period)
        .into_iter()
        .chain(changes.other_trips(timetable, &period));
    for schedule in trips.filter(|it| !it.trip.is_retired && !it.is_copy()) {
        let (own, dated) = (snapshot.changes_to(schedule.dated), schedule.dated);
        let mut diversions: Vec<_> = own.diversions().collect();
        diversions.sort_by_key(|it| (*it.bypassed.start(), &it.change_id));
        if !diversions.is_empty() && !own.is_cancelled() {
            let ids: Vec<_> = diversions.iter().map(|it| &it.change_id).collect();
            let by_frequency = (!schedule.trip.frequencies.is_empty()).then_some(dated.trip);
            let key = (dated.date, schedule.trip.pattern, schedule.trip.timing, by_frequency, ids);
            groups.entry(key).or_insert((diversions, BTreeMap::new())).1.insert(dated, schedule);
        }
    }
    let mut shapes = BTreeMap::new();
    let mut entities = Vec::new();
    for ((date, pattern, timing, by_frequency, ids), (diversions, trips)) in groups {
        let Some(first) = trips.values().next() else { continue };
        let names: Vec<&str> = ids.iter().map(|id| &***id).collect();
        let shape_id = format!("detour-{}-{}", names.join("-"), pattern.index());
        shapes
            .entry(shape_id.clone())
            .or_insert_with(|| polyline(first.pattern, &diversions, timetable));
        let mut trip_ids: Vec<String> = trips.values().map(|it| (*it.trip.id).into()).collect();
        trip_ids.dedup();
        let starts = trips.keys().filter(|_| by_frequency.is_some()).map(|it| it.start.to_string());
        entities.push(FeedEntity {
            id: format!(
                "{shape_id}-{date}-{}",
                by_frequency.map_or(timing.index().to_string(), |_| trip_ids[0].clone())
            ),
            trip_modifications: Some(Box::new(TripModifications {
                start_times: starts.collect(),
                service_dates: vec![date.to_string()],
                modifications: modifications(first, &diversions, timetable),
                selected_trips: vec![SelectedTrips { trip_ids, shape_id: Some(shape_id) }],
            })),
            ..FeedEntity::default()
        });
    }
    let shapes = shapes.into_iter().map(|(id, line)| FeedEntity {
        shape: Some(Box::new(Shape { shape_id: Some(id.clone()), encoded_polyline: Some(line) })),
        id,
        ..FeedEntity::default()
    });
    shapes.chain(entities).collect()
}

/// Spans may neither overlap nor touch, so those that would are one.
fn modifications(
    schedule: &Schedule<'_>,
    diversions: &[&Diversion],
    timetable: &Timetable,
) -> Vec<Modification> {
    let mut spans: Vec<(usize, usize, Vec<_>)> = Vec::new();
    for Diversion { bypassed, replacements, .. } in diversions {
        match spans.last_mut() {
            Some((_, last, stops)) if *bypassed.start() <= *last + 1 => {
                *last = (*last).max(*bypassed.end());
                stops.extend(replacements);
            }
            _ => spans.push((*bypassed.start(), *bypassed.end(), replacements.iter().collect())),
        }
    }
    let selector = |call: usize| {
        Some(StopSelector { stop_sequence: Some(schedule.pattern.calls[call].stop_sequence) })
    };
    let each = spans.into_iter().map(|(first, last, stops)| {
        let (from, mut secs) = (schedule.arrival(first.saturating_sub(1)), -1);
        let stops = stops.into_iter().map(|&(stop, call)| {
            secs = (schedule.arrival(call) - from).max(secs + 1);
            ReplacementStop {
                travel_time_to_stop: Some(secs as i32),
                stop_id: Some((*timetable.stops[stop].id).into()),
            }
        });
        Modification {
            start_stop_selector: selector(first),
            end_stop_selector: selector(last),
            replacement_stops: stops.collect(),
        }
    });
    each.collect()
}

/// The route's own line, with each detour's way in place of the part that it avoids.
fn polyline(pattern: &Pattern, diversions: &[&Diversion], timetable: &Timetable) -> String {
    let between = |from_m: f64, to_m: f64| {
        pattern
            .path
            .points()
            .filter(move |(_, along_m)| (from_m..=to_m).contains(along_m))
            .map(|(point, _)| point)
    };
    let (mut line, mut done_m) = (Vec::new(), 0.0);
    for diversion in diversions {
        let (leaves_m, way, rejoins_m) = way(diversion, pattern, timetable);
        line.extend(between(done_m, leaves_m).chain(way));
        done_m = rejoins_m.max(done_m);
    }
    line.extend(between(done_m, f64::INFINITY));
    encode(&line)
}

/// As an encoded polyline: each change of 1e-5 degrees, zigzagged, five bits to a character.
fn encode(line: &[Position]) -> String {
    let (mut text, mut before) = (String::new(), [0; 2]);
    for point in line {
        for (degrees, before) in [point.latitude, point.longitude].into_iter().zip(&mut before) {
            let units = (degrees * 1e5).round() as i32;
            let change = units - std::mem::replace(before, units);
            let mut bits = ((change << 1) ^ (change >> 31)) as u32;
            while bits >= 32 {
                text.push(char::from((bits % 32 + 32 + 63) as u8));
                bits /= 32;
            }
            text.push(char::from((bits + 63) as u8));
        }
    }
    text
}

/// With where it leaves the route and rejoins it. Where none is given that fits, it goes from stop to stop.
fn way(
    diversion: &Diversion,
    pattern: &Pattern,
    timetable: &Timetable,
) -> (f64, Vec<Position>, f64) {
    let (calls, first, last) =
        (&pattern.calls, *diversion.bypassed.start(), *diversion.bypassed.end());
    let passes = |point: &Position| {
        pattern.path.passes(*point, JOINS_M).into_iter().map(|pass| pass.along_m)
    };
    let given = || {
        let leaves_m =
            passes(diversion.way.first()?).rfind(|&along_m| along_m <= calls[first].along_m)?;
        let rejoins_m =
            passes(diversion.way.last()?).find(|&along_m| along_m >= calls[last].along_m)?;
        Some((leaves_m, diversion.way.to_vec(), rejoins_m))
    };
    given().unwrap_or_else(|| {
        let (before, after) = (first.checked_sub(1).map(|call| &calls[call]), calls.get(last + 1));
        let stops =
            diversion.replacements.iter().filter_map(|&(stop, _)| timetable.stops[stop].position);
        let way = before
            .map(|it| it.position)
            .into_iter()
            .chain(stops)
            .chain(after.map(|it| it.position));
        (
            before.map_or(-1.0, |it| it.along_m),
            way.collect(),
            after.map_or(f64::INFINITY, |it| it.along_m),
        )
    })
}
