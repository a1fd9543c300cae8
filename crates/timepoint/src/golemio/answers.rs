//! Hands a request to its view, and sends the JSON.

use std::future::ready;
use std::sync::PoisonError;

use axum::http::{HeaderName, HeaderValue, header};
use axum::response::IntoResponse;

use timepoint_views::golemio::{self as views, ApiError, MapQuery, Request, Scene};
use tokio::task::block_in_place;

use super::Moment;
use crate::http::{Call, Failure, Reply, Route, gzip};
use crate::server::Question;

pub type Caching = &'static str;
pub const LIVE: Caching = "public, s-maxage=5, stale-while-revalidate=5";
pub const STATIC: Caching = "public, s-maxage=14400, stale-while-revalidate=60";

/// Anything shorter fits in a few packets as it is. Anything far longer is slow to compress.
const GZIP_FROM_BYTES: usize = 4096;
const SLOW_FROM_BYTES: usize = 256 * 1024;

pub fn route(
    path: &str,
    summary: &str,
    caching: Caching,
    view: fn(Scene<'_>, Request<'_>) -> views::Reply,
) -> Route {
    Route::new(&format!("GET {path}"), summary, move |call| {
        ready(look(&call, view).and_then(|json| send(&call, json, caching)))
    })
}

/// Runs a view on the present scene.
pub fn look<T>(
    call: &Call,
    view: impl FnOnce(Scene<'_>, Request<'_>) -> Result<T, ApiError>,
) -> Result<T, Failure> {
    let moment = Moment::now(call.front(), call.live()?);
    Ok(view(
        moment.scene(),
        Request { id: &call.parameter, query: call.head.uri.query().unwrap_or_default() },
    )?)
}

fn send(call: &Call, json: Vec<u8>, caching: Caching) -> Reply {
    // A shared cache must not hand what needs a token to somebody who has none.
    let caching =
        if call.front().access.riders_need_token() { "private, no-cache" } else { caching };
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8")),
        (header::CACHE_CONTROL, HeaderValue::from_static(caching)),
        (header::VARY, HeaderValue::from_static("accept-encoding")),
    ];
    if json.len() < GZIP_FROM_BYTES || !gzip::is_accepted(&call.head.headers) {
        return Ok((headers, json).into_response());
    }
    let body = if json.len() < SLOW_FROM_BYTES {
        gzip::compress(&json)
    } else {
        block_in_place(|| gzip::compress(&json))
    };
    Ok((headers, [(header::CONTENT_ENCODING, "gzip")], body.map_err(Failure::internal)?)
        .into_response())
}

/// It is never compressed: some displays ask for gzip and cannot decode it.
pub async fn departure_board(mut call: Call) -> Reply {
    call.head.headers.remove(header::ACCEPT_ENCODING);
    let mut response = send(&call, look(&call, views::departure_board)?, LIVE)?;
    let is_hidden = call.head.uri.query().is_some_and(|query| query.contains("airCondition"))
        && matches!(call.text("airCondition"), Some("false" | "0"));
    let echo = HeaderValue::from_static(if is_hidden {
        "airConditionPossible=0"
    } else {
        "airConditionPossible=1"
    });
    response.headers_mut().insert(HeaderName::from_static("x-golemio-preset-metadata"), echo);
    Ok(response)
}

pub async fn map(call: Call) -> Reply {
    let json = look(&call, |scene, request| {
        let (query, mut map) = (
            MapQuery::parse(request.query)?,
            call.app.map.lock().unwrap_or_else(PoisonError::into_inner),
        );
        Ok(views::feature_collection(&map.markers(&query, scene), ""))
    });
    send(&call, json?, LIVE)
}

pub async fn live_trips(call: Call) -> Reply {
    let (json, newest) = look(&call, views::live_trips)?;
    let modified = newest.map(|time| [("x-last-modified", format!("{:.3}", time.timestamp()))]);
    Ok((modified, send(&call, json, LIVE)?).into_response())
}

pub async fn live_trip(call: Call) -> Reply {
    let (is_wanted, run) = look(&call, views::trail_wanted)?;
    let trail: Vec<_> = match run {
        Some(run) => call.ask(Question::Trail(run)).await?,
        None => Vec::new(),
    };
    let json =
        look(&call, |scene, request| views::live_trip(scene, request, is_wanted.then_some(&trail)));
    send(&call, json?, LIVE)
}
