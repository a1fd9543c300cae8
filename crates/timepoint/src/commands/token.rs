//! `timepoint token`. It works on the data folder, and a running server follows within a second.

use std::io::{self, Write};

use jiff::Timestamp;
use serde_json::json;
use timepoint_store::Store;

use crate::access::tokens;
use crate::cli::{TokenAction, TokenOptions};
use crate::fields::{self, Extent, text};
use crate::registry::Registrar;
use crate::registry::kinds::TOKEN;

pub async fn run(options: TokenOptions) -> anyhow::Result<()> {
    // A token made in the wrong folder would seem to work, and open nothing.
    let store = options.folder.open(Store::open_existing).await?;
    let done = act(options.action, &Registrar::open(store.clone()).await?).await;
    store.close().await;
    Ok(write!(io::stdout(), "{}", done?)?)
}

/// Returns what to print.
async fn act(action: TokenAction, registrar: &Registrar) -> anyhow::Result<String> {
    match action {
        TokenAction::Create { role, name, vehicle, operator } => {
            let given = fields::document(
                json!({"role": role, "name": name, "vehicle": vehicle, "operator": operator}),
            );
            let (token, secret) =
                (fields::read(&given, TOKEN.fields, Extent::Whole)?, tokens::secret()?);
            let id = registrar
                .edit(Timestamp::now(), |edit| tokens::issue(edit, token, &secret))
                .await?;
            eprintln!("Made the token {id}. Its secret is shown only this once:");
            Ok(format!("{secret}\n"))
        }
        TokenAction::List => {
            let registry = registrar.current();
            let lines = registry.all(&TOKEN).map(|(id, token)| {
                let [role, made, name] = ["role", "created_at", "name"]
                    .map(|field| text(token, field).unwrap_or_default());
                let subject = text(token, "vehicle").or(text(token, "operator")).unwrap_or("-");
                format!("{id}  {role:10}  {made:.10}  {subject:12}  {}\n", name.escape_debug())
            });
            Ok(lines.collect::<Vec<_>>().concat())
        }
        TokenAction::Revoke { id } => {
            registrar.edit(Timestamp::now(), |edit| edit.delete(&TOKEN, &id)).await?;
            Ok(format!("Revoked {id}.\n"))
        }
    }
}
