//! Golemio's error body.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct ApiError {
    pub error_message: &'static str,
    pub error_status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_info: Option<String>,
}

impl ApiError {
    /// `error_info` is text that holds JSON, keyed by the parameter.
    pub(super) fn bad_parameter(name: &str, problem: &str) -> Self {
        let info =
            serde_json::json!({ name: { "msg": problem, "path": name, "location": "query" } });
        Self { error_message: "Bad request", error_status: 400, error_info: Some(info.to_string()) }
    }

    pub(super) fn too_large(problem: String) -> Self {
        Self { error_message: "Payload Too Large", error_status: 413, error_info: Some(problem) }
    }

    pub(super) fn not_found(problem: &str) -> Self {
        Self { error_message: "Not Found", error_status: 404, error_info: Some(problem.into()) }
    }
}
