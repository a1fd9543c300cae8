//! `/v1/jis/events/custom-format`: alerts as a list for websites.

use jiff::Timestamp;
use timepoint_timetable::UnixTime;

use super::infotexts::two_languages;
use super::json::{self, Encode, list, object};
use super::params::Params;
use super::{Reply, Request, Scene};
use crate::alerts::{Alert, AlertKind, Period, Text};

/// The labels that Golemio's clients show for each cause and effect.
const LABELS: [(&str, &str, &str); 23] = [
    ("ACCIDENT", "Nehoda", "Accident"),
    ("CONSTRUCTION", "Stavba", "Construction"),
    ("DEMONSTRATION", "Demonstrace", "Demonstration"),
    ("HOLIDAY", "Svátek/prázdniny", "Holidays"),
    ("MAINTENANCE", "Údržba", "Maintenance"),
    ("MEDICAL_EMERGENCY", "Zásah záchranných složek", "Emergency services intervention"),
    ("OTHER_CAUSE", "Jiný důvod", "Other cause"),
    ("POLICE_ACTIVITY", "Zásah policie", "Police intervention"),
    ("STRIKE", "Stávka", "Strike"),
    ("TECHNICAL_PROBLEM", "Technická závada", "Technical problem"),
    ("UNKNOWN_CAUSE", "Neznámý důvod", "Unknown cause"),
    ("WEATHER", "Nepřízeň počasí", "Inclement weather"),
    ("ACCESSIBILITY_ISSUE", "Omezení bezbariérového přístupu", "Limited accessibility"),
    ("ADDITIONAL_SERVICE", "Posílení spojů", "Extra service"),
    ("DETOUR", "Odklon", "Detour"),
    ("MODIFIED_SERVICE", "Změna provozu", "Changed service"),
    ("NO_EFFECT", "Bez opatření", "No effect"),
    ("NO_SERVICE", "Přerušení provozu", "No service"),
    ("OTHER_EFFECT", "Ostatní opatření", "Other effect"),
    ("REDUCED_SERVICE", "Omezení provozu", "Reduced service"),
    ("SIGNIFICANT_DELAYS", "Zpoždění", "Delay"),
    ("STOP_MOVED", "Zastávka přemístěna", "Stop moved"),
    ("UNKNOWN_EFFECT", "Neznámé opatření", "Unknown effect"),
];
static NO_TEXT: Text = Text::Plain(String::new());

pub fn events(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let from = params.time("displayPeriodStart", &timetable.zone)?.unwrap_or_default();
    let until = params.time("displayPeriodEnd", &timetable.zone)?.unwrap_or(UnixTime::NEVER);
    let kinds = [
        ("INCIDENT", AlertKind::Incident),
        ("DISRUPTION", AlertKind::Disruption),
        ("SERVICE_CHANGE", AlertKind::ServiceChange),
    ];
    let (kind, organizations) =
        (params.choice("type", &kinds)?, list(params.list("organizationNames"), str::to_uppercase));
    let shown_in =
        |alert: &Alert| alert.display_period.unwrap_or_else(|| alert.period_at(scene.now));
    let wanted = scene.alerts.events().filter(|alert| {
        let organization = alert.organization_name.as_deref().unwrap_or_default().to_uppercase();
        let is_of_kind = kind.is_none_or(|kind| kind == alert.kind)
            && (organizations.is_empty() || organizations.contains(&organization));
        is_of_kind && shown_in(alert).from() <= until && from <= shown_in(alert).until()
    });
    json::reply(&list(wanted, |alert| {
        let texts = [
            &alert.header_text,
            &alert.cause_detail,
            &alert.description_text,
            &alert.description_html,
        ];
        let [header, cause_detail, description, html] =
            texts.map(|it| two_languages(it.as_ref().unwrap_or(&NO_TEXT), timetable));
        let period = |period: Period| object! { start: utc(period.start.unwrap_or(alert.created())), end: period.end.map(utc) };
        let routes = alert
            .routes
            .iter()
            .filter_map(|id| timetable.routes.find(id))
            .map(|route| &timetable.routes[route]);
        object! {
            id: &alert.source_id,
            r#type: alert.kind,
            header_text: header,
            cause: label(alert.cause.as_deref().unwrap_or("UNKNOWN_CAUSE")),
            cause_detail: cause_detail,
            severity_level: alert.severity_level,
            active_period: period(alert.period_at(scene.now)),
            display_period: period(shown_in(alert)),
            effects: list(&alert.effects, |effect| label(effect)),
            description_text: description,
            description_html: html,
            organization_name: alert.organization_name.as_deref().unwrap_or_default(),
            informed_entity: object! {
                routes: list(routes, |it| object! { id: &*it.id, route_short_name: &*it.name, route_long_name: &*it.long_name, route_type: it.route_type }),
            },
            last_modified_timestamp: utc(alert.last_modified_timestamp.unwrap_or(alert.updated_at)),
            created_timestamp: utc(alert.created()),
        }
    }))
}

fn label(name: &str) -> impl Encode {
    let (_, cs, en) =
        LABELS.into_iter().find(|(known, ..)| *known == name).unwrap_or((name, name, name));
    object! { cs: cs, en: en }
}

fn utc(time: Timestamp) -> String {
    format!("{time:.3}")
}
