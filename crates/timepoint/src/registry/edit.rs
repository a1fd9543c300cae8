//! One change to the registry, and the rules that every change keeps.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;
use timepoint_store::{Resource, StoreError};
use uuid::Uuid;

use super::kinds::{self, ALERT, EQUIPMENT, EQUIPMENT_LOG, Kind, OPERATOR, SENSOR, TOKEN, VEHICLE};
use super::{Registry, notice_kinds};
use crate::fields::{Document, Errors, Field, Type, text};
use crate::inputs::sensors;

/// A change to one of these signs an operator out.
const CREDENTIALS: [&str; 4] = ["password", "is_driver", "is_dispatcher", "is_administrator"];

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Invalid(#[from] Errors),
    #[error("there is no {0} {1:?}")]
    NotFound(&'static str, String),
    #[error("{0} {1:?} still refers to it")]
    InUse(&'static str, String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Edit {
    pub registry: Registry,
    now: Timestamp,
    changes: BTreeMap<(&'static str, String), Option<String>>,
}

impl Edit {
    pub(super) fn new(registry: Registry, now: Timestamp) -> Self {
        Self { registry, now, changes: BTreeMap::new() }
    }

    pub(super) fn finish(self) -> (Registry, Vec<Resource>) {
        let revision = self.registry.revision;
        let changes = self.changes.into_iter().map(|((kind, id), document)| Resource {
            kind: kind.into(),
            id,
            revision,
            document,
        });
        (self.registry, changes.collect())
    }

    /// `given` has been through [`crate::fields::read`]. Returns the id, which is made if not given.
    pub fn create(&mut self, kind: &'static Kind, given: Document) -> Result<String, EditError> {
        let id = text(&given, "id").map_or_else(|| Uuid::now_v7().to_string(), String::from);
        if self.registry.get(kind, &id).is_some() {
            return Err(
                Errors::of("id", format!("{} with this id already exists.", kind.name)).into()
            );
        }
        self.save(kind, &id, Document::new(), given)?;
        Ok(id)
    }

    /// Fields that are not given stay as they were.
    pub fn update(
        &mut self,
        kind: &'static Kind,
        id: &str,
        given: Document,
    ) -> Result<(), EditError> {
        if text(&given, "id").is_some_and(|given| given != id) {
            return Err(Errors::of("id", "An id cannot be changed.").into());
        }
        let old = self.existing(kind, id)?.clone();
        let is_new =
            |field: &&str| given.get(*field).is_some_and(|value| Some(value) != old.get(*field));
        if kind == &OPERATOR && CREDENTIALS.iter().any(is_new) {
            self.delete_all(&TOKEN, |_, token| {
                text(token, "operator") == Some(id) && token.contains_key("is_login")
            });
        }
        self.save(kind, id, old, given)
    }

    /// Its tokens go with it. Anything else that refers to it must be changed first.
    pub fn delete(&mut self, kind: &'static Kind, id: &str) -> Result<(), EditError> {
        self.existing(kind, id)?;
        let refers = |other: &Kind, document: &Document| {
            references(other, document).any(|(_, to, named)| to == kind.name && named == id)
        };
        for other in kinds::ALL.into_iter().filter(|&other| other != &TOKEN) {
            if let Some((other_id, _)) = self.registry.all(other).find(|(_, it)| refers(other, it))
            {
                return Err(EditError::InUse(other.name, other_id.to_string()));
            }
        }
        self.delete_all(&TOKEN, |_, token| refers(&TOKEN, token));
        self.put(kind, id, None);
        Ok(())
    }

    /// Puts an input's document in place of any that has this id. One that is unchanged is left alone.
    pub fn replace(
        &mut self,
        kind: &'static Kind,
        id: &str,
        given: Document,
    ) -> Result<(), EditError> {
        let old = self.registry.get(kind, id).cloned().unwrap_or_default();
        let kept: Document =
            old.clone().into_iter().filter(|(name, _)| name == "created_at").collect();
        let content =
            |document: Document| document.into_iter().filter(|(name, _)| name != "updated_at");
        if content(old).eq(content(self.completed(kind, kept.clone(), given.clone()))) {
            return Ok(());
        }
        self.save(kind, id, kept, given)
    }

    /// Deletes each resource of a kind that nothing refers to, and that `is_meant`.
    pub fn delete_all(&mut self, kind: &'static Kind, is_meant: impl Fn(&str, &Document) -> bool) {
        let before = self.registry.clone();
        for (id, _) in before.all(kind).filter(|(id, document)| is_meant(id, document)) {
            self.put(kind, id, None);
        }
    }

    /// Registers a vehicle if it is new, and changes the fields that are given.
    pub fn describe_vehicle(&mut self, id: &str, given: Document) -> Result<(), EditError> {
        match self.registry.get(&VEHICLE, id) {
            Some(_) => self.update(&VEHICLE, id, given),
            None => self.save(&VEHICLE, id, Document::new(), given),
        }
    }

    /// A vehicle of which only the id is known. A full registry leaves it out, and it is still followed.
    pub fn register_vehicle(&mut self, id: &str) -> Result<(), EditError> {
        if self.registry.get(&VEHICLE, id).is_some() || self.registry.is_full(&VEHICLE) {
            return Ok(());
        }
        self.save(&VEHICLE, id, Document::new(), Document::new())
    }

    fn existing(&self, kind: &'static Kind, id: &str) -> Result<&Document, EditError> {
        self.registry.get(kind, id).ok_or_else(|| EditError::NotFound(kind.name, id.into()))
    }

    /// With the defaults and the times.
    fn completed(&self, kind: &Kind, mut document: Document, given: Document) -> Document {
        document.extend(given);
        document.retain(|name, value| name != "id" && !value.is_null());
        for &Field { name, of, default, .. } in kind.fields {
            if matches!(of, Type::Stamp) && (name == "updated_at" || !document.contains_key(name)) {
                document.insert(name.into(), self.now.to_string().into());
            } else if let Some(default) = default.and_then(|json| json.parse::<Value>().ok()) {
                document.entry(name).or_insert(default);
            }
        }
        document
    }

    fn save(
        &mut self,
        kind: &'static Kind,
        id: &str,
        old: Document,
        given: Document,
    ) -> Result<(), EditError> {
        let document = self.completed(kind, old, given);
        self.check(kind, id, &document)?;
        if kind == &EQUIPMENT {
            let mut row = document.clone();
            row.insert("equipment".into(), id.into());
            self.put(&EQUIPMENT_LOG, &self.registry.revision.to_string(), Some(row));
        }
        self.put(kind, id, Some(document));
        Ok(())
    }

    fn check(&self, kind: &Kind, id: &str, document: &Document) -> Result<(), Errors> {
        if self.registry.is_full(kind) && self.registry.get(kind, id).is_none() {
            let full = format!("The registry is full: it has {} of this kind.", kind.limit());
            return Err(Errors::of("non_field_errors", full));
        }
        for (field, to, named) in references(kind, document) {
            if kinds::named(to).is_none_or(|to| self.registry.get(to, named).is_none()) {
                return Err(Errors::of(field, format!("There is no {to} {named:?}.")));
            }
        }
        if kind == &ALERT {
            notice_kinds::check_alert(document)?;
        }
        let has_its_username = |(other_id, other): (&std::sync::Arc<str>, &Document)| {
            &**other_id != id && other.get("username") == document.get("username")
        };
        if kind == &OPERATOR && self.registry.all(kind).any(has_its_username) {
            return Err(Errors::of("username", "Another operator has this username."));
        }
        let needed = ["source_http_url", "source_json_mapping"];
        match needed.into_iter().find(|field| !document.contains_key(*field)) {
            Some(field) if kind == &SENSOR && sensors::is_polled(document) => {
                Err(Errors::of(field, "A polled sensor needs this field."))
            }
            _ => Ok(()),
        }
    }

    fn put(&mut self, kind: &'static Kind, id: &str, document: Option<Document>) {
        let json = document.clone().map(|document| Value::Object(document).to_string());
        self.changes.insert((kind.name, id.into()), json);
        self.registry.set(kind.name, id, document);
    }
}

/// Each field that names another resource, with that one's kind and id.
fn references<'a>(
    kind: &Kind,
    document: &'a Document,
) -> impl Iterator<Item = (&'static str, &'static str, &'a str)> + use<'a> {
    kind.fields.iter().flat_map(|field| {
        let (to, ids) = match (field.of, document.get(field.name)) {
            (Type::One(to), Some(id)) => (to, std::slice::from_ref(id)),
            (Type::Many(to), Some(Value::Array(ids))) => (to, ids.as_slice()),
            _ => ("", &[][..]),
        };
        ids.iter().filter_map(Value::as_str).map(move |id| (field.name, to, id))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_registry_refuses_a_new_vehicle_and_fails_no_report() -> Result<(), EditError> {
        let mut edit = Edit::new(Registry::default(), Timestamp::UNIX_EPOCH);
        let vehicles = (0..VEHICLE.limit()).map(|id| (id.to_string().into(), Document::new()));
        edit.registry.by_kind.insert_mut(VEHICLE.name.into(), vehicles.collect());
        let refusal = edit.describe_vehicle("new", Document::new());
        assert!(refusal.is_err_and(|error| error.to_string().contains("is full")));
        edit.register_vehicle("new")?;
        edit.describe_vehicle("7", Document::new())?;
        assert_eq!(edit.finish().1.iter().map(|it| &*it.id).collect::<Vec<_>>(), ["7"]);
        Ok(())
    }
}
