//! The resources that riders see: alerts and saved displays. One that an input
//! made has that input as its `source`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use timepoint_timetable::{DAY_SECS, ServiceDate, Timetable, UnixTime};
use timepoint_views::alerts::{Alert, DailyWindow, Period, Text as Translations};
use timepoint_views::golemio::Preset;
use timepoint_views::gtfs_realtime::proto::alert::{Cause, Effect};

use super::kinds::{ID, Kind, SERVICE_CHANGE, Writes};
use super::{Edit, service_changes};
use crate::access::Roles;
use crate::fields::Type::{Choice, Flag, Json, Own, Stamp, Text, Texts};
use crate::fields::{Document, Errors, defaulted, is, optional, required, text};

pub static ALERT: Kind = Kind {
    name: "alerts",
    readers: Roles::STAFF,
    writes: Writes::All(Roles::DISPATCH),
    fields: &[
        ID,
        optional("header_text", Json(is::<Translations>)),
        optional("description_text", Json(is::<Translations>)),
        optional("description_html", Json(is::<Translations>)),
        optional("url", Json(is::<Translations>)),
        defaulted("routes", Texts, "[]"),
        defaulted("stops", Texts, "[]"),
        defaulted("presets", Texts, "[]"),
        defaulted("active_periods", Json(are_periods), "[]"),
        optional("daily_window", Json(is::<DailyWindow>)),
        optional("display_period", Json(is::<Period>)),
        defaulted(
            "type",
            Choice(&["INCIDENT", "DISRUPTION", "SERVICE_CHANGE", "INTERNAL"]),
            r#""INCIDENT""#,
        ),
        defaulted("severity_level", Choice(&["INFO", "WARNING", "SEVERE"]), r#""INFO""#),
        defaulted("display_type", Choice(&["inline", "general"]), r#""inline""#),
        optional("cause", Json(|json| is_named(json, Cause::from_str_name))),
        optional("cause_detail", Json(is::<Translations>)),
        defaulted("effects", Json(are_effects), "[]"),
        optional("effect_detail", Json(is::<Translations>)),
        optional("organization_name", Text),
        defaulted("in_feed", Flag, "true"),
        optional("created_timestamp", Json(is::<Timestamp>)),
        optional("last_modified_timestamp", Json(is::<Timestamp>)),
        optional("deleted_at", Json(is::<Timestamp>)),
        optional("source", Own),
        optional("event_id", Own),
        optional("created_at", Stamp),
        optional("updated_at", Stamp),
    ],
};

pub static PRESET: Kind = Kind {
    name: "preset",
    readers: Roles::STAFF,
    writes: Writes::All(Roles::DISPATCH),
    fields: &[
        ID,
        required("query", Text),
        optional("note", Text),
        defaulted("is_testing", Flag, "false"),
        optional("source", Own),
    ],
};

fn are_periods(json: &Value) -> Result<(), String> {
    let periods: Vec<Period> =
        serde::Deserialize::deserialize(json).map_err(|error| format!("{error}."))?;
    periods
        .iter()
        .all(|it| it.from() <= it.until())
        .then_some(())
        .ok_or("A period ends before it starts.".into())
}

fn are_effects(json: &Value) -> Result<(), String> {
    json.as_array()
        .ok_or("Expected a list.")?
        .iter()
        .try_for_each(|effect| is_named(effect, Effect::from_str_name))
}

fn is_named<T>(json: &Value, find: fn(&str) -> Option<T>) -> Result<(), String> {
    json.as_str()
        .and_then(find)
        .map(drop)
        .ok_or_else(|| format!("GTFS-Realtime has no such name as {:.60}.", json.to_string()))
}

pub(super) fn alert(id: &str, document: &Document) -> Option<Alert> {
    let alert: Alert = serde_json::from_value(document.clone().into()).ok()?;
    Some(Alert { source_id: own_id(id, document).into(), ..alert })
}

pub(super) fn preset(id: &str, document: &Document) -> Option<Preset> {
    let mut preset: Preset = serde_json::from_value(document.clone().into()).ok()?;
    preset.name = own_id(id, document).into();
    Some(preset)
}

/// An input's ids stand after its name, so that two inputs cannot collide.
fn own_id<'a>(id: &'a str, document: &Document) -> &'a str {
    text(document, "source")
        .and_then(|source| id.strip_prefix(source)?.strip_prefix(':'))
        .unwrap_or(id)
}

/// A person's mistyped id is refused. An input's is not, since its timetable may be ahead of ours.
pub fn check_ids(kind: &Kind, given: &Document, timetable: &Timetable) -> Result<(), Errors> {
    let unknown = |field, exists: &dyn Fn(&str) -> bool| {
        let ids = given.get(field).and_then(Value::as_array).filter(|_| kind == &ALERT)?;
        let id = ids.iter().filter_map(Value::as_str).find(|id| !exists(id))?;
        Some(Errors::of(field, format!("The timetable has no {id:?}.")))
    };
    let unknown_route = unknown("routes", &|id| timetable.routes.find(id).is_some());
    unknown_route
        .or_else(|| unknown("stops", &|id| timetable.stops.find(id).is_some()))
        .map_or(Ok(()), Err)
}

/// What an alert needs, however it is changed.
pub(super) fn check_alert(alert: &Document) -> Result<(), Errors> {
    let names =
        |field| alert.get(field).and_then(Value::as_array).is_some_and(|ids| !ids.is_empty());
    let says = |field| {
        let text = alert.get(field).and_then(|json| serde::Deserialize::deserialize(json).ok());
        text.is_some_and(|text: timepoint_views::alerts::Text| !text.translations(None).is_empty())
    };
    if !says("header_text") && !says("description_text") {
        Err(Errors::of("header_text", "An alert needs a header_text or a description_text."))
    } else if !names("routes") && !names("stops") && !alert.contains_key("source") {
        Err(Errors::of("routes", "An alert needs routes or stops."))
    } else {
        Ok(())
    }
}

/// Deletes alerts and service changes that were over before a time. An input's changes come by the
/// thousand, and go after two days.
pub fn forget(edit: &mut Edit, before: UnixTime, now: UnixTime) {
    edit.delete_all(&ALERT, |id, document| {
        alert(id, document).is_some_and(|it| {
            it.periods_from(before).next().is_none()
                || it.deleted_at.is_some_and(|time| time < before.timestamp())
        })
    });
    edit.delete_all(&SERVICE_CHANGE, |_, document| {
        let before = if document.contains_key("source") { now - 2 * DAY_SECS } else { before };
        service_changes::read("", document)
            .is_ok_and(|it| it.dates.end().plus_days(1) < ServiceDate::at(before, &TimeZone::UTC))
    });
}
