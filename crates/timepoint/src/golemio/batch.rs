//! What a batch of Prague's messages comes to: reports, news of the vehicles, and service changes.

use std::sync::Arc;

use serde_json::json;
use timepoint_engine::{Fault, Refusal};
use timepoint_timetable::{Timetable, UnixTime};

use super::side_files::SideFiles;
use super::xml::{Element, Message, TOO_LONG};
use crate::fields::{self, Document, Extent};
use crate::inputs::contract::{self, Checked, ITEMS_LIMIT, Records, Refused, Value};
use crate::registry::kinds::{self, SERVICE_CHANGE, VEHICLE};
use crate::registry::{Edit, EditError};
use crate::server::{Hub, Live};

pub const KMH: f64 = 1.0 / 3.6;
/// What the TCP sources may lag by.
const AGE_LIMIT_SECS: i64 = 2 * 3600;

pub struct Batch {
    pub timetable: Arc<Timetable>,
    pub side: Arc<SideFiles>,
    pub now: UnixTime,
    pub reports: Vec<Checked>,
    vehicles: Vec<(Arc<str>, Document)>,
    /// By id; an absent one is withdrawn.
    pub changes: Vec<(String, Option<Document>)>,
}

/// What a message says of its vehicle.
#[derive(Default)]
pub struct Traits<'a> {
    pub fleet_number: Option<&'a str>,
    pub is_low_floor: Option<bool>,
    pub operator: Option<&'a str>,
}

impl Batch {
    pub fn new(hub: &Hub, live: &Live) -> Self {
        let ((snapshot, now), side) = (live.now(), hub.front.side.load_full());
        Self::at(snapshot.timetable.clone(), side, now)
    }

    pub fn at(timetable: Arc<Timetable>, side: Arc<SideFiles>, now: UnixTime) -> Self {
        Self {
            timetable,
            side,
            now,
            reports: Vec::new(),
            vehicles: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// A message that is refused changes nothing, and costs no other.
    pub fn translate(
        &mut self,
        messages: impl ExactSizeIterator<Item = Message>,
        translate: impl Fn(&mut Self, &[Element]) -> Result<(), Refusal>,
    ) {
        if messages.len() > ITEMS_LIMIT {
            self.reports.push(Err(Refused { refusal: TOO_LONG, vehicle_id: None }));
            return;
        }
        for message in messages {
            let (reports, changes) = (self.reports.len(), self.changes.len());
            if let Err(refusal) = message
                .as_deref()
                .map_err(|refusal| *refusal)
                .and_then(|elements| translate(self, elements))
            {
                let named = message.iter().flatten().find_map(|it| {
                    ["evc", "vuzevc", "imei", "cv", "spoj"].iter().find_map(|name| it.text(name))
                });
                self.reports.push(Err(Refused {
                    refusal,
                    vehicle_id: named.map(|id| format!("{id:.255}").into()),
                }));
            }
            if self.reports[reports..].iter().any(Result::is_err) {
                self.changes.truncate(changes);
            }
        }
    }

    /// `get` gives the report's other fields.
    pub fn report<'a>(
        &mut self,
        vehicle_id: &'a str,
        time: UnixTime,
        traits: &Traits<'_>,
        get: impl Fn(&'static str) -> Value<'a>,
    ) {
        let checked = contract::check(Records::Position, |name| match name {
            "vehicle_id" => Value::Text(vehicle_id),
            "timestamp" => Value::Integer(time.0),
            name => get(name),
        });
        let wheelchair = traits.is_low_floor.map(kinds::wheelchair_access);
        let traits = json!({"label": traits.fleet_number, "wheelchair_accessible": wheelchair, "operator_name": traits.operator});
        let traits = fields::read(&fields::document(traits), VEHICLE.fields, Extent::Part).ok();
        self.vehicles
            .extend(checked.as_ref().ok().map(|report| report.vehicle_id.clone()).zip(traits));
        self.reports.push(checked);
    }

    /// The `tm` of a TCP source.
    pub fn time_of(&self, element: &Element) -> Result<UnixTime, Refusal> {
        Some(element.time("tm")?)
            .filter(|&time| self.now - time <= AGE_LIMIT_SECS)
            .ok_or(Refusal { field: "tm", fault: Fault::TooOld })
    }

    /// Stores what is new of the vehicles and the service, and returns the reports.
    pub async fn file(mut self, hub: &Hub, live: &Live) -> (Vec<Checked>, Result<(), EditError>) {
        let registry = hub.registrar.current();
        let is_news = |known: Option<&Document>, said: &Document| {
            said.iter().any(|(name, value)| known.and_then(|it| it.get(name)) != Some(value))
        };
        self.vehicles.retain(|(id, said)| is_news(registry.get(&VEHICLE, id), said));
        self.changes.retain(|(id, said)| match (registry.get(&SERVICE_CHANGE, id), said) {
            (known, Some(said)) => is_news(known, said),
            (known, None) => known.is_some(),
        });
        if self.vehicles.is_empty() && self.changes.is_empty() {
            return (self.reports, Ok(()));
        }
        let change = |edit: &mut Edit| {
            for (id, traits) in self.vehicles {
                // A full registry must not cost the batch its positions.
                drop(edit.describe_vehicle(&id, traits));
            }
            for (id, change) in self.changes {
                match change {
                    Some(change) => edit.replace(&SERVICE_CHANGE, &id, change)?,
                    None => drop(edit.delete(&SERVICE_CHANGE, &id)),
                }
            }
            Ok(())
        };
        (self.reports, hub.edit(live, change).await)
    }
}

pub fn excluded(field: &'static str) -> Refusal {
    Refusal { field, fault: Fault::Excluded }
}
