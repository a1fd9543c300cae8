//! `/board/{id}`: a stop display. The server draws it, so an old browser has only to show it.
//!
//! It is a format of `/v2/pid/departureboards`, and so takes the same parameters and presets.

mod screen;

use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse};
use maud::{DOCTYPE, Markup, html};
use screen::Rows;
use timepoint_views::golemio::{self as views, ApiError};

use super::assets::{Framing, confined};
use super::words::Language;
use crate::golemio::{board_stream, look};
use crate::http::{Call, Failure, Reply};

pub const PARAMETERS: [&str; 3] = ["lang", "theme", "limit"];
/// Enough for an upright screen. A wide one shows those that fit.
const DEFAULT_ROWS: &str = "16";
const RELOAD_SECS: u32 = 20;

pub async fn page(mut call: Call) -> Reply {
    let (language, is_light) = (language(&call), call.text("theme") == Some("light"));
    let drawn = select_board(&mut call).and_then(|rows| {
        look(&call, |scene, request| {
            let board = views::departure_board(scene, request);
            Ok(board.and_then(|json| screen::draw(&json, scene, language, rows)))
        })
    });
    let notice = |status, key| (status, screen::notice(language.say(key)));
    // Nobody stands by a display to reload it, so even a failure is a page that tries again.
    let (status, screen) = match drawn {
        Ok(Ok(screen)) => (StatusCode::OK, screen),
        Ok(Err(ApiError { status: 404, .. })) => notice(StatusCode::NOT_FOUND, "no_such_stop"),
        Ok(Err(error)) => return Err(error.into()),
        Err(_) => notice(StatusCode::SERVICE_UNAVAILABLE, "no_information"),
    };
    let page = Html(document(&screen, language, is_light).into_string());
    let reply = (status, [(header::CACHE_CONTROL, "no-store")], page).into_response();
    Ok(confined(reply, &call, Framing::Allowed))
}

/// Each event is the screen's HTML, as a JSON string. It has the time in it, so one comes every 5 s.
pub async fn stream(mut call: Call) -> Reply {
    let language = language(&call);
    let rows = select_board(&mut call)?;
    board_stream(call, move |json, scene| {
        let screen = screen::draw(&json, scene, language, rows)?.into_string();
        Ok(serde_json::Value::from(screen).to_string().into_bytes())
    })
}

fn language(call: &Call) -> Language {
    let agencys = call.live().ok().and_then(|live| live.snapshot().timetable.language.clone());
    Language::first_of([call.text("lang"), agencys.as_deref()])
}

/// Moves the path's stop or preset into the query, where a board looks for it.
fn select_board(call: &mut Call) -> Result<Rows, Failure> {
    let is_stop = call.live()?.snapshot().timetable.stops.find(&call.parameter).is_some();
    let given = call.head.uri.query().unwrap_or_default();
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair(if is_stop { "ids" } else { "preset" }, &call.parameter);
    let presets = &call.front().registrar.current().presets;
    let is_limit_saved = !is_stop
        && presets.iter().any(|preset| preset.name == call.parameter && preset.sets("limit"));
    let rows = if is_limit_saved || call.given("limit").is_some() {
        Rows::All
    } else {
        Rows::ThoseThatFit
    };
    if rows == Rows::ThoseThatFit {
        query.append_pair("limit", DEFAULT_ROWS);
    }
    call.head.uri =
        Uri::try_from(format!("/?{}&{given}", query.finish())).map_err(|_| Failure::not_found())?;
    Ok(rows)
}

fn document(screen: &Markup, language: Language, is_light: bool) -> Markup {
    html! {
        (DOCTYPE)
        html lang=(language.0) .light[is_light] {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (language.say("departures")) }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="/assets/display.css";
                noscript { meta http-equiv="refresh" content=(RELOAD_SECS); }
            }
            body {
                main #display { (screen) }
                script src="/assets/display.js" {}
            }
        }
    }
}
