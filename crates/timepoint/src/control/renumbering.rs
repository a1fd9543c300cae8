//! A service change follows its trip into a timetable that gives the trip another id.

use jiff::Timestamp;
use serde_json::json;
use timepoint_engine::{ChangeKind, ServiceChange, Trips};
use timepoint_performance::OPEN_DAYS;
use timepoint_timetable::{DatedTrip, FormerTrip, ServiceDate, Timetable};

use crate::access::Roles;
use crate::fields::{self, Document, Type, required, text};
use crate::registry::kinds::{Kind, SERVICE_CHANGE, Writes};
use crate::registry::{Edit, EditError};
use crate::server::Hub;
use crate::timetables::Version;

/// Its one document says whose ids the changes have. It is written with them, since to follow the
/// same renumbering twice could lead to another trip. No path serves it.
static NUMBERING: Kind = Kind {
    name: "numbering",
    readers: Roles::ADMIN,
    writes: Writes::None,
    fields: &[required(TIMETABLE_ID, Type::Id)],
};
const TIMETABLE_ID: &str = "timetable_id";

/// At a start, when the timetable may have been replaced since the last.
pub async fn follow_stored(
    hub: &Hub,
    new: &Timetable,
    version: &Version,
    now: Timestamp,
) -> Result<(), EditError> {
    let registry = hub.registrar.current();
    let old_id =
        registry.get(&NUMBERING, SERVICE_CHANGE.name).and_then(|it| text(it, TIMETABLE_ID));
    if old_id == Some(&*version.id) {
        return Ok(());
    }
    let today = ServiceDate::at(now.into(), &new.zone);
    let has_trips = registry.changes.iter().any(|change| {
        matches!(change.trips, Trips::One(..)) && dates(change, today).next().is_some()
    });
    let mut old = None;
    if let Some(id) = old_id.filter(|_| has_trips) {
        match Version::stored(&hub.store, id, &version.reading).await {
            Ok((_, timetable)) => old = Some(timetable),
            Err(error) => {
                tracing::warn!("cannot load the timetable that service changes name: {error:#}");
            }
        }
    }
    let follow = |edit: &mut Edit| match &old {
        Some(old) => follow(edit, old, new, version, today),
        None => note_numbering(edit, version),
    };
    hub.registrar.edit(now, follow).await
}

pub fn follow(
    edit: &mut Edit,
    old: &Timetable,
    new: &Timetable,
    version: &Version,
    today: ServiceDate,
) -> Result<(), EditError> {
    for change in edit.registry.changes.clone().iter() {
        let Some(fields) = dates(change, today).find_map(|date| new_ids(change, date, old, new))
        else {
            continue;
        };
        if edit.registry.get(&SERVICE_CHANGE, &change.id).is_some_and(|known| {
            fields.iter().any(|(name, value)| known.get(name).is_some_and(|it| it != value))
        }) {
            edit.update(&SERVICE_CHANGE, &change.id, fields)?;
        }
    }
    note_numbering(edit, version)
}

fn note_numbering(edit: &mut Edit, version: &Version) -> Result<(), EditError> {
    let numbering = fields::document(json!({ TIMETABLE_ID: version.id }));
    edit.replace(&NUMBERING, SERVICE_CHANGE.name, numbering)
}

/// Those to come, and then those that reports still look at.
fn dates(change: &ServiceChange, today: ServiceDate) -> impl Iterator<Item = ServiceDate> {
    let past = today.plus_days(-OPEN_DAYS).through(today.plus_days(-1)).rev();
    let to_come = today.max(*change.dates.start()).through(*change.dates.end());
    to_come.chain(past.filter(|date| change.dates.contains(date)))
}

/// `None` unless its trip runs on that date in both timetables.
fn new_ids(
    change: &ServiceChange,
    date: ServiceDate,
    old: &Timetable,
    new: &Timetable,
) -> Option<Document> {
    let named = change.trip_on(date, old).filter(|it| old.runs_on(it.trip, date))?;
    let heir_of = |dated| FormerTrip::new(dated, old).counterpart_in(new, |_| true);
    let as_timetabled = |trip| old.as_timetabled(trip, date);
    let heir = if old.schedule(named).is_copy() {
        DatedTrip { start: named.start, ..heir_of(as_timetabled(named.trip))? }
    } else {
        heir_of(named)?
    };
    let onto = match &change.kind {
        ChangeKind::ShortTurn { onto_trip_id: Some(id), .. } => old.trips.find(id),
        _ => None,
    };
    let onto = onto.map(as_timetabled).and_then(heir_of);
    let (schedule, is_added) = (new.schedule(heir), change.kind == ChangeKind::Add);
    Some(fields::document(json!({
        "trip_id": if is_added { (*schedule.trip.id).into() } else { schedule.trip_id() },
        "new_trip_id": is_added.then(|| schedule.trip_id()),
        "start_time": heir.start.to_string(),
        "onto_trip_id": onto.map(|it| &new.trips[it.trip].id),
    })))
}
