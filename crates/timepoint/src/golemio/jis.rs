//! Prague's passenger information system: events, the texts for stop displays, and saved displays.
//! Each of the three changes only what it made itself.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde_json::{Value, json};
use timepoint_engine::{Fault, Refusal};

use crate::fields::{self, Document, Errors, Extent, text};
use crate::http::{Call, Failure, Reply};
use crate::inputs;
use crate::registry::kinds::{ALERT, Kind, PRESET};
use crate::registry::{Edit, EditError};
use crate::server::Input;

struct Source {
    name: &'static str,
    kind: &'static Kind,
    /// The key of an item's id.
    id: &'static str,
    required: &'static [&'static str],
    /// Whether a batch is the whole set, so that what it leaves out is gone.
    is_whole: bool,
    translate: fn(&Value, &str) -> Value,
}

pub async fn events(call: Call) -> Reply {
    let required = &["type", "header_text", "active_period", "last_modified_timestamp"];
    take(
        call,
        Source {
            name: "jis-events",
            kind: &ALERT,
            id: "id",
            required,
            is_whole: false,
            translate: event,
        },
    )
    .await
}

pub async fn infotexts(call: Call) -> Reply {
    let required = &["event_id", "description_text", "active_period"];
    take(
        call,
        Source {
            name: "jis-infotexts",
            kind: &ALERT,
            id: "id",
            required,
            is_whole: true,
            translate: infotext,
        },
    )
    .await
}

pub async fn presets(call: Call) -> Reply {
    let translate = |item: &Value, _: &str| json!({"query": item["query"], "note": item["note"], "is_testing": item["isTesting"]});
    take(
        call,
        Source {
            name: "presets",
            kind: &PRESET,
            id: "routeName",
            required: &[],
            is_whole: true,
            translate,
        },
    )
    .await
}

/// A bad item costs only itself, and leaves its earlier version standing.
async fn take(call: Call, source: Source) -> Reply {
    let (hub, live) = (call.hub()?, call.live()?);
    let unusable = |cause| Failure::new(StatusCode::UNPROCESSABLE_ENTITY, cause);
    let items = inputs::json::items(&call.body).map_err(unusable)?;
    // Where Prague has Czech, another city has its own language.
    let language = live
        .snapshot()
        .timetable
        .language
        .clone()
        .filter(|language| language != "en")
        .unwrap_or("cs".into());
    let change = |edit: &mut Edit| {
        let mut named = foldhash::HashSet::default();
        let saved = items.iter().enumerate().map(|(index, item)| {
            let problem = |cause: &dyn Display| format!("item {index}: {cause}");
            let item: Value = serde_json::from_slice(item).map_err(|error| problem(&error))?;
            let id = item[source.id].as_str().map(|id| format!("{}:{id}", source.name));
            named.extend(id.clone());
            source
                .save(edit, &item, id.as_deref(), &language, items.len() == 1)
                .map_err(|error| problem(&error))
        });
        let problems: Vec<_> = saved.filter_map(Result::err).collect();
        if source.is_whole && (problems.len() < items.len() || items.is_empty()) {
            edit.delete_all(source.kind, |id, it| {
                text(it, "source") == Some(source.name) && !named.contains(id)
            });
        }
        Ok(problems)
    };
    let problems = hub.edit(live, change).await?;
    for _ in &problems {
        hub.front
            .metrics
            .count_refused(Input::Jis, Refusal { field: "item", fault: Fault::Malformed });
    }
    match problems.first() {
        Some(first) if problems.len() == items.len() => return Err(unusable(first.clone())),
        Some(first) => tracing::warn!(
            "refused {} of {}'s items; the first is {first:?}",
            problems.len(),
            source.name
        ),
        None => {}
    }
    Ok([("x-refused", problems.len().to_string())].into_response())
}

impl Source {
    fn save(
        &self,
        edit: &mut Edit,
        item: &Value,
        id: Option<&str>,
        language: &str,
        is_alone: bool,
    ) -> Result<(), EditError> {
        let id = id
            .filter(|id| inputs::contract::is_id(id))
            .ok_or(Errors::of(self.id, Errors::REQUIRED))?;
        if let Some(field) = self.required.iter().find(|field| item[**field].is_null()) {
            return Err(Errors::of(field, Errors::REQUIRED).into());
        }
        let mut document = fields::read(
            &fields::document((self.translate)(item, language)),
            self.kind.fields,
            Extent::Whole,
        )?;
        document.insert("source".into(), self.name.into());
        document.extend(item["event_id"].as_str().map(|event| ("event_id".into(), event.into())));
        // A single event may be a late copy of one that has since changed.
        let modified =
            |it: &Document| text(it, "last_modified_timestamp")?.parse::<Timestamp>().ok();
        let is_stale = |known: &Document| {
            modified(&document) <= modified(known)
                && text(known, "deleted_at") == text(&document, "deleted_at")
        };
        if is_alone && !self.is_whole && edit.registry.get(self.kind, id).is_some_and(is_stale) {
            return Ok(());
        }
        edit.replace(self.kind, id, document)
    }
}

fn event(item: &Value, language: &str) -> Value {
    let mut alert = shared(
        item,
        language,
        &[
            "header_text",
            "description_text",
            "description_html",
            "cause_detail",
            "effect_detail",
            "url",
        ],
    );
    for same in ["type", "cause", "organization_name", "display_period", "deleted_at"] {
        alert[same] = item[same].clone();
    }
    alert["effects"] =
        if item["effect"].is_string() { json!([item["effect"]]) } else { item["effect"].clone() };
    alert["routes"] = entities(item, "routes", "id");
    alert["in_feed"] = (item["type"] == "INCIDENT").into();
    // Prague's editors write "not filled in" where there is no page.
    if let Some(links) = alert["url"].as_object_mut() {
        links.retain(|_, link| link.as_str().is_some_and(|link| link.starts_with("http")));
    }
    alert
}

fn infotext(item: &Value, language: &str) -> Value {
    let (mut alert, repeat) = (shared(item, language, &["description_text"]), &item["repeat"]);
    alert["display_type"] = item["display_type"].clone();
    alert["stops"] = entities(item, "stops", "id");
    alert["presets"] = entities(item, "presets", "route_name");
    alert["in_feed"] = false.into();
    if repeat["enabled"] == true {
        let time = |key: &str, otherwise| repeat[key].as_str().unwrap_or(otherwise);
        alert["daily_window"] =
            json!({"start": time("time_start", "00:00:00"), "end": time("time_end", "23:59:59")});
    }
    alert
}

fn shared(item: &Value, language: &str, texts: &[&str]) -> Value {
    let mut alert = json!({"active_periods": [item["active_period"]]});
    for same in ["severity_level", "created_timestamp", "last_modified_timestamp"] {
        alert[same] = item[same].clone();
    }
    for &name in texts {
        alert[name] = item[name].clone();
        if let Some(texts) = alert[name].as_object_mut() {
            let main = texts.remove("cs");
            texts.extend(main.map(|text| (language.into(), text)));
        }
    }
    alert
}

fn entities(item: &Value, kind: &str, key: &str) -> Value {
    item["informed_entity"][kind]
        .as_array()
        .map(|all| all.iter().map(|it| it[key].clone()).collect())
        .unwrap_or_default()
}
