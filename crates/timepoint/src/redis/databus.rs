//! Databús's layout: a group of keys for each live run, and a few that all runs share.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use timepoint_engine::lifecycle::{RunId, RunState};
use timepoint_engine::{HeldRun, LiveRun, LiveTrip, LiveVehicle, Snapshot};
use timepoint_timetable::{Schedule, Timetable};
use timepoint_views::workings::Working;

use super::records::{Changes, Record, Records};
use super::{contracts, keys};
use crate::registry::kinds::wheelchair_access;

/// A reader finds no prediction rather than a stale one.
const PREDICTION_SECS: u64 = 60;

#[derive(Default)]
pub struct Layout {
    /// What was last written from.
    source: Option<Arc<Snapshot>>,
    runs: HashMap<RunId, Written>,
    shared: Records,
}

struct Written {
    run: HeldRun,
    /// As last heard from. Its position outlasts a silence, and its prediction does not.
    vehicle: Option<Arc<LiveVehicle>>,
    progress: Option<LiveRun>,
    /// The addresses of the live vehicle and trip, which `Layout::source` keeps from being reused.
    stamp: Option<[Option<usize>; 2]>,
    records: Records,
}

impl Layout {
    /// Redis no longer holds what was written.
    pub fn forget_written(&mut self) {
        (self.source, self.shared) = (None, Records::new());
        self.runs.values_mut().for_each(|written| written.records.clear());
    }

    pub fn follow(&mut self, snapshot: &Arc<Snapshot>, changes: &mut Changes) {
        let source = self.source.replace(snapshot.clone());
        if source.as_ref().is_some_and(|it| Arc::ptr_eq(it, snapshot)) {
            return;
        }
        let is_alike = source.as_ref().is_some_and(|it| {
            Arc::ptr_eq(&it.timetable, &snapshot.timetable)
                && Arc::ptr_eq(&it.changes, &snapshot.changes)
                && it.descriptions.ptr_eq(&snapshot.descriptions)
        });
        // What a vehicle last said of its stop is in the terms of its own timetable.
        if source.as_ref().is_some_and(|it| !Arc::ptr_eq(&it.timetable, &snapshot.timetable)) {
            self.runs.values_mut().for_each(|written| written.progress = None);
        }
        let (mut before, mut has_news) = (std::mem::take(&mut self.runs), !is_alike);
        self.runs.reserve(before.len());
        for (run, vehicle) in snapshot.runs() {
            let new = || Written {
                run: run.clone(),
                vehicle: None,
                progress: None,
                stamp: None,
                records: Records::new(),
            };
            let mut written = before.remove(&run.id).unwrap_or_else(new);
            let stamp = [
                vehicle.map(|it| Arc::as_ptr(it).addr()),
                snapshot.trip(run.trip).map(|it| Arc::as_ptr(it).addr()),
            ];
            let is_changed = written.stamp.is_none() || written.run != *run;
            has_news |= is_changed;
            if written.stamp.replace(stamp) != Some(stamp) || is_changed || !is_alike {
                written.run.clone_from(run);
                written.vehicle = vehicle.cloned().or(written.vehicle);
                written.progress = vehicle.and_then(|it| it.run).or(written.progress);
                let working = vehicle.and_then(|it| Working::current(it, snapshot));
                let trip = working.filter(|it| !it.is_cancelled).and_then(|it| it.trip);
                let records = of_run(&written, trip, snapshot);
                changes.replace(&mut written.records, records);
                changes.end_group();
            }
            self.runs.insert(run.id, written);
        }
        if has_news || !before.is_empty() {
            changes.replace(&mut self.shared, shared(snapshot));
        }
        for mut ended in before.into_values() {
            changes.replace(&mut ended.records, Records::new());
        }
    }
}

/// The sets, and drivers' claims on trips: laps of one trip share its key, and the newest has it.
fn shared(snapshot: &Snapshot) -> Records {
    let in_states = |states: &[RunState]| -> BTreeSet<_> {
        let runs = snapshot.runs().filter(|(run, _)| states.contains(&run.state));
        runs.map(|(run, _)| run.id.0.to_string()).collect()
    };
    let sets = [
        (
            keys::TRACKING,
            in_states(&[RunState::Tracking, RunState::InProgress, RunState::NoSignal]),
        ),
        (keys::IN_PROGRESS, in_states(&[RunState::InProgress])),
    ];
    let sets = sets.into_iter().filter(|(_, ids)| !ids.is_empty());
    let mut drivers: Vec<_> =
        snapshot.runs().map(|(run, _)| run).filter(|run| run.operator_id.is_some()).collect();
    drivers.sort_by_key(|run| run.id);
    let claims = drivers.into_iter().map(|run| {
        (
            keys::trip_claim(&snapshot.timetable.schedule(run.trip).trip_id()),
            Record::Text(run.id.0.to_string()),
        )
    });
    sets.map(|(key, ids)| (key.into(), Record::Set(ids))).chain(claims).collect()
}

