//! What each of Prague's side files says.

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};
use timepoint_timetable::table::{Column, Encoding, Row, Table};
use timepoint_timetable::{Route, gtfs};
use timepoint_views::golemio::side_data::{DirectionRule, NotPublic, SideData};

use super::Files;
use crate::fields::{self, Document, Extent};
use crate::files;
use crate::registry::kinds::{self, VEHICLE};

pub const NAMES: [&str; 5] = [CIS_STOPS, DESCRIPTORS, TRACK_CIRCUITS, DIRECTIONS, NOT_PUBLIC];
const CIS_STOPS: &str = "Stops.Min.json";
const DESCRIPTORS: &str = "vehicles.json";
const TRACK_CIRCUITS: &str = "metro_tracks.csv";
const DIRECTIONS: &str = "directions.csv";
const NOT_PUBLIC: &str = "not_public_vehicles.json";

const ARROWS: [&str; 8] =
    ["top", "top-right", "right", "bottom-right", "bottom", "bottom-left", "left", "top-left"];

pub struct Folder<'a> {
    pub files: &'a Files,
    pub encoding: Option<&'static Encoding>,
}

impl Folder<'_> {
    pub fn side_data(&self) -> anyhow::Result<SideData> {
        let mut side = SideData { not_public: self.not_public()?, ..SideData::default() };
        self.add_cis_stops(&mut side)?;
        self.add_track_circuits(&mut side)?;
        self.add_directions(&mut side)?;
        Ok(side)
    }

    fn add_cis_stops(&self, side: &mut SideData) -> anyhow::Result<()> {
        let groups = self.json::<CisList>(CIS_STOPS)?.stop_groups;
        let mut left = 0;
        for group in &groups {
            let Some((cis, stops)) =
                plain(&group["cis"]).parse().ok().zip(group["stops"].as_array())
            else {
                left += 1;
                continue;
            };
            let posts = stops.iter().filter_map(|stop| {
                let (node, post) = stop["id"].as_str()?.split_once('/')?;
                node.parse().ok().zip(post.parse().ok())
            });
            side.cis_stops.entry(cis).or_default().extend(posts.collect::<Vec<(u32, u32)>>());
        }
        if left > 0 {
            tracing::warn!(
                "{CIS_STOPS}: {left} groups lack a cis number or stops, and are left out"
            );
        }
        Ok(())
    }

    fn add_track_circuits(&self, side: &mut SideData) -> anyhow::Result<()> {
        self.each_row(
            TRACK_CIRCUITS,
            ["line", "track_section", "gps_lat", "gps_lon"],
            |row, [line, section, latitude, longitude]| {
                let position = gtfs::position(row, latitude, longitude)?;
                side.track_circuits.insert(
                    (row.required_text(line)?.into(), row.required_text(section)?.into()),
                    position,
                );
                Ok(())
            },
        )
    }

    fn add_directions(&self, side: &mut SideData) -> anyhow::Result<()> {
        let mut rules = Vec::new();
        self.each_row(
            DIRECTIONS,
            ["departure_stop_id", "next_stop_id_regexp", "direction", "rule_order"],
            |row, [stop, next, direction, order]| {
                let arrow = row.required_text(direction)?;
                if !ARROWS.contains(&arrow) {
                    return Err(format!("direction must be one of {}", ARROWS.join(", ")));
                }
                let rule =
                    DirectionRule { next_stop_id: row.required(next)?, direction: arrow.into() };
                rules.push((
                    row.parse(order)?.unwrap_or(i64::MAX),
                    row.required_text(stop)?.to_owned(),
                    rule,
                ));
                Ok(())
            },
        )?;
        rules.sort_by_key(|(order, ..)| *order);
        for (_, stop, rule) in rules {
            side.directions.entry(stop).or_default().push(rule);
        }
        Ok(())
    }

    /// Each becomes a vehicle of the registry, under the id that Prague's inputs give it.
    pub fn descriptors(&self) -> anyhow::Result<Vec<(String, Document)>> {
        let listed = self.json::<Vec<Value>>(DESCRIPTORS)?;
        let vehicles = listed.iter().filter_map(|it| {
            let route_type = match it["traction"].as_str()?.trim().to_lowercase().as_str() {
                "tramvaj" => Route::TRAM,
                "trolejbus" => Route::TROLLEYBUS,
                "autobus" | "elektrobus" => Route::BUS,
                _ => return None,
            };
            let number: u64 = plain(&it["number"]).parse().ok()?;
            let flag = |key: &str| fields::yes_or_no(&plain(&it[key]));
            let amenity = |key| flag(key).map(|is| if is { "AVAILABLE" } else { "UNAVAILABLE" });
            let vehicle = json!({
                "label": number.to_string(),
                "operator_name": it["operator"],
                "manufacturer": it["manufacturer"],
                "model": it["type"],
                "wheelchair_accessible": flag("lowFloor").map(kinds::wheelchair_access),
                "air_conditioning": amenity("airCondition"),
                "mobile_charging": amenity("usbChargers"),
            });
            Some((
                format!("service-{route_type}-{number}"),
                fields::read(&fields::document(vehicle), VEHICLE.fields, Extent::Part).ok()?,
            ))
        });
        let vehicles: Vec<_> = vehicles.collect();
        if let left @ 1.. = listed.len() - vehicles.len() {
            tracing::warn!(
                "{DESCRIPTORS}: {left} entries are no tram or bus with a number, and are left out"
            );
        }
        Ok(vehicles)
    }

    /// A list that was passed over would show its vehicles to riders.
    fn not_public(&self) -> anyhow::Result<NotPublic> {
        let json: Value = self.json(NOT_PUBLIC)?;
        let lists = ["/tram/registrationNumbers", "/road/registrationNumbers", "/routeIds"];
        let given = lists.map(|path| json.pointer(path).filter(|list| !list.is_null()));
        let is_empty = json.is_null() || json == json!({});
        anyhow::ensure!(
            given.iter().flatten().all(|list| list.is_array())
                && (is_empty || given.iter().any(Option::is_some)),
            "{NOT_PUBLIC}: expected lists at {}",
            lists.join(", ")
        );
        let [trams, road_vehicles, lines] =
            given.map(|list| list.and_then(Value::as_array).into_iter().flatten().map(plain));
        Ok(NotPublic {
            trams: trams.collect(),
            road_vehicles: road_vehicles.collect(),
            lines: lines.collect(),
        })
    }

    fn json<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> anyhow::Result<T> {
        let Some(bytes) = self.files.get(name) else { return Ok(T::default()) };
        let text = files::text(bytes, self.encoding).with_context(|| name.to_owned())?;
        serde_json::from_str(&text).with_context(|| name.to_owned())
    }

    /// A bad row is logged by its line, and left out.
    fn each_row<const N: usize>(
        &self,
        name: &str,
        columns: [&'static str; N],
        mut read: impl FnMut(&Row<'_>, [Column; N]) -> Result<(), String>,
    ) -> anyhow::Result<()> {
        let Some(bytes) = self.files.get(name) else { return Ok(()) };
        let mut table = Table::open(name, &**bytes, self.encoding, &columns)?;
        let (columns, mut is_empty) = (table.columns(columns), true);
        while let Some(row) = table.next_row()? {
            is_empty = false;
            if let Err(cause) = row.check_width().and_then(|()| read(&row, columns)) {
                tracing::warn!(
                    "{name} line {}: {}; the row is left out",
                    row.line,
                    cause.escape_debug()
                );
            }
        }
        if is_empty {
            tracing::warn!("{name} has no rows");
        }
        Ok(())
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct CisList {
    stop_groups: Vec<Value>,
}

/// A text or a number, as text. A spreadsheet's 1.0 is 1.
fn plain(json: &Value) -> String {
    let other = || json.as_f64().map_or_else(|| json.to_string(), |number| number.to_string());
    json.as_str().map_or_else(other, |text| text.trim().into())
}
