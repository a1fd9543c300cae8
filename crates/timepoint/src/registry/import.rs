//! A fleet list in CSV: one row a vehicle, with the vehicle's fields as columns.

use anyhow::{Context, ensure};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use timepoint_engine::VEHICLES_LIMIT;
use timepoint_timetable::table::{Encoding, Row, Table, TableError, mangling};

use super::kinds::VEHICLE;
use super::{EditError, Registrar};
use crate::fields::{self, Document, Errors, Extent, Field, Type};

pub struct FleetList {
    file: String,
    /// Each with its line and id.
    vehicles: Vec<(u64, String, Document)>,
    ignored_columns: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub added: usize,
    pub updated: usize,
    pub ignored_columns: Vec<String>,
}

impl FleetList {
    pub fn read(
        file: &str,
        bytes: &[u8],
        encoding: Option<&'static Encoding>,
    ) -> anyhow::Result<Self> {
        let (mut table, key) = match Table::open(file, bytes, encoding, &["vehicle_id"]) {
            Err(TableError::NoColumn { .. }) => {
                (Table::open(file, bytes, encoding, &["id"])?, "id")
            }
            table => (table?, "vehicle_id"),
        };
        let is_known = |title: &String| {
            title == key || VEHICLE.fields[1..].iter().any(|field| field.name == title)
        };
        let titles = table.header().iter();
        let ignored_columns =
            titles.filter(|title| !title.is_empty() && !is_known(title)).cloned().collect();
        let columns: Vec<_> = VEHICLE
            .fields
            .iter()
            .map(|field| (field, table.column(if field.name == "id" { key } else { field.name })))
            .collect();

        let (mut vehicles, mut lines) = (Vec::new(), HashMap::default());
        while let Some(row) = table.next_row()? {
            let cells = columns.iter().filter_map(|&(field, column)| {
                Some((field.name.into(), value(field, row.text(column)?)))
            });
            let place = || format!("{file} line {}", row.line);
            let (id, vehicle) = vehicle(&row, &cells.collect()).with_context(place)?;
            if let Some(first) = lines.insert(id.clone(), row.line) {
                anyhow::bail!("{}: vehicle {id:?} is already on line {first}", place());
            }
            ensure!(vehicles.len() < VEHICLES_LIMIT, "{file} has over {VEHICLES_LIMIT} vehicles");
            vehicles.push((row.line, id, vehicle));
        }
        ensure!(!vehicles.is_empty(), "{file} has no vehicles");
        Ok(Self { file: file.into(), vehicles, ignored_columns })
    }

    /// Adds or updates every vehicle, or none. An empty cell leaves a field as it was.
    pub async fn import(
        self,
        registrar: &Registrar,
        now: Timestamp,
    ) -> Result<Imported, EditError> {
        let Self { file, vehicles, ignored_columns } = self;
        let change = |edit: &mut super::Edit| {
            let mut imported = Imported { ignored_columns, ..Imported::default() };
            for (line, id, vehicle) in vehicles {
                let is_known = edit.registry.get(&VEHICLE, &id).is_some();
                *(if is_known { &mut imported.updated } else { &mut imported.added }) += 1;
                let saved = edit.describe_vehicle(&id, vehicle);
                saved
                    .map_err(|error| Errors::of("file", format!("{file} line {line}: {error}")))?;
            }
            Ok(imported)
        };
        registrar.edit(now, change).await
    }
}

fn vehicle(row: &Row<'_>, cells: &Document) -> anyhow::Result<(String, Document)> {
    row.check_width().map_err(anyhow::Error::msg)?;
    let vehicle = fields::read(cells, VEHICLE.fields, Extent::Part)?;
    let id = fields::text(&vehicle, "id").context("the vehicle's id is empty")?;
    if let Some(doubt) = mangling("id", id) {
        anyhow::bail!("{doubt}: format the column as text, and type it again");
    }
    ensure!(!id.eq_ignore_ascii_case("total"), "a row of totals is no vehicle: delete it");
    Ok((id.into(), vehicle))
}

/// People answer yes or no where the registry has its own words for them.
fn value(field: &Field, text: &str) -> Value {
    match (field.of, fields::yes_or_no(text)) {
        (Type::Choice(&["NO_VALUE", "UNKNOWN", yes, no, ..]), Some(is_yes)) => {
            if is_yes { yes } else { no }.into()
        }
        _ => text.into(),
    }
}
