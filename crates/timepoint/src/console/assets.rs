//! The files in the binary, and the headers that keep a page to them.

use std::sync::{LazyLock, OnceLock};

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use foldhash::HashMap;
use sha2::{Digest, Sha256};
use tokio::task::block_in_place;

use crate::http::{Call, Failure, Reply, gzip};

type Files = &'static [(&'static str, &'static [u8])];

/// What `build.rs` made: nothing, without npm.
const BUILT: Files = include!(concat!(env!("OUT_DIR"), "/console_files.rs"));
const UNBUILT: Files = &[
    ("display.css", include_bytes!("display/display.css")),
    ("display.js", include_bytes!("display/display.js")),
];

const MISSING: &str = "\
This Timepoint was built without its web console, which needs Node.js 20.19 or later and npm.
Install them, run `cargo clean -p timepoint --release`, and build it again.

Everything else works. /board/STOP_ID is a stop display, and /openapi.json lists every route.
";

static FILES: LazyLock<HashMap<&str, Body>> = LazyLock::new(|| {
    let body = |&(name, bytes)| (name, Body::new(media_type(name), Bytes::from_static(bytes)));
    block_in_place(|| BUILT.iter().chain(UNBUILT).map(body).collect())
});

/// A reply that is sent many times. A browser asks each time whether it has changed.
pub struct Body {
    media_type: &'static str,
    plain: Bytes,
    compressed: OnceLock<Option<Bytes>>,
    tag: String,
}

impl Body {
    pub fn new(media_type: &'static str, plain: Bytes) -> Self {
        let tag = format!("W/\"{}\"", hex::encode(&Sha256::digest(&plain)[..12]));
        Self { media_type, plain, compressed: OnceLock::new(), tag }
    }

    pub fn send(&self, call: &Call) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.media_type),
            (header::CACHE_CONTROL, "private, no-cache"),
            (header::VARY, "accept-encoding"),
            (header::ETAG, &self.tag),
        ];
        if call.head.headers.get(header::IF_NONE_MATCH).is_some_and(|tag| *tag == self.tag) {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        let compress = || block_in_place(|| gzip::compress(&self.plain).ok());
        let compressed = gzip::is_accepted(&call.head.headers)
            .then(|| self.compressed.get_or_init(compress).clone())
            .flatten();
        let encoding = compressed.is_some().then_some([(header::CONTENT_ENCODING, "gzip")]);
        (headers, encoding, compressed.unwrap_or_else(|| self.plain.clone())).into_response()
    }
}

#[expect(clippy::unnecessary_wraps, reason = "it is a handler")]
pub fn page(call: &Call, name: &str) -> Reply {
    let page = FILES.get(name).map_or_else(|| MISSING.into_response(), |body| body.send(call));
    Ok(confined(page, call, Framing::Refused))
}

pub async fn file(call: Call) -> Reply {
    let body = FILES.get(&*call.parameter).ok_or_else(Failure::not_found)?;
    // The map's worker obeys the policy of its own script.
    Ok(confined(body.send(&call), &call, Framing::Refused))
}

/// Whether another site may show a page in a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Allowed,
    Refused,
}

/// A page runs only our scripts, and speaks only to us and to the source of its streets.
pub fn confined(reply: impl IntoResponse, call: &Call, framing: Framing) -> Response {
    let streets = call.front().console.streets.origins();
    let frames = if framing == Framing::Refused { "; frame-ancestors 'none'" } else { "" };
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; \
         img-src 'self' data: blob:; connect-src 'self' {streets}; \
         base-uri 'none'; form-action 'none'{frames}"
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, &*policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // A display's address may hold a token.
        (header::REFERRER_POLICY, "strict-origin"),
    ];
    (headers, reply).into_response()
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js" | "mjs") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => "text/plain; charset=utf-8",
    }
}