fn of_run(written: &Written, trip: Option<&LiveTrip>, snapshot: &Snapshot) -> Records {
    let Written { run, vehicle, progress, .. } = written;
    let (timetable, id) = (&*snapshot.timetable, run.id.0.to_string());
    let schedule = timetable.schedule(run.trip);
    let descriptor = descriptor(&schedule, timetable);
    let own = [
        ("run_id", text(&id)),
        ("shape_id", schedule.trip.shape_id.as_deref().and_then(text)),
        ("vehicle", text(&run.vehicle_id)),
        ("operator", run.operator_id.as_deref().and_then(text)),
        ("run_lifecycle_state", text(run.state.name())),
    ];
    let mut records = Records::from([
        (keys::run(run.id), Record::hash(descriptor.clone().into_iter().chain(own))),
        (keys::trip(run.id), Record::hash(descriptor)),
        (keys::metadata(&run.vehicle_id), metadata(&run.vehicle_id, snapshot)),
        (keys::vehicle_claim(&run.vehicle_id), Record::Text(id.clone())),
    ]);
    records.extend(run.operator_id.as_ref().map(|it| (keys::operator_claim(it), Record::Text(id))));
    records.extend(
        trip.and_then(|it| prediction(it, &schedule, timetable))
            .map(|it| (keys::stop_time_updates(run.id), it)),
    );
    let Some(vehicle) = vehicle else { return records };
    let heard = vehicle.heard.timestamp().display_with_offset(jiff::tz::Offset::UTC);
    records.insert(keys::last_seen(run.id), Record::Text(heard.to_string()));
    records
        .insert(keys::position(&vehicle.id), contracts::position(&vehicle.fix, vehicle.timestamp));
    records.extend(
        vehicle.occupancy.map(|it| (keys::occupancy(&vehicle.id), contracts::occupancy(it))),
    );
    records.extend(progress.filter(|it| it.trip == run.trip).and_then(|it| {
        let call = schedule.pattern.calls.get(it.call)?;
        let fields = [
            ("current_status", text(it.status.name())),
            ("current_stop_sequence", Some(call.stop_sequence.to_string())),
            ("stop_id", text(&timetable.stops[call.stop].id)),
        ];
        Some((keys::stop_status(run.id), Record::hash(fields)))
    }));
    records.extend(trip.and(*progress).and_then(|it| it.congestion).map(|level| {
        (keys::congestion(run.id), Record::hash([("congestion_level", text(level.name()))]))
    }));
    records
}

fn descriptor(
    schedule: &Schedule<'_>,
    timetable: &Timetable,
) -> [(&'static str, Option<String>); 6] {
    let relationship = if schedule.is_copy() {
        "DUPLICATED"
    } else if schedule.trip.keeps_headway() {
        "UNSCHEDULED"
    } else {
        "SCHEDULED"
    };
    [
        ("trip_id", text(&schedule.trip_id())),
        ("route_id", text(&timetable.route_of(schedule.trip).id)),
        ("direction_id", schedule.trip.direction.map(|it| it.to_string())),
        ("schedule_relationship", text(relationship)),
        ("start_time", Some(schedule.dated.start.to_string())),
        ("start_date", Some(schedule.dated.date.to_string())),
    ]
}

fn metadata(vehicle_id: &str, snapshot: &Snapshot) -> Record {
    let known = snapshot.description(vehicle_id);
    let wheelchair = known.and_then(|it| it.wheelchair_accessible);
    Record::hash([
        ("id", text(vehicle_id)),
        ("label", text(known.and_then(|it| it.label.as_deref()).unwrap_or(vehicle_id))),
        ("license_plate", known.and_then(|it| it.license_plate.clone())),
        ("wheelchair_accessible", wheelchair.map(wheelchair_access).and_then(text)),
    ])
}

#[derive(Serialize)]
struct StopTimeUpdate<'a> {
    stop_sequence: u32,
    stop_id: &'a str,
    arrival_time: i64,
    departure_time: i64,
    uncertainty: u32,
}

/// Every call that the vehicle has yet to leave, if there is one.
fn prediction(trip: &LiveTrip, schedule: &Schedule<'_>, timetable: &Timetable) -> Option<Record> {
    let ahead =
        trip.numbered_calls().filter(|&(call, live)| call >= trip.next_call && !live.skipped);
    let updates = ahead.map(|(call, live)| StopTimeUpdate {
        stop_sequence: schedule.pattern.calls[call].stop_sequence,
        stop_id: &timetable.stops[schedule.pattern.calls[call].stop].id,
        arrival_time: live.arrival.0,
        departure_time: live.departure.0,
        uncertainty: live.uncertainty_secs,
    });
    let updates = Some(updates.collect::<Vec<_>>()).filter(|it| !it.is_empty())?;
    Some(Record::Fleeting(serde_json::to_string(&updates).ok()?, PREDICTION_SECS))
}

#[expect(clippy::unnecessary_wraps, reason = "it stands among fields that may be absent")]
fn text(value: &str) -> Option<String> {
    Some(value.into())
}
