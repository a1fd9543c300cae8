//! Server-sent events: a first state, then changes.
//!
//! Nothing is queued. An event is made from the present state when the connection can take one, so
//! a slow client skips what it missed and holds nobody back.

use std::convert::Infallible;
use std::hash::BuildHasher;
use std::sync::{Arc, PoisonError, Weak};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use foldhash::HashMap;
use foldhash::quality::RandomState;
use futures_util::StreamExt;

use timepoint_views::departures::{fingerprint, patterns_at};
use timepoint_views::golemio::{self as views, ApiError, MapQuery, Request, Scene};
use tokio::sync::{Notify, Semaphore};

use super::answers::look;
use crate::http::{Call, Failure, Reply};
use crate::server::Subject;

/// Events come no closer than this, and the clock alone is looked at no less often than that.
const SPACING: Duration = Duration::from_millis(50);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A board's minutes count down without any news.
const REDRAW_SECS: i64 = 5;
/// Proxies close a connection that is silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
static STREAMS: Semaphore = Semaphore::const_new(20_000);

/// Its name and its JSON.
type Event = (&'static str, Vec<u8>);
/// What a stream is woken for, and what else it need only work out once for each timetable.
type Subjects<T> = fn(Scene<'_>, Request<'_>) -> Result<(Vec<Subject>, T), ApiError>;

pub async fn board(call: Call) -> Reply {
    board_stream(call, |json, _| Ok(json))
}

/// `format` makes an event's JSON from a board's.
pub fn board_stream(
    call: Call,
    format: impl Fn(Vec<u8>, Scene<'_>) -> views::Reply + Send + 'static,
) -> Reply {
    let (mut stamp, mut sent, hasher) = (None, None, RandomState::default());
    let subjects = |scene: Scene<'_>, request: Request<'_>| {
        let stops = views::board_stops(scene, request)?;
        Ok((patterns_at(&stops, scene.snapshot).map(Some).collect(), stops))
    };
    stream(call, subjects, move |stops, scene, request| {
        let notices =
            (Arc::as_ptr(&scene.snapshot.changes).addr(), std::ptr::from_ref(scene.alerts).addr());
        let now =
            (notices, fingerprint(scene.snapshot, stops, scene.now), scene.now.0 / REDRAW_SECS);
        if stamp.replace(now) == Some(now) {
            return Ok(None);
        }
        let json = format(views::departure_board(scene, request)?, scene)?;
        let digest = hasher.hash_one(&json);
        Ok((sent.replace(digest) != Some(digest)).then_some(("board", json)))
    })
}

pub async fn vehicles(call: Call) -> Reply {
    let (query, app) =
        (MapQuery::parse(call.head.uri.query().unwrap_or_default())?, call.app.clone());
    let mut sent: Option<HashMap<Arc<str>, Arc<[u8]>>> = None;
    stream(
        call,
        |_, _| Ok((vec![None], ())),
        move |(), scene, _| {
            let mut map = app.map.lock().unwrap_or_else(PoisonError::into_inner);
            let mut markers = map.markers(&query, scene);
            let present = markers
                .iter()
                .map(|marker| (marker.vehicle_id.clone(), marker.json.clone()))
                .collect();
            let Some(mut before) = sent.replace(present) else {
                return Ok(Some(("state", views::feature_collection(&markers, ""))));
            };
            markers.retain(|marker| {
                before.remove(&marker.vehicle_id).is_none_or(|json| json != marker.json)
            });
            let gone: Vec<&str> = before.keys().map(|id| &**id).collect();
            let removed = || format!(r#","removed":{}"#, serde_json::json!(gone));
            Ok((!markers.is_empty() || !gone.is_empty())
                .then(|| ("change", views::feature_collection(&markers, &removed()))))
        },
    )
}

/// A query that is bad from the start gets an error. One that goes bad later ends its stream.
fn stream<T: Default + Send + 'static>(
    call: Call,
    subjects: Subjects<T>,
    mut news: impl FnMut(&T, Scene<'_>, Request<'_>) -> Result<Option<Event>, ApiError> + Send + 'static,
) -> Reply {
    let place = STREAMS.try_acquire().map_err(|_| {
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, "There are too many open streams.")
    })?;
    // A weak pointer keeps the address from being reused, and not the timetable in memory.
    let (bell, mut changes, mut found) = (Arc::new(Notify::new()), Weak::new(), T::default());
    let rung = bell.clone();
    let mut next_event = move |call: &Call| {
        let watchers = &call.live()?.watchers;
        look(call, |scene, request| {
            if !std::ptr::eq(changes.as_ptr(), Arc::as_ptr(&scene.snapshot.changes)) {
                let watched;
                (watched, found) = subjects(scene, request)?;
                changes = Arc::downgrade(&scene.snapshot.changes);
                watchers.add(watched, &bell);
            }
            Ok(news(&found, scene, request)?.map(frame))
        })
    };
    let (first, stop) = (next_event(&call)?, call.front().stopping.begun());
    let later =
        futures_util::stream::unfold((call, next_event, rung, place), |mut state| async move {
            let (call, next_event, bell, _) = &mut state;
            let quiet_since = Instant::now();
            loop {
                let spaced = tokio::time::Instant::now() + SPACING;
                drop(tokio::time::timeout(LOOK_EVERY, bell.notified()).await);
                tokio::time::sleep_until(spaced).await;
                if call.grant().is_ok_and(|grant| !call.front().access.holds(grant)) {
                    return None;
                }
                let event = next_event(call).ok()?;
                if let Some(bytes) =
                    event.or_else(|| (quiet_since.elapsed() >= KEEP_ALIVE).then(|| b":\n\n".into()))
                {
                    return Some((bytes, state));
                }
            }
        });
    let events =
        futures_util::stream::iter(first).chain(later.take_until(stop)).map(Ok::<_, Infallible>);
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
    ];
    Ok((headers, Body::from_stream(events)).into_response())
}

/// JSON has no line breaks, so it is one `data` line.
fn frame((name, json): Event) -> Vec<u8> {
    [b"event: ", name.as_bytes(), b"\ndata: ", &json, b"\n\n"].concat()
}
