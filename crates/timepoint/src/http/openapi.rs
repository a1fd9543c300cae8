//! The `OpenAPI` document, made from the table of routes.

use std::sync::LazyLock;

use axum::http::{Method, StatusCode};
use serde_json::{Map, Value, json};

use super::call::is_golemio;
use super::route::Body;
use super::{Call, Reply, Route, routes, schemas};

const JSON: &str = "application/json";
const HTML: &str = "text/html";

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut paths = json!({});
    for route in routes::all() {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(&route);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Timepoint", "version": env!("CARGO_PKG_VERSION")},
        "components": {"schemas": schemas::all(), "securitySchemes": {
            "bearer": {"type": "http", "scheme": "bearer", "description": "`Token` also serves as the scheme"},
            "header": {"type": "apiKey", "in": "header", "name": "X-Access-Token"},
            "url": {"type": "apiKey", "in": "query", "name": "token"},
        }},
        "paths": paths,
    })
});

pub async fn document(_: Call) -> Reply {
    super::json(&*DOCUMENT)
}

fn operation(route: &Route) -> Value {
    let parameter = |name: &str, place| json!({"name": name, "in": place, "required": place == "path", "schema": parameter_schema(name)});
    let in_path = route.path.split(['{', '}']).nth(1).map(|name| parameter(name, "path"));
    let parameters: Vec<_> = in_path
        .into_iter()
        .chain(route.query.iter().map(|name| parameter(name, "query")))
        .collect();
    let mut operation = json!({
        "summary": route.summary,
        "parameters": parameters,
        "responses": responses(route),
    });
    if let Some(roles) = route.roles {
        let schemes =
            ["bearer", "header"].into_iter().chain(route.takes_token_in_url.then_some("url"));
        let roles: Vec<_> = roles.0.iter().map(|role| role.name()).collect();
        operation["security"] = schemes.map(|scheme| json!({ scheme: [] })).collect();
        operation["description"] = format!("Open to: {}.", roles.join(", ")).into();
    }
    match route.body {
        Body::None => {}
        Body::Small(media_type) | Body::Bulk(media_type) => {
            operation["requestBody"] = json!({"content": content(media_type, route.body_shape)});
        }
        Body::Fields(fields) => {
            let properties: Map<_, _> =
                fields.iter().map(|field| (field.name.into(), field.of.schema())).collect();
            let required =
                fields.iter().filter(|field| field.is_required && route.method != Method::PATCH);
            let required: Vec<_> = required.map(|field| field.name).collect();
            let schema = json!({"type": "object", "properties": properties, "required": required});
            operation["requestBody"] =
                json!({"required": true, "content": {"application/json": {"schema": schema}}});
        }
    }
    operation
}

fn responses(route: &Route) -> Value {
    let mut success = json!({"description": route.success.canonical_reason()});
    if !matches!(route.success, StatusCode::NO_CONTENT | StatusCode::SWITCHING_PROTOCOLS) {
        let each =
            route.media_types.iter().flat_map(|it| content(it, route.reply_shape.as_deref()));
        success["content"] = each.collect::<Map<_, _>>().into();
    }
    let error = if is_golemio(&route.path) { "golemio-error" } else { "object" };
    let mut failure = content(JSON, Some(error));
    if route.media_types.contains(&HTML) {
        failure.extend(content(HTML, None));
    }
    let mut responses = json!({
        route.success.as_str(): success,
        "4XX": {"description": "Refused; the body names the cause", "content": failure},
        "414": {"description": "The URL is longer than 64 KiB"},
        "431": {"description": "The request's head is larger than 128 KiB"},
        "503": {"description": "Still starting, too busy, or unable to store", "content": failure},
    });
    if let Some(empty) = route.missing_shape {
        let schema = json!({"anyOf": ([empty, error].map(schemas::named))});
        responses["404"] =
            json!({"description": "Nothing matches", "content": {JSON: {"schema": schema}}});
    }
    if route.is_tagged {
        responses["304"] = json!({"description": "Unchanged since the caller's copy"});
    }
    responses
}

fn content(media_type: &str, shape: Option<&str>) -> Map<String, Value> {
    let schema = shape.filter(|_| media_type == JSON).map(schemas::named);
    Map::from_iter([(media_type.into(), schema.map_or(json!({}), |it| json!({ "schema": it })))])
}

/// A parameter's name means the same on every route.
fn parameter_schema(name: &str) -> Value {
    match name {
        "limit" | "total" | "offset" | "minutesBefore" | "minutesAfter" => {
            json!({"type": "integer"})
        }
        "lat" | "lon" | "speed" | "bearing" => json!({"type": "number"}),
        "ids" | "aswIds" | "cisIds" | "names" | "scopes" => schemas::named("[string]"),
        _ if name.starts_with("include") => json!({"type": "boolean"}),
        _ => json!({"type": "string"}),
    }
}
