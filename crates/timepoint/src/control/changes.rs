//! Takes a person's service change: completes it, and refuses one that could not be what was meant.
//! An input's changes are not checked so, since its timetable may be ahead of ours.

use timepoint_engine::{COPY_REACH_SECS, ChangeKind, ServiceChange, Snapshot};
use timepoint_timetable::{DatedTrip, ServiceDate, Timetable, UnixTime};

use super::{change_alert, implied_changes};
use crate::fields::{self, Document, Errors, text};
use crate::http::{Call, Failure};
use crate::registry::kinds::{ALERT, SERVICE_CHANGE, TOKEN};
use crate::registry::service_changes::{self, ids};
use crate::registry::{Edit, EditError};

/// Last night's trip is meant for as long as it may still be running.
const LATE_SECS: i64 = 3600;
/// GTFS-Realtime lets a trip be copied if it runs within this many days.
const COPYABLE_DAYS: i32 = 30;

/// Returns its id.
pub async fn make(call: &Call, mut given: Document) -> Result<String, Failure> {
    let (snapshot, now) = call.live()?.now();
    let change = complete(&mut given, &snapshot, now)?;
    given.insert("author".into(), author(call)?.into());
    let alert = change_alert::alert(&given, &change, &snapshot)?;
    let make = |edit: &mut Edit| {
        if matches!(change.kind, ChangeKind::Assign { .. }) {
            let assigned = change.named_trip(&snapshot.timetable);
            implied_changes::withdraw(edit, |trip| Some(trip) == assigned, &snapshot.timetable);
        }
        let id = edit.create(&SERVICE_CHANGE, given)?;
        if let Some(alert) = alert {
            edit.replace(&ALERT, &change_alert::id(&id), alert)?;
        }
        Ok(id)
    };
    Ok(call.hub()?.edit(call.live()?, make).await?)
}

pub fn undo(edit: &mut Edit, id: &str) -> Result<(), EditError> {
    // It may have had no alert.
    drop(edit.delete(&ALERT, &change_alert::id(id)));
    edit.delete(&SERVICE_CHANGE, id)
}

/// The operator, or else the token's name, or else its role.
pub(super) fn author(call: &Call) -> Result<String, Failure> {
    let (grant, registry) = (call.grant()?, call.front().registrar.current());
    let name = grant.token_id.as_ref().and_then(|id| text(registry.get(&TOKEN, id)?, "name"));
    Ok(grant.subject.as_deref().or(name).unwrap_or(grant.role.name()).into())
}

pub(super) fn complete(
    given: &mut Document,
    snapshot: &Snapshot,
    now: UnixTime,
) -> Result<ServiceChange, Errors> {
    let timetable = &*snapshot.timetable;
    given.retain(|_, value| !value.is_null());
    service_changes::check_fields(given)?;
    check_ids(given, snapshot)?;
    if text(given, "kind") == Some("release_vehicle") && !given.contains_key("trip_id") {
        let mut runs = snapshot.runs().map(|(run, _)| run);
        let run = runs.find(|run| Some(&*run.vehicle_id) == text(given, "vehicle_id"));
        given.extend(naming(
            run.ok_or(Errors::of("vehicle_id", "It is on no trip."))?.trip,
            timetable,
        ));
    }
    if !given.contains_key("start_date") {
        choose_dates(given, snapshot, now);
    }
    let change = service_changes::read("", given)?;
    for (field, date) in [("start_date", change.dates.start()), ("end_date", change.dates.end())] {
        given.insert(field.into(), date.to_string().into());
    }
    check_trip(given, &change, snapshot)?;
    check_stops(&change, timetable)?;
    if let Some(copy) = change.named_trip(timetable).filter(|_| change.kind == ChangeKind::Add) {
        given.insert("new_trip_id".into(), timetable.schedule(copy).trip_id().into());
    }
    choose_trip_to_join(given, &change, timetable)?;
    service_changes::read("", given)
}

/// Today. While last night's trips still run, one of those is meant, and a change to stops covers both.
fn choose_dates(given: &mut Document, snapshot: &Snapshot, now: UnixTime) {
    let timetable = &*snapshot.timetable;
    let today = ServiceDate::at(now, &timetable.zone);
    let yesterday = today.plus_days(-1);
    given.insert("start_date".into(), yesterday.to_string().into());
    let is_of_last_night = if given.contains_key("trip_id") {
        let trip = service_changes::read("", given).ok().and_then(|it| it.named_trip(timetable));
        trip.is_some_and(|it| {
            snapshot.is_planned(it) && now <= timetable.schedule(it).end() + LATE_SECS
        })
    } else {
        given.entry("end_date").or_insert(today.to_string().into());
        now <= yesterday.origin(&timetable.zone) + timetable.latest_end.secs()
    };
    if !is_of_last_night {
        given.insert("start_date".into(), today.to_string().into());
    }
}

fn check_trip(given: &Document, change: &ServiceChange, snapshot: &Snapshot) -> Result<(), Errors> {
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

fn check_stops(change: &ServiceChange, timetable: &Timetable) -> Result<(), Errors> {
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

/// The fields by which a change names a trip.
pub(super) fn naming(dated: DatedTrip, timetable: &Timetable) -> Document {
    let trip_id = timetable.schedule(dated).trip_id().into_owned();
    let fields = [
        ("trip_id", trip_id),
        ("start_date", dated.date.to_string()),
        ("start_time", dated.start.to_string()),
    ];
    fields.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

fn check_ids(given: &Document, snapshot: &Snapshot) -> Result<(), Errors> {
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

/// By default, a vehicle that is turned short joins its duty's next trip, if that comes by the same place.
fn choose_trip_to_join(
    given: &mut Document,
    change: &ServiceChange,
    timetable: &Timetable,
) -> Result<(), Errors> {
    let (ChangeKind::ShortTurn { onto_trip_id, .. }, Some(dated)) =
        (&change.kind, change.named_trip(timetable))
    else {
        return Ok(());
    };
    let schedule = timetable.schedule(dated);
    let onto = match onto_trip_id {
        Some(id) => timetable.trips.find(id),
        None => timetable.next_in_duty(&schedule).map(|next| next.dated.trip),
    };
    let turn = change.turning_call(schedule.pattern, timetable);
    let joined = onto.zip(turn).filter(|&(onto, turn)| {
        onto != dated.trip
            && timetable.runs_on(onto, dated.date)
            && timetable.joins_at(&schedule.pattern.calls[turn], onto).is_some()
    });
    if let Some((onto, _)) = joined {
        given.insert("onto_trip_id".into(), timetable.trips.id(onto).into());
    } else if onto_trip_id.is_some() {
        return Err(Errors::of(
            "onto_trip_id",
            "No such other trip leaves from that place on that date.",
        ));
    }
    Ok(())
}
