//! The `OpenAPI` document, made from the table of routes.

use std::sync::LazyLock;

use axum::http::Method;
use serde_json::{Map, Value, json};

use super::route::Body;
use super::{Call, Reply, Route, routes};

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut paths = json!({});
    for route in routes::all() {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(&route);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Timepoint", "version": env!("CARGO_PKG_VERSION")},
        "components": {"securitySchemes": {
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
    let parameter = |name: &str, place| json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}});
    let in_path = route.path.split(['{', '}']).nth(1).map(|name| parameter(name, "path"));
    let parameters: Vec<_> = in_path
        .into_iter()
        .chain(route.query.iter().map(|name| parameter(name, "query")))
        .collect();
    let mut operation = json!({
        "summary": route.summary,
        "parameters": parameters,
        "responses": {
            route.success.as_str(): {"description": route.success.canonical_reason()},
            "4XX": {"description": "Refused; the JSON body names the cause"},
            "503": {"description": "Still starting, or unable to store"},
        },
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
        Body::Bulk(media_type) => operation["requestBody"] = json!({"content": { media_type: {} }}),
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
