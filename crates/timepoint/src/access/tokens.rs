//! Making tokens. A secret is shown once, and only its hash is kept.

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::Role;
use crate::fields::{Document, Errors, text};
use crate::registry::kinds::TOKEN;
use crate::registry::{Edit, EditError, Registry};

/// Random enough that a fast hash is safe, which lets a whole fleet connect at once.
pub fn secret() -> anyhow::Result<String> {
    let mut random = [0; 20];
    getrandom::fill(&mut random).context("the system has no randomness for a token")?;
    Ok(hex::encode(random))
}

pub fn sha256(secret: &[u8]) -> String {
    hex::encode(Sha256::digest(secret))
}

/// `token` has the fields of [`TOKEN`]. Returns its id. A device's vehicle is registered if it is new.
pub fn issue(edit: &mut Edit, mut token: Document, secret: &str) -> Result<String, EditError> {
    let role = text(&token, "role").and_then(Role::named);
    let (vehicle, operator) = (text(&token, "vehicle"), text(&token, "operator"));
    if vehicle.is_some() != (role == Some(Role::Device)) {
        return Err(
            Errors::of("vehicle", "A device's token names a vehicle, and no other does.").into()
        );
    }
    match (role, operator) {
        (Some(Role::Driver), None) => {
            return Err(Errors::of("operator", "A driver's token names an operator.").into());
        }
        (Some(Role::Fleet | Role::App | Role::Device | Role::Rider), Some(_)) => {
            return Err(Errors::of("operator", "Only a person's token names an operator.").into());
        }
        _ => {}
    }
    if let Some(vehicle) = vehicle {
        edit.register_vehicle(vehicle)?;
    }
    // An id is never used twice, so that a connection cannot outlive its token under another's.
    token.remove("id");
    token.insert("sha256".into(), sha256(secret.as_bytes()).into());
    edit.create(&TOKEN, token)
}

pub fn has_admin(registry: &Registry) -> bool {
    registry.all(&TOKEN).any(|(_, token)| text(token, "role") == Some(Role::Admin.name()))
}
