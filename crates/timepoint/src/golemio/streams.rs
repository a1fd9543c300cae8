//! Server-sent events: a first state, then changes.
//!
//! Nothing is queued. An event is made from the present state when the connection can take one, so
//! a slow client skips what it missed and holds nobody back.

use std::convert::Infallible;
use std::sync::{Arc, PoisonError, Weak};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use foldhash::HashMap;
use futures_util::StreamExt;

use timepoint_views::departures::fingerprint;
use timepoint_views::golemio::{self as views, ApiError, MapQuery, Request, Scene};
use tokio::sync::Semaphore;

use super::answers::look;
use crate::http::{Call, Failure, Reply};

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

pub async fn board(call: Call) -> Reply {
    board_stream(call, |json, _| Ok(json))
}

/// `format` makes an event's JSON from a board's.
pub fn board_stream(
    call: Call,
    format: impl Fn(Vec<u8>, Scene<'_>) -> views::Reply + Send + 'static,
) -> Reply {
    // A weak pointer keeps the address from being reused, and not the timetable in memory.
    let (mut timetable, mut stops, mut stamp, mut sent) =
        (Weak::new(), Vec::new(), None, Vec::new());
    stream(call, move |scene, request| {
        if !std::ptr::eq(timetable.as_ptr(), &raw const *scene.snapshot.timetable) {
            (timetable, stops) =
                (Arc::downgrade(&scene.snapshot.timetable), views::board_stops(scene, request)?);
        }
        let notices =
            (Arc::as_ptr(&scene.snapshot.changes).addr(), std::ptr::from_ref(scene.alerts).addr());
        let now =
            (notices, fingerprint(scene.snapshot, &stops, scene.now), scene.now.0 / REDRAW_SECS);
        if stamp.replace(now) == Some(now) {
            return Ok(None);
        }
        let json = format(views::departure_board(scene, request)?, scene)?;
        Ok((json != sent).then(|| {
            sent.clone_from(&json);
            ("board", json)
        }))
    })
}

pub async fn vehicles(call: Call) -> Reply {
    let (query, app) =
        (MapQuery::parse(call.head.uri.query().unwrap_or_default())?, call.app.clone());
    let mut sent: Option<HashMap<Arc<str>, Arc<[u8]>>> = None;
    stream(call, move |scene, _| {
        let mut map = app.map.lock().unwrap_or_else(PoisonError::into_inner);
        let mut markers = map.markers(&query, scene);
        let present =
            markers.iter().map(|marker| (marker.vehicle_id.clone(), marker.json.clone())).collect();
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
    })
}

/// A query that is bad from the start gets an error. One that goes bad later ends its stream.
fn stream(
    call: Call,
    mut news: impl FnMut(Scene<'_>, Request<'_>) -> Result<Option<Event>, ApiError> + Send + 'static,
) -> Reply {
    let place = STREAMS.try_acquire().map_err(|_| {
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, "There are too many open streams.")
    })?;
    let published = call.live()?.published.subscribe();
    let stop = call.front().stopping.begun();
    let first = look(&call, &mut news)?.map(frame);
    let later =
        futures_util::stream::unfold((call, news, published, place), |mut state| async move {
            let (call, news, published, _) = &mut state;
            let quiet_since = Instant::now();
            loop {
                tokio::time::sleep(SPACING).await;
                drop(tokio::time::timeout(LOOK_EVERY, published.changed()).await);
                if call.grant().is_ok_and(|grant| !call.front().access.holds(grant)) {
                    return None;
                }
                let event = look(call, &mut *news).ok()?.map(frame);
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
