//! Each kind of resource, with Databús's names for its fields.

use timepoint_engine::VEHICLES_LIMIT;

pub use super::notice_kinds::{ALERT, PRESET};
pub use super::service_changes::SERVICE_CHANGE;
use crate::access::{Role, Roles};
use crate::fields::Type::{Choice, Flag, Id, Json, Many, One, Secret, Stamp, Text, Texts, Url};
use crate::fields::{Field, defaulted, optional, required};
use crate::inputs::sensors::Mapping;

pub struct Kind {
    /// Also its path under `/api/`.
    pub name: &'static str,
    pub fields: &'static [Field],
    pub readers: Roles,
    pub writes: Writes,
}

#[derive(Clone, Copy)]
pub enum Writes {
    None,
    AddAndDelete(Roles),
    All(Roles),
}

pub static ALL: [&Kind; 11] = [
    &COMPANY,
    &OPERATOR,
    &DATA_PROVIDER,
    &VEHICLE,
    &EQUIPMENT,
    &EQUIPMENT_LOG,
    &SENSOR,
    &TOKEN,
    &ALERT,
    &SERVICE_CHANGE,
    &PRESET,
];

pub fn named(name: &str) -> Option<&'static Kind> {
    ALL.into_iter().find(|kind| kind.name == name)
}

impl Kind {
    /// The registry is in memory. There is room for each vehicle's token, and for as many others.
    pub fn limit(&self) -> usize {
        if self == &TOKEN { 2 * VEHICLES_LIMIT } else { VEHICLES_LIMIT }
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

pub(super) const ID: Field = optional("id", Id);
const AMENITY: &[&str] = &["NO_VALUE", "UNKNOWN", "AVAILABLE", "UNAVAILABLE"];
/// GTFS's spellings, then Databús's.
const WHEELCHAIR: &[&str] = &[
    "NO_VALUE",
    "UNKNOWN",
    "WHEELCHAIR_ACCESSIBLE",
    "WHEELCHAIR_INACCESSIBLE",
    "WHEELCHAIR_ACCESIBLE",
    "WHEELCHAIR_INACCESIBLE",
];

pub fn wheelchair_access(is_accessible: bool) -> &'static str {
    if is_accessible { "WHEELCHAIR_ACCESSIBLE" } else { "WHEELCHAIR_INACCESSIBLE" }
}

const STATUS: Field = defaulted("status", Choice(&["ACTIVE", "INACTIVE"]), r#""ACTIVE""#);

pub static COMPANY: Kind = Kind {
    name: "company",
    readers: Roles::PEOPLE,
    writes: Writes::All(Roles::ADMIN),
    fields: &[
        ID,
        required("name", Text),
        optional("description", Text),
        optional("legal_id", Text),
        optional("phone", Text),
        optional("email", Text),
        optional("website", Text),
        optional("location", Text),
        optional("logo", Text),
        defaulted("linked_agency", Texts, "[]"),
    ],
};

pub static OPERATOR: Kind = Kind {
    name: "operator",
    readers: Roles::STAFF,
    writes: Writes::All(Roles::ADMIN),
    fields: &[
        ID,
        required("username", Id),
        optional("password", Secret),
        required("company", Many("company")),
        optional("first_name", Text),
        optional("last_name", Text),
        optional("phone", Text),
        optional("photo", Text),
        defaulted("is_driver", Flag, "true"),
        defaulted("is_dispatcher", Flag, "false"),
        defaulted("is_administrator", Flag, "false"),
    ],
};

pub static DATA_PROVIDER: Kind = Kind {
    name: "data-provider",
    readers: Roles::STAFF,
    writes: Writes::All(Roles::ADMIN),
    fields: &[
        ID,
        required("name", Text),
        defaulted("company", Many("company"), "[]"),
        optional("description", Text),
        optional("email", Text),
        optional("phone", Text),
        optional("logo", Text),
    ],
};

pub static VEHICLE: Kind = Kind {
    name: "vehicle",
    readers: Roles::PEOPLE,
    writes: Writes::All(Roles::ADMIN),
    fields: &[
        ID,
        required("company", One("company")),
        required("license_plate", Text),
        optional("label", Text),
        optional("manufacturer", Text),
        optional("model", Text),
        optional("operator_name", Text),
        optional("wheelchair_accessible", Choice(WHEELCHAIR)),
        optional("wifi", Choice(AMENITY)),
        optional("air_conditioning", Choice(AMENITY)),
        optional("mobile_charging", Choice(AMENITY)),
        optional("bike_rack", Choice(AMENITY)),
        defaulted("has_screen", Flag, "false"),
        defaulted("has_headsign_screen", Flag, "false"),
        defaulted("has_audio", Flag, "false"),
        optional("status", Choice(&["IN_SERVICE", "OUT_OF_SERVICE", "ON_FIRE"])),
    ],
};

pub static EQUIPMENT: Kind = Kind {
    name: "equipment",
    readers: Roles::STAFF,
    writes: Writes::All(Roles::ADMIN),
    fields: &[
        ID,
        required("data_provider", One("data-provider")),
        required("vehicle", One("vehicle")),
        optional("name", Text),
        optional("serial_number", Text),
        optional("brand", Text),
        optional("model", Text),
        optional("os_version", Text),
        optional("app_version", Text),
        STATUS,
        optional("created_at", Stamp),
        optional("updated_at", Stamp),
    ],
};

/// The server adds a row each time that equipment is saved. A row outlives what it names.
pub static EQUIPMENT_LOG: Kind = Kind {
    name: "equipment-log",
    readers: Roles::STAFF,
    writes: Writes::None,
    fields: &[
        ID,
        optional("equipment", Id),
        optional("data_provider", Id),
        optional("vehicle", Id),
        optional("serial_number", Text),
        optional("brand", Text),
        optional("model", Text),
        optional("os_version", Text),
        optional("app_version", Text),
        STATUS,
        optional("updated_at", Stamp),
    ],
};

/// Only an admin may read one, since its URL may hold a key.
pub static SENSOR: Kind = Kind {
    name: "sensor",
    readers: Roles::ADMIN,
    writes: Writes::All(Roles::ADMIN),
    fields: &[
        ID,
        required("equipment", One("equipment")),
        optional("name", Text),
        STATUS,
        defaulted("source_type", Choice(&["mqtt", "http", "both"]), r#""mqtt""#),
        optional("source_http_url", Url),
        optional("source_json_mapping", Json(Mapping::check)),
        provides("provides_vehicle"),
        provides("provides_operator"),
        provides("provides_run"),
        provides("provides_position"),
        provides("provides_progression"),
        provides("provides_occupancy"),
        provides("provides_conditions"),
        provides("provides_emissions"),
        provides("provides_travelers"),
        provides("provides_authorizations"),
        provides("provides_fares"),
        provides("provides_transfers"),
        provides("provides_alerts"),
    ],
};

const fn provides(name: &'static str) -> Field {
    defaulted(name, Flag, "false")
}

/// A token's document also has the `sha256` of its secret, and `is_login` if signing in made it.
pub static TOKEN: Kind = Kind {
    name: "token",
    readers: Roles::ADMIN,
    writes: Writes::AddAndDelete(Roles::ADMIN),
    fields: &[
        ID,
        required("role", Choice(&Role::NAMES)),
        optional("name", Text),
        optional("vehicle", One("vehicle")),
        optional("operator", One("operator")),
        optional("created_at", Stamp),
    ],
};
