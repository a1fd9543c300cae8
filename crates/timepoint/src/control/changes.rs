//! Takes a person's service change, and fills in what it leaves unsaid.

use timepoint_engine::{ChangeKind, ServiceChange, Snapshot};
use timepoint_timetable::{DatedTrip, ServiceDate, Timetable, UnixTime};

use super::change_checks::{check_ids, check_stops, check_trip};
use super::{change_alert, implied_changes};
use crate::fields::{Document, Errors, text};
use crate::http::{Call, Failure};
use crate::registry::kinds::{ALERT, SERVICE_CHANGE, TOKEN};
use crate::registry::{Edit, EditError, service_changes};

/// Last night's trip is meant for as long as it may still be running.
const LATE_SECS: i64 = 3600;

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
