//! What staff set by hand: the displays' texts, and the vehicles that are not for riders.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{Fields, Json, Utc, append};
use crate::alerts::{DisplayType, Reach, Shown};
use crate::departures::platforms;
use crate::golemio::infotexts::two_languages;
use crate::golemio::json::{self, list, object};
use crate::golemio::side_data::NotPublic;
use crate::golemio::{Scene, selectors};

/// Each present or coming text by its id, and each platform's ids.
pub fn infotexts(scene: Scene<'_>) -> [Fields; 2] {
    let timetable = scene.timetable();
    let named = scene.alerts.stops(timetable).into_iter();
    let mut stops = named.flat_map(|stop| platforms(stop, timetable)).collect();
    selectors::in_order(&mut stops, timetable);
    let (mut texts, mut by_stop) = (Fields::new(), Fields::new());
    for Shown { alert, stops } in
        scene.alerts.shown(&stops, scene.now, Reach::Onward, |_| true, timetable)
    {
        let Some(message) = alert.message() else { continue };
        // Two sources may use one id, and a comma would split it.
        let mut id = alert.source_id.replace(',', "_");
        while id.is_empty() || texts.contains_key(&id) {
            id.push('_');
        }
        let (period, stop_ids) =
            (alert.period_at(scene.now), list(stops, |stop| &*timetable.stops[stop].id));
        for stop_id in &stop_ids {
            append(&mut by_stop, stop_id, &id);
        }
        let text = json::bytes(&object! {
            id: &id,
            severity_level: alert.severity_level,
            display_type: match alert.display_type {
                DisplayType::Inline => "INLINE",
                DisplayType::General => "GENERAL",
            },
            active_period_start: Utc(period.start.unwrap_or(alert.created())),
            active_period_end: period.end.map(Utc),
            repeat_enabled: alert.daily_window.is_some(),
            repeat_time_start: alert.daily_window.map(|it| it.start),
            repeat_time_end: alert.daily_window.map(|it| it.end),
            description_text: two_languages(message, timetable),
            created_timestamp: Utc(alert.created()),
            updated_timestamp: Utc(alert.last_modified_timestamp.unwrap_or(alert.updated_at)),
            stops: list(stop_ids, |id| object! { stop_id: id }),
        });
        texts.insert(id, text);
    }
    [texts, by_stop]
}

pub fn not_public(listed: &NotPublic) -> Json {
    let sorted = |set: &HashSet<String>| set.iter().cloned().collect::<BTreeSet<_>>();
    json::bytes(&serde_json::json!({
        "tram": {"registrationNumbers": sorted(&listed.trams)},
        "road": {"registrationNumbers": sorted(&listed.road_vehicles)},
        "routeIds": sorted(&listed.lines),
    }))
}
