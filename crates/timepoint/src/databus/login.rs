//! `POST /api/login/`.

use axum::http::{StatusCode, header};
use serde_json::json;

use crate::access::LoginError;
use crate::fields::{self, Extent, Field, Type, required, text};
use crate::http::{self, Call, Failure, Reply};

pub const FIELDS: &[Field] = &[required("username", Type::Id), required("password", Type::Secret)];

/// The app shows these messages to drivers as they are, so they are in its language.
pub async fn login(call: Call) -> Reply {
    let refuse = |status, message: &str| Failure::json(status, json!({ "error": message }));
    let wrong = || refuse(StatusCode::BAD_REQUEST, "Usuario o contraseña incorrectos");
    let given = fields::parse(&call.body, FIELDS, Extent::Whole).map_err(|_| wrong())?;
    let [username, password] =
        ["username", "password"].map(|field| text(&given, field).unwrap_or_default());
    let from = http::caller_address(&call.head, &call.front().access);
    let (from, now) = (from.ok_or_else(Failure::forbidden)?, call.live()?.clock().exact());
    let signed_in = call.hub()?.logins.sign_in(username, password, from, now).await.map_err(
        |error| match error {
            LoginError::Wrong => wrong(),
            LoginError::NoRole => refuse(StatusCode::FORBIDDEN, "Esta cuenta no tiene ningún rol"),
            LoginError::Throttled { retry_secs } => {
                refuse(StatusCode::TOO_MANY_REQUESTS, "Demasiados intentos; espere unos minutos")
                    .with(header::RETRY_AFTER, retry_secs)
            }
            LoginError::Edit(error) => error.into(),
            LoginError::Failed(error) => Failure::internal(error),
        },
    )?;
    let name = |field| text(&signed_in.operator, field).unwrap_or_default();
    http::json(json!({
        "token": signed_in.token,
        "operator_id": *signed_in.operator_id,
        "first_name": name("first_name"),
        "last_name": name("last_name"),
    }))
}
