//! The alert that a service change carries. Whom it concerns, and when, follow from the change.

use serde_json::json;
use timepoint_engine::{ChangeKind, ServiceChange, Snapshot, Trips};
use timepoint_timetable::{DAY_SECS, DatedTrip};

use crate::fields::{self, Document, Errors};
use crate::registry::service_changes::alert_fields;

const SOURCE: &str = "change";

pub fn id(change_id: &str) -> String {
    format!("{SOURCE}:{change_id}")
}

pub fn alert(
    given: &Document,
    change: &ServiceChange,
    snapshot: &Snapshot,
) -> Result<Option<Document>, Errors> {
    let Some(json) = given.get("alert") else { return Ok(None) };
    let own = alert_fields(json).map_err(|cause| Errors::of("alert", cause))?;
    let (timetable, first, last) =
        (&*snapshot.timetable, *change.dates.start(), *change.dates.end());
    let trip = change
        .named_trip(timetable)
        .map(|dated| timetable.schedule(DatedTrip { date: last, ..dated }));
    let calls = trip.iter().flat_map(|it| &it.pattern.calls);
    let its_stops =
        || calls.clone().map(|call| timetable.stops[call.stop].id.to_string()).collect();
    let (effect, stops): (_, Vec<String>) = match &change.kind {
        // To a trip planner, NO_SERVICE on a route would cancel all of its trips.
        ChangeKind::Cancel | ChangeKind::ShortTurn { .. } => ("REDUCED_SERVICE", its_stops()),
        ChangeKind::Add => ("ADDITIONAL_SERVICE", its_stops()),
        ChangeKind::Platform { stop_id, .. } => ("STOP_MOVED", vec![stop_id.clone()]),
        ChangeKind::Close { stop_ids } => ("MODIFIED_SERVICE", stop_ids.clone()),
        ChangeKind::Detour { stop_ids, replacement_stop_ids, .. } => {
            ("DETOUR", [&stop_ids[..], replacement_stop_ids].concat())
        }
        ChangeKind::Assign { .. } | ChangeKind::Release { .. } => ("OTHER_EFFECT", its_stops()),
    };
    let route = match &change.trips {
        Trips::OfRoute(id) => Some(&**id),
        _ => trip.map(|it| &*timetable.route_of(it.trip).id),
    };
    let start = first.origin(&timetable.zone) + change.hours.start.secs().max(0);
    let day_end = last.origin(&timetable.zone)
        + change.hours.end.secs().min(timetable.latest_end.secs().max(DAY_SECS));
    let end = trip.map_or(day_end, |it| it.end()).max(start);
    let mut alert = fields::document(json!({
        "source": SOURCE,
        "type": "SERVICE_CHANGE",
        "effects": [effect],
        "routes": route.as_slice(),
        "stops": stops,
        "active_periods": [{"start": start.timestamp(), "end": end.timestamp()}],
    }));
    alert.extend(own.into_iter().filter(|(_, value)| !value.is_null()));
    Ok(Some(alert))
}
