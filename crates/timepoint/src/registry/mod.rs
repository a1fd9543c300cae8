//! The fleet registry: companies, operators, vehicles, their equipment and tokens; and with
//! them, alerts and service changes.
//!
//! Every kind of resource is a JSON document described in [`kinds`], and one mechanism serves them
//! all. The whole registry is in memory, and follows the store.

mod edit;
pub mod import;
pub mod kinds;
pub mod notice_kinds;
pub mod service_changes;

use std::sync::Arc;

use arc_swap::ArcSwap;
pub use edit::{Edit, EditError};
use jiff::Timestamp;
use kinds::{ALERT, Kind, PRESET, SERVICE_CHANGE, TOKEN, VEHICLE};
use rpds::{HashTrieMapSync, RedBlackTreeMapSync};
use timepoint_engine::{Description, Descriptions, ServiceChange};
use timepoint_store::{Resource, Store, StoreError};
use timepoint_views::alerts::Alerts;
use timepoint_views::golemio::Preset;
use tokio::sync::{Mutex, watch};

use crate::fields::{Document, text};

type Documents = RedBlackTreeMapSync<Arc<str>, Document>;

/// The registry at one moment. Cloning it is cheap.
#[derive(Clone, Default)]
pub struct Registry {
    revision: i64,
    by_kind: HashTrieMapSync<String, Documents>,
    /// Token ids by the hash of their secret.
    tokens: HashTrieMapSync<String, Arc<str>>,
    /// Of every vehicle.
    pub descriptions: Descriptions,
    pub alerts: Arc<Alerts>,
    pub changes: Arc<[ServiceChange]>,
    pub presets: Arc<[Preset]>,
}

impl Registry {
    pub fn get(&self, kind: &Kind, id: &str) -> Option<&Document> {
        self.by_kind.get(kind.name)?.get(id)
    }

    /// In the order of their ids.
    pub fn all(&self, kind: &Kind) -> impl Iterator<Item = (&Arc<str>, &Document)> {
        self.by_kind.get(kind.name).into_iter().flatten()
    }

    /// Whether it can take no more of a kind.
    fn is_full(&self, kind: &Kind) -> bool {
        self.by_kind.get(kind.name).is_some_and(|documents| documents.size() >= kind.limit())
    }

    pub fn token(&self, sha256: &str) -> Option<(&Arc<str>, &Document)> {
        let id = self.tokens.get(sha256)?;
        Some((id, self.get(&TOKEN, id)?))
    }

    /// The resources of one kind that are new, changed or gone.
    pub fn changed_since<'a>(
        &'a self,
        before: &'a Self,
        kind: &'a Kind,
    ) -> impl Iterator<Item = (&'a str, Option<&'a Document>)> {
        let gone = before.all(kind).filter(|(id, _)| self.get(kind, id).is_none());
        // A document that has not changed is shared, not copied.
        let present = self
            .all(kind)
            .filter(|&(id, now)| before.get(kind, id).is_none_or(|then| !std::ptr::eq(now, then)));
        let changed =
            gone.map(|(id, _)| (&**id, None)).chain(present.map(|(id, it)| (&**id, Some(it))));
        (!self.shares(before, kind)).then_some(changed).into_iter().flatten()
    }

    fn shares(&self, other: &Self, kind: &Kind) -> bool {
        match (self.by_kind.get(kind.name), other.by_kind.get(kind.name)) {
            (Some(own), Some(others)) => own.ptr_eq(others),
            (own, others) => own.or(others).is_none(),
        }
    }

    pub fn set(&mut self, kind: &str, id: &str, document: Option<Document>) {
        let id: Arc<str> = id.into();
        if kind == TOKEN.name {
            let sha256 = |token: &Document| text(token, "sha256").map(String::from);
            if let Some(old) = self.get(&TOKEN, &id).and_then(sha256) {
                self.tokens.remove_mut(&old);
            }
            if let Some(new) = document.as_ref().and_then(sha256) {
                self.tokens.insert_mut(new, id.clone());
            }
        } else if kind == VEHICLE.name {
            match &document {
                Some(vehicle) => self.descriptions.insert_mut(id.clone(), describe(vehicle)),
                None => drop(self.descriptions.remove_mut(&id)),
            }
        }
        let documents = self.by_kind.get(kind).cloned().unwrap_or_default();
        let documents = match document {
            Some(document) => documents.insert(id, document),
            None => documents.remove(&id),
        };
        self.by_kind.insert_mut(kind.into(), documents);
    }

    /// Reads again each of the kinds that riders see, if it has changed since `before`.
    fn read_notices(&mut self, before: &Self) {
        let [alerts, changes, presets] =
            [&ALERT, &SERVICE_CHANGE, &PRESET].map(|kind| self.shares(before, kind));
        if !alerts {
            self.alerts = Arc::new(Alerts::new(
                self.all(&ALERT).filter_map(|(id, it)| notice_kinds::alert(id, it)).collect(),
            ));
        }
        if !changes {
            let mut in_order: Vec<_> = self.all(&SERVICE_CHANGE).collect();
            in_order.sort_by_cached_key(|(_, it)| {
                text(it, "created_at").and_then(|time| time.parse::<Timestamp>().ok())
            });
            self.changes = in_order
                .into_iter()
                .filter_map(|(id, it)| service_changes::read(id, it).ok())
                .collect();
        }
        if !presets {
            self.presets =
                self.all(&PRESET).filter_map(|(id, it)| notice_kinds::preset(id, it)).collect();
        }
    }

    fn catch_up(&mut self, resources: Vec<Resource>) -> Result<(), StoreError> {
        for Resource { kind, id, revision, document } in resources {
            let document = document.map(|json| serde_json::from_str(&json)).transpose();
            self.set(
                &kind,
                &id,
                document.map_err(|error| StoreError::Damaged(format!("{kind} {id}: {error}")))?,
            );
            self.revision = revision;
        }
        Ok(())
    }
}

