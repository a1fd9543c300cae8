//! Who a page's user is, signing out, and the demo's sign-in.

use axum::response::Response;
use serde_json::json;

use crate::access::{Role, add_sign_in, tokens};
use crate::fields::{self, Extent, Field, Type, flag, required, text};
use crate::http::{self, Call, Failure, Reply, is_local};
use crate::registry::Edit;
use crate::registry::kinds::{COMPANY, OPERATOR, TOKEN};

pub const DEMO_FIELDS: &[Field] = &[required("role", Type::Choice(&["admin", "driver"]))];
const DEMO_COMPANY: &str = "demo";
/// The simulated drivers have all the others.
const SPARE_VEHICLE: &str = "spare-bus";

pub async fn get(call: Call) -> Reply {
    let grant = call.grant()?;
    let operator_id = grant.subject.as_deref().filter(|_| grant.role != Role::Device);
    http::json(json!({"role": grant.role.name(), "operator_id": operator_id}))
}

/// A token that was not made by signing in may be in use elsewhere, so it stays.
pub async fn end(call: Call) -> Reply {
    if let Some(own) = &call.grant()?.token_id {
        let revoke = |edit: &mut Edit| {
            edit.delete_all(&TOKEN, |id, token| id == &**own && flag(token, "is_login"));
            Ok(())
        };
        call.front().registrar.edit(call.live()?.clock().exact(), revoke).await?;
    }
    Ok(Response::default())
}

pub fn admits_to_demo(call: &Call) -> bool {
    call.front().console.is_open_demo && is_local(&call.head.headers)
}

pub async fn demo(call: Call) -> Reply {
    if !admits_to_demo(&call) {
        return Err(Failure::not_found());
    }
    let given = fields::parse(&call.body, DEMO_FIELDS, Extent::Whole)?;
    let role = text(&given, "role").and_then(Role::named).ok_or_else(Failure::forbidden)?;
    let id = format!("demo-{}", role.name());
    let secret = tokens::secret().map_err(Failure::internal)?;
    let sign_in = |edit: &mut Edit| {
        let operator = json!({
            "username": id, "company": [DEMO_COMPANY], "is_administrator": role == Role::Admin,
        });
        edit.replace(&COMPANY, DEMO_COMPANY, fields::document(json!({"name": "Demo"})))?;
        edit.replace(&OPERATOR, &id, fields::document(operator))?;
        if role == Role::Driver {
            edit.register_vehicle(SPARE_VEHICLE)?;
        }
        add_sign_in(edit, &id, role, &secret)
    };
    call.front().registrar.edit(call.live()?.clock().exact(), sign_in).await?;
    http::json(json!({ "token": secret }))
}
