//! Refuses a person's service change that could not be what was meant. An input's changes are not
//! checked so, since its timetable may be ahead of ours.

use timepoint_engine::{COPY_REACH_SECS, ChangeKind, ServiceChange, Snapshot};
use timepoint_timetable::{DatedTrip, Timetable};

use crate::fields::{self, Document, Errors, text};
use crate::registry::service_changes::ids;

/// GTFS-Realtime lets a trip be copied if it runs within this many days.
const COPYABLE_DAYS: i32 = 30;

pub fn check_trip(
    given: &Document,
    change: &ServiceChange,
    snapshot: &Snapshot,
) -> Result<(), Errors> {
    if !given.contains_key("trip_id") {
        return Ok(());
    }
    let start = fields::parsed(given, "start_time")?;
    let named = change.named_trip(&snapshot.timetable);
    let runs = |dated: DatedTrip| {
        let mut dates = dated.date.through(*change.dates.end());
        dates.any(|date| snapshot.is_planned(DatedTrip { date, ..dated }))
    };
    match named.filter(|dated| start.is_none_or(|start| dated.start == start)) {
        Some(dated) if change.kind == ChangeKind::Add => check_copy(dated, snapshot),
        Some(dated) if runs(dated) => Ok(()),
        _ => Err(Errors::of("trip_id", "No such trip runs on that date, at that time.")),
    }
}

pub fn check_stops(change: &ServiceChange, timetable: &Timetable) -> Result<(), Errors> {
    if change.applies_to(timetable) {
        return Ok(());
    }
    Err(match change.kind {
        ChangeKind::Platform { .. } => Errors::of("stop_id", "The trip does not call there."),
        ChangeKind::ShortTurn { .. } => {
            Errors::of("stop_id", "The trip does not call there between its ends.")
        }
        _ => Errors::of("stop_ids", "None of those trips calls there."),
    })
}

pub fn check_ids(given: &Document, snapshot: &Snapshot) -> Result<(), Errors> {
    let timetable = &*snapshot.timetable;
    let is_platform =
        |id: &str| timetable.stops.find(id).is_some_and(|it| timetable.stops[it].is_platform());
    let is_stop: &dyn Fn(&str) -> bool = &|id| timetable.stops.find(id).is_some();
    let checks = [
        ("stop_ids", "stop", is_stop),
        ("replacement_stop_ids", "platform or stop", &is_platform),
        ("route_id", "route", &|id| timetable.routes.find(id).is_some()),
        ("vehicle_id", "vehicle", &|id| snapshot.description(id).is_some()),
    ];
    for (field, what, exists) in checks {
        if let Some(id) = ids(given, field)
            .iter()
            .map(String::as_str)
            .chain(text(given, field))
            .find(|id| !exists(id))
        {
            return Err(Errors::of(field, format!("There is no {what} {id:?}.")));
        }
    }
    Ok(())
}

fn check_copy(dated: DatedTrip, snapshot: &Snapshot) -> Result<(), Errors> {
    let (timetable, schedule) = (&snapshot.timetable, snapshot.timetable.schedule(dated));
    let mut days = dated.date.through(dated.date.plus_days(COPYABLE_DAYS));
    let (field, why) = if !schedule.trip.frequencies.is_empty() {
        ("trip_id", "A trip that runs by frequency cannot be copied.")
    } else if !schedule.is_copy() || snapshot.changes_to(dated).is_added() {
        ("start_time", "The trip already starts at that time.")
    } else if dated.start.secs() >= COPY_REACH_SECS {
        ("start_time", "It must be before 48:00.")
    } else if !days.any(|date| timetable.runs_on(dated.trip, date)) {
        ("trip_id", "Only a trip that runs within 30 days can be copied.")
    } else {
        return Ok(());
    };
    Err(Errors::of(field, why))
}
