//! Alerts as stop displays show them, and `/v3/pid/infotexts`.

use jiff::tz::TimeZone;
use timepoint_timetable::{Timetable, UnixTime};

use super::json::{self, Encode, LocalTime, Members, list, object};
use super::params::Params;
use super::{Reply, Request, Scene};
use crate::alerts::{Alert, Reach, Severity, Shown, Text};

pub fn infotexts(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let timetable = scene.timetable();
    let reach = if Params::new(request.query).flag("includeFuture")? == Some(true) {
        Reach::Onward
    } else {
        Reach::Now
    };
    let shown =
        scene.alerts.shown(&scene.alerts.stops(timetable), scene.now, reach, |_| true, timetable);
    json::reply(&list(shown, |Shown { alert, stops }| {
        let text = dated_text(alert, scene.now, &timetable.zone, timetable);
        object! {
            id: &alert.source_id,
            priority: match alert.severity_level {
                Severity::Info => "low",
                Severity::Warning => "normal",
                Severity::Severe => "high",
            },
            related_stops: list(stops, |stop| {
                let stop = &timetable.stops[stop];
                object! { id: &*stop.id, name: &*stop.name, platform_code: stop.platform_code.as_deref() }
            }),
            repeat: object! { time_start: alert.daily_window.map(|it| it.start), time_end: alert.daily_window.map(|it| it.end) },
            ..text
        }
    }))
}

pub fn text<'a>(alert: &'a Alert, timetable: &Timetable) -> impl Encode + Members + use<'a> {
    let message = alert.message();
    object! {
        text: message.map_or("", |text| main_text(text, timetable)),
        text_en: message.and_then(|text| text.in_language("en")),
        display_type: alert.display_type,
    }
}

pub fn dated_text<'a>(
    alert: &'a Alert,
    time: UnixTime,
    zone: &'a TimeZone,
    timetable: &Timetable,
) -> impl Members + use<'a> {
    let (period, text) = (alert.period_at(time), text(alert, timetable));
    object! {
        valid_from: LocalTime(period.start.unwrap_or(alert.created()).into(), zone),
        valid_to: period.end.map(|end| LocalTime(end.into(), zone)),
        ..text
    }
}

pub fn two_languages<'a>(text: &'a Text, timetable: &Timetable) -> impl Encode + use<'a> {
    object! { cs: main_text(text, timetable), en: text.in_language("en") }
}

/// What goes where Golemio has Czech: the agency's language. English has a place of its own.
fn main_text<'a>(text: &'a Text, timetable: &Timetable) -> &'a str {
    let own = timetable.language.as_deref().filter(|language| *language != "en");
    let mut named =
        own.into_iter().chain(["cs", "en"]).filter_map(|language| text.in_language(language));
    named.next().or_else(|| Some(text.translations(None).first()?.1)).unwrap_or_default()
}
