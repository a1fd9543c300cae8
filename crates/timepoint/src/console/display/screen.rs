//! What a stop display shows at one moment.

use std::collections::BTreeSet;

use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;
use timepoint_views::golemio::{ApiError, Scene};

use crate::console::words::Language;

/// The screen's time moves in these steps, so that it is sent again no more often for that alone.
const TIME_STEP_SECS: i64 = 5;
/// Further off than this, a time of day is easier to read than a count of minutes.
const COUNTDOWN_MINUTES: i64 = 60;
/// More rows than this, with a message counting as one, get smaller type.
const LARGE_ROWS: usize = 8;

/// Which gives way when the screen is full: the size of the type, or the last rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    All,
    ThoseThatFit,
}

#[derive(Deserialize)]
struct Board {
    stops: Vec<Stop>,
    departures: Vec<Row>,
    infotexts: Vec<Message>,
}

#[derive(Deserialize)]
struct Stop {
    stop_name: String,
}

#[derive(Deserialize)]
struct Row {
    arrival_timestamp: Times,
    departure_timestamp: Times,
    delay: Delay,
    route: Route,
    stop: Platform,
    trip: Trip,
}

#[derive(Clone, Copy, Deserialize)]
struct Times {
    predicted: Option<Timestamp>,
    scheduled: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Delay {
    is_available: bool,
}

#[derive(Deserialize)]
struct Route {
    short_name: String,
}

#[derive(Deserialize)]
struct Platform {
    platform_code: Option<String>,
}

#[derive(Deserialize)]
struct Trip {
    headsign: String,
    is_canceled: bool,
}

#[derive(Deserialize)]
struct Message {
    text: String,
    text_en: Option<String>,
    display_type: String,
}

/// `json` is a reply of `/v2/pid/departureboards`.
pub fn draw(
    json: &[u8],
    scene: Scene<'_>,
    language: Language,
    rows: Rows,
) -> Result<Markup, ApiError> {
    let Board { stops, departures, infotexts } =
        serde_json::from_slice(json).map_err(|error| ApiError::new(500, &error.to_string()))?;
    let names: BTreeSet<&str> = stops.iter().map(|stop| &*stop.stop_name).collect();
    let (covering, inline): (Vec<_>, Vec<_>) =
        infotexts.iter().partition(|message| message.display_type == "general");
    let has_platforms = departures.iter().any(|row| platform(row).is_some());
    let (now, say) = (scene.now, |key| language.say(key));
    Ok(html! {
        .screen .dense[rows == Rows::All && departures.len() + inline.len() > LARGE_ROWS]
            data-now=(now.0 - now.0 % TIME_STEP_SECS) {
            .top {
                p.clock.online { (clock(now.timestamp(), scene)) }
                h1 { (Vec::from_iter(names).join(" · ")) }
            }
            p.warning.offline role="status" { (say("display_offline")) }
            .rows {
                @if !covering.is_empty() {
                    .notice { @for message in covering { (paragraphs(message)) } }
                } @else if departures.is_empty() {
                    .notice { p.online { (say("no_departures")) } }
                } @else {
                    table {
                        tr {
                            th.line { (say("route")) }
                            th { (say("destination")) }
                            @if has_platforms { th.platform { (say("platform")) } }
                            th.when { (say("departs")) }
                        }
                        @for it in &departures { (row(it, has_platforms, scene, language)) }
                    }
                }
            }
            @if !inline.is_empty() {
                .messages { @for message in inline { (paragraphs(message)) } }
            }
        }
    })
}

/// In place of a board.
pub fn notice(text: &str) -> Markup {
    html! { .screen { .notice { h1 { (text) } } } }
}

fn row(row: &Row, has_platforms: bool, scene: Scene<'_>, language: Language) -> Markup {
    let times = [row.departure_timestamp, row.arrival_timestamp];
    let Some((predicted, scheduled)) = times.iter().find_map(|it| it.predicted.zip(it.scheduled))
    else {
        return html! {};
    };
    let (minutes, planned) = ((predicted.as_second() - scene.now.0) / 60, clock(scheduled, scene));
    html! {
        tr .cancelled[row.trip.is_canceled] data-leaves=(predicted.max(scheduled).as_second()) {
            td.line { b { (row.route.short_name) } }
            td.headsign { span { (row.trip.headsign) } }
            @if has_platforms { td.platform { (platform(row).unwrap_or_default()) } }
            td.when {
                @if row.trip.is_canceled {
                    small { (planned) } " " strong { (language.say("cancelled")) }
                } @else if row.delay.is_available && minutes < COUNTDOWN_MINUTES {
                    // Only what a vehicle vouches for counts down.
                    span.online.live {
                        @if minutes < 1 { (language.say("now")) } @else { (minutes) small { " min" } }
                    }
                    span.offline { (planned) }
                } @else {
                    span.online { (clock(predicted, scene)) }
                    span.offline { (planned) }
                }
            }
        }
    }
}

fn platform(row: &Row) -> Option<&str> {
    row.stop.platform_code.as_deref().filter(|code| !code.is_empty())
}

fn paragraphs(message: &Message) -> Markup {
    let english = message.text_en.as_ref().filter(|text| **text != message.text);
    html! {
        p { (message.text) }
        @if let Some(text) = english { p.second lang="en" { (text) } }
    }
}

fn clock(time: Timestamp, scene: Scene<'_>) -> String {
    time.to_zoned_datetime(scene.snapshot.timetable.zone.clone()).strftime("%H:%M").to_string()
}
