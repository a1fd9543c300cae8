//! The GTFS-Realtime feeds, with conditional requests and gzip; and the timetable that they refer to.

use std::time::{Duration, SystemTime};

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::IntoResponse;
use headers::{ETag, HeaderMapExt, IfModifiedSince, IfNoneMatch, LastModified};
use timepoint_views::gtfs_realtime::{FeedKind, Format};

use super::editions::FeedFile;
use super::{Call, Failure, Reply, gzip};

pub async fn realtime(call: Call) -> Reply {
    let (front, request) = (call.front(), &call.head.headers);
    let file = feed_file(&call.parameter).ok_or_else(Failure::not_found)?;
    let edition = front.editions.current(call.live()?, &front.registrar.current().alerts);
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
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    let content_type =
        if file.1 == Format::Json { "application/json" } else { "application/x-protobuf" };
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    let gzipped = gzip::is_accepted(request);
    if gzipped {
        headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    let body = front.editions.body(&edition, file, gzipped).await.map_err(Failure::internal)?;
    Ok((headers, body).into_response())
}

pub async fn schedule(call: Call) -> Reply {
    let version = call.live()?.version();
    let tag = format!("\"{}\"", version.id);
    let known = call.head.headers.typed_get::<IfNoneMatch>().zip(tag.parse::<ETag>().ok());
    let headers = [(header::ETAG, &*tag), (header::CACHE_CONTROL, "no-cache")];
    if known.is_some_and(|(known, tag)| !known.precondition_passes(&tag)) {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    let kind = [
        (header::CONTENT_TYPE, "application/zip"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"gtfs.zip\""),
    ];
    let body =
        axum::body::Body::from_stream(futures_util::stream::iter(version.zip.pieces(1 << 16)));
    Ok((headers, kind, [(header::CONTENT_LENGTH, version.zip.size())], body).into_response())
}

fn feed_file(name: &str) -> Option<FeedFile> {
    let (stem, format) = match name.rsplit_once('.')? {
        (stem, "pb") => (stem, Format::Protobuf),
        (stem, "json") => (stem, Format::Json),
        _ => return None,
    };
    Some((FeedKind::ALL.into_iter().find(|kind| kind.name() == stem)?, format))
}