fn describe(vehicle: &Document) -> Description {
    let wheelchair =
        text(vehicle, "wheelchair_accessible").and_then(|it| it.strip_prefix("WHEELCHAIR_"));
    let has = |amenity| {
        text(vehicle, amenity).filter(|it| it.ends_with("AVAILABLE")).map(|it| it == "AVAILABLE")
    };
    let model: Vec<_> =
        ["manufacturer", "model"].into_iter().filter_map(|field| text(vehicle, field)).collect();
    Description {
        label: text(vehicle, "label").map(String::from),
        license_plate: text(vehicle, "license_plate").map(String::from),
        wheelchair_accessible: wheelchair.map(|it| !it.starts_with("IN")),
        air_conditioned: has("air_conditioning"),
        has_chargers: has("mobile_charging"),
        model: (!model.is_empty()).then(|| model.join(" ")),
        operator: text(vehicle, "operator_name").map(String::from),
    }
}

/// Keeps the registry in step with the store, which the command line may also change.
pub struct Registrar {
    /// A replica has none.
    store: Option<Store>,
    current: ArcSwap<Registry>,
    turn: Mutex<()>,
    revocations: watch::Sender<()>,
}

impl Registrar {
    pub async fn open(store: Store) -> Result<Self, StoreError> {
        let registrar = Self { store: Some(store), ..Self::without_store() };
        registrar.refresh().await?;
        Ok(registrar)
    }

    pub fn without_store() -> Self {
        let (current, turn, revocations) = Default::default();
        Self { store: None, current, turn, revocations }
    }

    /// Takes a replica's copy, and returns it with its notices read.
    pub fn adopt(&self, registry: Registry) -> Registry {
        self.publish(registry, true);
        Registry::clone(&self.current())
    }

    pub fn current(&self) -> Arc<Registry> {
        self.current.load_full()
    }

    /// Changes whenever a token is deleted.
    pub fn revocations(&self) -> watch::Receiver<()> {
        self.revocations.subscribe()
    }

    /// Learns what other processes have done.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        let Some(store) = &self.store else { return Ok(()) };
        if store.resources_since(self.current().revision).await?.is_empty() {
            return Ok(());
        }
        let _turn = self.turn.lock().await;
        let mut registry = Registry::clone(&self.current());
        let news = store.resources_since(registry.revision).await?;
        let revokes = revokes(&news);
        registry.catch_up(news)?;
        self.publish(registry, revokes);
        Ok(())
    }

    /// Makes all of a change or none of it. It is stored when this returns.
    pub async fn edit<T>(
        &self,
        now: Timestamp,
        change: impl FnOnce(&mut Edit) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        let _turn = self.turn.lock().await;
        let mut stored = self.store.as_ref().ok_or(StoreError::Deposed)?.edit_registry().await?;
        let mut registry = Registry::clone(&self.current());
        let news = stored.resources_since(registry.revision).await?;
        let revoked_elsewhere = revokes(&news);
        registry.catch_up(news)?;
        registry.revision = stored.revision;
        let mut edit = Edit::new(registry, now);
        match change(&mut edit) {
            Ok(result) => {
                let (registry, changes) = edit.finish();
                if changes.is_empty() {
                    stored.abandon().await?;
                    return Ok(result);
                }
                stored.commit(&changes).await?;
                self.publish(registry, revoked_elsewhere || revokes(&changes));
                Ok(result)
            }
            Err(error) => stored.abandon().await.map_err(EditError::from).and(Err(error)),
        }
    }

    fn publish(&self, mut registry: Registry, revokes: bool) {
        registry.read_notices(&self.current());
        self.current.store(Arc::new(registry));
        if revokes {
            self.revocations.send_replace(());
        }
    }
}

fn revokes(changes: &[Resource]) -> bool {
    changes.iter().any(|change| change.kind == TOKEN.name && change.document.is_none())
}
