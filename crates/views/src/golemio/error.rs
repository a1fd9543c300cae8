//! Golemio's error bodies.

use serde_json::{Value, json};

#[derive(Debug)]
pub struct ApiError {
    pub status: u16,
    pub body: Value,
}

impl ApiError {
    pub fn new(status: u16, info: &str) -> Self {
        let message = match status {
            400 => "Bad request",
            401 => "Unauthorized. Failed to authenticate user.",
            403 => "Forbidden",
            404 => "Not Found",
            405 => "Method Not Allowed",
            413 => "Payload Too Large",
            422 => "Unprocessable Entity",
            429 => "Too Many Requests",
            _ => "Service Unavailable",
        };
        Self {
            status,
            body: json!({"error_message": message, "error_status": status, "error_info": info}),
        }
    }

    /// `error_info` is text that holds JSON, keyed by the parameter.
    pub(super) fn bad_parameter(name: &str, problem: &str) -> Self {
        Self::new(
            400,
            &json!({ name: { "msg": problem, "path": name, "location": "query" } }).to_string(),
        )
    }

    pub(super) fn too_large(problem: &str) -> Self {
        Self::new(413, problem)
    }

    pub(super) fn not_found(what: &str) -> Self {
        Self::new(404, &format!("no such {what}"))
    }
}
