//! The GTFS-Realtime feeds, with conditional requests and gzip; and the timetable that they refer to.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use headers::{ETag, HeaderMapExt, IfModifiedSince, IfNoneMatch, LastModified};
use timepoint_timetable::gtfs::Feed;
use timepoint_views::gtfs_realtime::{FeedKind, Format};

use super::editions::FeedFile;
use super::extract::Ready;
use super::{App, not_found, problem};

pub async fn realtime(
    State(app): State<Arc<App>>,
    Ready(live): Ready,
    Path(name): Path<String>,
    request: HeaderMap,
) -> Response {
    let Some(file) = feed_file(&name) else { return not_found() };
    let edition = app.editions.current(&live);
    let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(edition.time.0.max(0) as u64);
    // Weak, because the gzipped body shares it.
    let tag =
        format!("W/\"{}-{}\"", edition.time.0, edition.snapshot.revision).parse::<ETag>().ok();
    let is_known = match (request.typed_get::<IfNoneMatch>(), &tag) {
        (Some(known), Some(tag)) => !known.precondition_passes(tag),
        _ => {
            request.typed_get::<IfModifiedSince>().is_some_and(|since| !since.is_modified(modified))
        }
    };
    let mut headers = HeaderMap::new();
    if let Some(tag) = tag {
        headers.typed_insert(tag);
    }
    headers.typed_insert(LastModified::from(modified));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
    if is_known {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    let content_type =
        if file.1 == Format::Json { "application/json" } else { "application/x-protobuf" };
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    let gzipped = accepts_gzip(&request);
    if gzipped {
        headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    match app.editions.body(&edition, file, gzipped).await {
        Ok(body) => (headers, body).into_response(),
        Err(error) => problem(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
    }
}

pub async fn schedule(Ready(live): Ready) -> Response {
    match &live.feed {
        Feed::Zip(zip) => {
            ([(header::CONTENT_TYPE, "application/zip")], zip.clone()).into_response()
        }
        Feed::Folder(_) => {
            problem(StatusCode::NOT_FOUND, "The timetable was given as a folder, not as a zip.")
        }
    }
}

fn feed_file(name: &str) -> Option<FeedFile> {
    let (stem, format) = match name.rsplit_once('.')? {
        (stem, "pb") => (stem, Format::Protobuf),
        (stem, "json") => (stem, Format::Json),
        _ => return None,
    };
    Some((FeedKind::ALL.into_iter().find(|kind| kind.name() == stem)?, format))
}

fn accepts_gzip(request: &HeaderMap) -> bool {
    let lists =
        request.get_all(header::ACCEPT_ENCODING).iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|entry| {
        let (coding, quality) = entry.split_once(';').unwrap_or((entry, "q=1"));
        let quality = quality.trim().trim_start_matches(['q', 'Q', '=']).parse::<f32>();
        coding.trim().eq_ignore_ascii_case("gzip") && quality.is_ok_and(|quality| quality > 0.0)
    })
}
