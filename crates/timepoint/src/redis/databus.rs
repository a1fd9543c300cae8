//! Databús's layout: a group of keys for each live run, and a few that all runs share.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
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

const SETS: [(&str, &[RunState]); 2] = [
    (keys::TRACKING, &[RunState::Tracking, RunState::InProgress, RunState::NoSignal]),
    (keys::IN_PROGRESS, &[RunState::InProgress]),
];

#[derive(Default)]
pub struct Layout {
    /// What was last written from.
    source: Option<Arc<Snapshot>>,
    runs: HashMap<RunId, Written>,
    trip_claims: Records,
    passes: u64,
}

struct Written {
    run: HeldRun,
    /// The last pass in which the run was live.
    pass: u64,
    is_heard: bool,
    /// As last heard from. Its position outlasts a silence, and its prediction does not.
    vehicle: Option<Arc<LiveVehicle>>,
    progress: Option<LiveRun>,
    /// What changes with the run's state, and what with each fix.
    standing: Records,
    moving: Records,
}

impl Layout {
    /// Redis no longer holds what was written.
    pub fn forget_written(&mut self) {
        (self.source, self.trip_claims) = (None, Records::new());
        for written in self.runs.values_mut() {
            (written.standing, written.moving) = Default::default();
        }
    }

    pub fn follow(&mut self, snapshot: &Arc<Snapshot>, changes: &mut Changes) {
        let source = self.source.replace(snapshot.clone());
        match &source {
            Some(source) if Arc::ptr_eq(source, snapshot) => return,
            Some(source) if Arc::ptr_eq(&source.timetable, &snapshot.timetable) => {}
            // What a vehicle last said of its stop is in the terms of its own timetable.
            Some(_) => self.runs.values_mut().for_each(|written| written.progress = None),
            None => {
                let sets = SETS.map(|(key, _)| changes.claim(key));
                changes.commands().unlink(&sets);
            }
        }
        let alike = source.filter(|it| {
            Arc::ptr_eq(&it.timetable, &snapshot.timetable)
                && Arc::ptr_eq(&it.changes, &snapshot.changes)
                && it.descriptions.ptr_eq(&snapshot.descriptions)
        });
        let predicted = alike.iter().flat_map(|source| snapshot.trips_changed_since(source));
        let predicted: HashSet<_> = predicted.map(|(trip, _)| trip).collect();
        let (mut live_count, mut has_driver_news) = (0, false);
        self.passes += 1;
        for (run, vehicle) in snapshot.runs() {
            let written = self.runs.entry(run.id).or_insert_with(|| Written::new(run));
            (written.pass, live_count) = (self.passes, live_count + 1);
            let is_changed = alike.is_none() || written.standing.is_empty() || written.run != *run;
            if is_changed {
                let before = (!written.standing.is_empty()).then_some(written.run.state);
                move_between_sets(run.id, [before, Some(run.state)], changes);
                written.run.clone_from(run);
                changes.replace(&mut written.standing, standing(run, snapshot));
                has_driver_news |= run.operator_id.is_some();
            }
            let known = written.vehicle.as_ref().filter(|_| written.is_heard).map(Arc::as_ptr);
            if is_changed || known != vehicle.map(Arc::as_ptr) || predicted.contains(&run.trip) {
                written.follow(vehicle, snapshot, changes);
                changes.end_group();
            }
        }
        if live_count < self.runs.len() {
            for (id, mut ended) in self.runs.extract_if(|_, it| it.pass != self.passes) {
                has_driver_news |= ended.run.operator_id.is_some();
                move_between_sets(id, [Some(ended.run.state), None], changes);
                changes.replace(&mut ended.standing, Records::new());
                changes.replace(&mut ended.moving, Records::new());
            }
        }
        if has_driver_news {
            changes.replace(&mut self.trip_claims, trip_claims(snapshot));
        }
    }
}

impl Written {
    fn new(run: &HeldRun) -> Self {
        let (vehicle, progress, standing, moving) = Default::default();
        Self { run: run.clone(), pass: 0, is_heard: false, vehicle, progress, standing, moving }
    }

    fn follow(
        &mut self,
        vehicle: Option<&Arc<LiveVehicle>>,
        snapshot: &Snapshot,
        changes: &mut Changes,
    ) {
        self.is_heard = vehicle.is_some();
        self.vehicle = vehicle.cloned().or(self.vehicle.take());
        self.progress = vehicle.and_then(|it| it.run).or(self.progress);
        let working = vehicle.and_then(|it| Working::current(it, snapshot));
        let records =
            moving(self, working.filter(|it| !it.is_cancelled).and_then(|it| it.trip), snapshot);
        changes.replace(&mut self.moving, records);
    }
}

fn move_between_sets(RunId(id): RunId, states: [Option<RunState>; 2], changes: &mut Changes) {
    for (key, members) in SETS {
        let [was_in, is_in] = states.map(|state| state.is_some_and(|it| members.contains(&it)));
        if was_in != is_in {
            let key = changes.key(key);
            changes
                .commands()
                .cmd(if is_in { "SADD" } else { "SREM" })
                .arg(key)
                .arg(id.to_string());
        }
    }
}

/// Laps of one trip share its key, and the newest has it.
fn trip_claims(snapshot: &Snapshot) -> Records {
    let mut drivers: Vec<_> =
        snapshot.runs().map(|(run, _)| run).filter(|run| run.operator_id.is_some()).collect();
    drivers.sort_by_key(|run| run.id);
    let claims = drivers.into_iter().map(|run| {
        (
            keys::trip_claim(&snapshot.timetable.schedule(run.trip).trip_id()),
            Record::Text(run.id.0.to_string()),
        )
    });
    claims.collect()
}

fn standing(run: &HeldRun, snapshot: &Snapshot) -> Records {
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
    records
}

fn moving(written: &Written, trip: Option<&LiveTrip>, snapshot: &Snapshot) -> Records {
    let Written { run, vehicle, progress, .. } = written;
    let (timetable, mut records) = (&*snapshot.timetable, Records::new());
    let schedule = timetable.schedule(run.trip);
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
