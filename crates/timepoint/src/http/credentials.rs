//! Finds a request's token, and whether it opens the route.

use std::borrow::Cow;
use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};

use super::{App, Failure, Office, Peer, Route};
use crate::access::{Access, Caller, Grant, Roles};
use crate::server::Input;

/// Any of these means that a proxy has passed the request on from somewhere else.
const FORWARDING: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

pub async fn check(route: &Route, head: &Parts, app: &App) -> Result<Option<Grant>, Failure> {
    let (grant, front) = (judge(route, head, app).await?, &app.front);
    if let Some(limit) = front.access.rider_limit.as_ref().filter(|_| route.is_for_riders) {
        let address = caller_address(head, &front.access).map(Caller::Address);
        // On an open route, a token that we do not know is as good as none.
        let known = match (&grant, in_header(&head.headers)) {
            (None, Some(token)) => front.access.grant(token.as_bytes()).await,
            _ => grant.clone(),
        };
        let caller = known.and_then(|grant| grant.token_id).map(Caller::Token).or(address);
        if let Some(Err(secs)) = caller.map(|caller| limit.admit(&caller)) {
            return Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, "Too many requests.")
                .with(header::RETRY_AFTER, secs));
        }
    }
    Ok(grant)
}

/// Of a proxy's list only the last entry is its own word. The caller may have made the others up.
pub fn caller_address(head: &Parts, access: &Access) -> Option<IpAddr> {
    let peer = head.extensions.get::<Peer>()?.address.ip().to_canonical();
    let forwarded = || {
        let list = head.headers.get_all("x-forwarded-for").iter().next_back()?;
        list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()
    };
    let is_proxy = access.proxies.iter().any(|network| network.contains(&peer));
    Some(is_proxy.then(forwarded).flatten().unwrap_or(peer))
}

async fn judge(route: &Route, head: &Parts, app: &App) -> Result<Option<Grant>, Failure> {
    let (front, is_replica) = (&app.front, matches!(app.office, Office::Elsewhere(_)));
    if is_replica && route.roles.is_some() {
        return Err(Failure::only_at_leader());
    }
    let roles = route
        .roles
        .or((route.is_for_riders && front.access.riders_need_token()).then_some(Roles::ALL));
    // Databús's app signs out on a 401, wherever it gets one. Golemio's clients send keys of their own.
    // A replica knows the tokens only if riders need them.
    let is_judged =
        roles.is_some() || !is_replica && route.path.starts_with("/api/") && route.method.is_safe();
    if !is_judged {
        return Ok(None);
    }
    let in_url = || {
        let mut pairs = form_urlencoded::parse(head.uri.query()?.as_bytes());
        pairs.find_map(|(name, token)| {
            (name == "token" && route.takes_token_in_url).then_some(token)
        })
    };
    let unauthorized = |detail| {
        front.metrics.count_unauthorized(Input::Http);
        Failure::new(StatusCode::UNAUTHORIZED, detail).with(header::WWW_AUTHENTICATE, "Token")
    };
    let grant = match in_header(&head.headers).map(Cow::from).or_else(in_url) {
        Some(token) => Some(
            front
                .access
                .grant(token.as_bytes())
                .await
                .ok_or_else(|| unauthorized("Invalid token."))?,
        ),
        None => (front.access.trusts_local && is_local(&head.headers)).then_some(Grant::ADMIN),
    };
    match (roles, &grant) {
        (Some(_), None) => Err(unauthorized("Authentication credentials were not provided.")),
        (Some(roles), Some(grant)) if !roles.has(grant.role) => Err(Failure::forbidden()),
        _ => Ok(grant),
    }
}

/// Databús's clients send `Authorization: Token`, Golemio's `X-Access-Token`, and others `Bearer`.
fn in_header(headers: &HeaderMap) -> Option<&str> {
    let text = |name| std::str::from_utf8(headers.get(name)?.as_bytes()).ok();
    let authorization = text("authorization").and_then(|value| {
        let (scheme, token) = value.split_once(' ')?;
        (scheme.eq_ignore_ascii_case("token") || scheme.eq_ignore_ascii_case("bearer"))
            .then_some(token.trim())
    });
    authorization.or_else(|| text("x-access-token"))
}

/// Whether a request on loopback was made by this machine for itself: not by a proxy for somebody
/// else, nor by a browser for a page from elsewhere.
pub fn is_local(headers: &HeaderMap) -> bool {
    let names_loopback = |name| {
        let uri = Uri::try_from(headers.get(name)?.as_bytes()).ok();
        let host = uri.as_ref().and_then(Uri::host).unwrap_or_default().trim_matches(['[', ']']);
        Some(
            host.eq_ignore_ascii_case("localhost")
                || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
        )
    };
    // A page's image or link sends no Origin.
    let is_cross_site = || headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site");
    let has_local_origin = match headers.get(header::ORIGIN) {
        Some(_) => names_loopback(header::ORIGIN) == Some(true),
        None => !is_cross_site(),
    };
    names_loopback(header::HOST) == Some(true)
        && has_local_origin
        && !FORWARDING.iter().any(|name| headers.contains_key(*name))
}
