//! A service change follows its trip into a timetable that gives the trip another id.

use serde_json::json;
use timepoint_engine::{ChangeKind, ServiceChange};
use timepoint_timetable::{DatedTrip, ServiceDate, Succession, Timetable};

use crate::fields::{self, Document};
use crate::registry::kinds::SERVICE_CHANGE;
use crate::registry::{Edit, EditError};

pub fn follow(
    edit: &mut Edit,
    old: &Timetable,
    new: &mut Timetable,
    today: ServiceDate,
) -> Result<(), EditError> {
    let mut succession = Succession::new(old, new);
    let changes = edit.registry.changes.clone();
    let found = changes.iter().filter_map(|change| {
        let mut dates = today.plus_days(-1).max(*change.dates.start()).through(*change.dates.end());
        let named = dates
            .find_map(|date| change.trip_on(date, old).filter(|it| old.runs_on(it.trip, date)))?;
        let mut heir = |dated: DatedTrip| {
            let start = if old.schedule(dated).is_copy() {
                old.trips[dated.trip].start
            } else {
                dated.start
            };
            succession.counterpart(DatedTrip { start, ..dated })
        };
        let onto = match &change.kind {
            ChangeKind::ShortTurn { onto_trip_id: Some(id), .. } => old.trips.find(id),
            _ => None,
        };
        let onto =
            onto.and_then(|trip| heir(DatedTrip { trip, start: old.trips[trip].start, ..named }));
        Some((change, named, heir(named)?, onto))
    });
    for (change, named, heir, onto) in found.collect::<Vec<_>>() {
        let heir = if old.schedule(named).is_copy() {
            DatedTrip { start: named.start, ..heir }
        } else {
            heir
        };
        let (fields, known) =
            (new_ids(change, heir, onto, new), edit.registry.get(&SERVICE_CHANGE, &change.id));
        if known.is_some_and(|known| {
            fields.iter().any(|(name, value)| known.get(name).is_some_and(|it| it != value))
        }) {
            edit.update(&SERVICE_CHANGE, &change.id, fields)?;
        }
    }
    Ok(())
}

fn new_ids(
    change: &ServiceChange,
    heir: DatedTrip,
    onto: Option<DatedTrip>,
    new: &Timetable,
) -> Document {
    let (schedule, is_added) = (new.schedule(heir), change.kind == ChangeKind::Add);
    fields::document(json!({
        "trip_id": if is_added { (*schedule.trip.id).into() } else { schedule.trip_id() },
        "new_trip_id": is_added.then(|| schedule.trip_id()),
        "start_time": heir.start.to_string(),
        "onto_trip_id": onto.map(|it| &new.trips[it.trip].id),
    }))
}
