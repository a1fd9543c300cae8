//! Alerts as entities: those for journey planners, and those that stop displays show now.

use timepoint_timetable::{ServiceDate, Timetable, UnixTime};

use super::proto::alert::{Cause, Effect, SeverityLevel};
use super::proto::translated_string::Translation;
use super::proto::{self, EntitySelector, FeedEntity, TimeRange, TranslatedString};
use crate::alerts::{Alert, Alerts, DisplayType, Period, Reach, Severity, Shown, Text};

/// The format has no daily window, so one is written out for this many days ahead.
const WINDOW_DAYS: i32 = 14;

/// Every alert that has not ended, and names something that the timetable has.
pub fn for_planners(alerts: &Alerts, timetable: &Timetable, now: UnixTime) -> Vec<FeedEntity> {
    let entities = alerts.events().filter(|alert| alert.in_feed).filter_map(|alert| {
        let routes = alert.routes.iter().filter(|id| timetable.routes.find(id).is_some());
        let stops = alert.stops.iter().filter(|id| timetable.stops.find(id).is_some());
        let routes = routes.map(|id| EntitySelector { route_id: Some(id.clone()), stop_id: None });
        let severity = match alert.severity_level {
            Severity::Info => SeverityLevel::Info,
            Severity::Warning => SeverityLevel::Warning,
            Severity::Severe => SeverityLevel::Severe,
        };
        entity(
            alert,
            alert,
            routes.chain(stops.map(|id| at_stop(id))).collect(),
            severity,
            timetable,
            now,
        )
    });
    entities.collect()
}

/// In this feed the severity tells a display how to show the text.
pub fn for_displays(alerts: &Alerts, timetable: &Timetable, now: UnixTime) -> Vec<FeedEntity> {
    let shown = alerts.shown(&alerts.stops(timetable), now, Reach::Now, |_| true, timetable);
    let entities = shown.into_iter().filter_map(|Shown { alert, stops }| {
        let severity = if alert.display_type == DisplayType::General {
            SeverityLevel::Severe
        } else {
            SeverityLevel::Warning
        };
        let stops = stops.into_iter().map(|stop| at_stop(&timetable.stops[stop].id)).collect();
        entity(alert, alerts.event_of(alert)?, stops, severity, timetable, now)
    });
    entities.collect()
}

fn at_stop(id: &str) -> EntitySelector {
    EntitySelector { route_id: None, stop_id: Some(id.into()) }
}

fn entity(
    alert: &Alert,
    event: &Alert,
    informed_entity: Vec<EntitySelector>,
    severity: SeverityLevel,
    timetable: &Timetable,
    now: UnixTime,
) -> Option<FeedEntity> {
    let periods = periods(alert, timetable, now);
    if informed_entity.is_empty() || periods.is_empty() {
        return None;
    }
    let translated = |text: Option<&Text>| {
        let all = text?.translations(timetable.language.as_deref()).into_iter();
        let translation: Vec<_> = all
            .map(|(language, text)| Translation {
                text: text.into(),
                language: language.map(String::from),
            })
            .collect();
        (!translation.is_empty()).then_some(TranslatedString { translation })
    };
    let secs = |time: Option<jiff::Timestamp>| time.map(|time| time.as_second().max(0) as u64);
    let ranges = periods
        .into_iter()
        .map(|period| TimeRange { start: secs(period.start), end: secs(period.end) });
    let (cause_detail, effect_detail) =
        (translated(event.cause_detail.as_ref()), translated(event.effect_detail.as_ref()));
    let message = proto::Alert {
        active_period: ranges.filter(|range| range.start.or(range.end).is_some()).collect(),
        informed_entity,
        cause: Some(
            event
                .cause
                .as_deref()
                .and_then(Cause::from_str_name)
                .unwrap_or(Cause::UnknownCause)
                .into(),
        ),
        effect: Some(
            event
                .effects
                .first()
                .and_then(|it| Effect::from_str_name(it))
                .unwrap_or(Effect::UnknownEffect)
                .into(),
        ),
        url: translated(event.url.as_ref()),
        header_text: translated(event.header_text.as_ref()).or_else(|| translated(alert.message())),
        description_text: translated(alert.message()),
        severity_level: Some(severity.into()),
        cause_detail,
        effect_detail,
    };
    Some(FeedEntity {
        // Staff and an input may each have used one id.
        id: format!(
            "{}-{}",
            if alert.source.is_some() { "alert" } else { "notice" },
            alert.source_id
        ),
        alert: Some(message),
        ..FeedEntity::default()
    })
}

fn periods(alert: &Alert, timetable: &Timetable, now: UnixTime) -> Vec<Period> {
    let Some(window) = alert.daily_window else { return alert.periods_from(now).collect() };
    let zone = &timetable.zone;
    let daily = alert.periods_from(now).flat_map(|period| {
        let first = ServiceDate::at(period.from().max(now), zone).plus_days(-1);
        first.through(first.plus_days(WINDOW_DAYS)).filter_map(move |date| {
            let at = |date: ServiceDate, time| {
                zone.to_timestamp(date.civil().to_datetime(time)).ok().map(UnixTime::from)
            };
            let from = at(date, window.start)?.max(period.from());
            let until = at(date.plus_days((window.end < window.start).into()), window.end)?
                .min(period.until());
            (from < until && now <= until)
                .then(|| Period { start: Some(from.timestamp()), end: Some(until.timestamp()) })
        })
    });
    daily.collect()
}
