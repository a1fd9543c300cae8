//! Kinds of value that several GTFS files share.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashSet;
use index_vec::Idx;

use crate::ById;
use crate::geometry::Position;
use crate::table::{Column, Row};

/// One of an enumeration's numbers, from 0 to `highest`.
#[inline]
pub fn code(row: &Row<'_>, column: Column, highest: u8) -> Result<Option<u8>, String> {
    match row.parse(column)? {
        Some(code) if code > highest => {
            Err(format!("{} {code}: expected 0 to {highest}", column.name))
        }
        code => Ok(code),
    }
}

/// The wheelchair fields: 0 is unknown, 1 is yes and 2 is no.
pub fn yes_or_no(row: &Row<'_>, column: Column) -> Result<Option<bool>, String> {
    Ok(code(row, column, 2)?.filter(|&code| code > 0).map(|code| code == 1))
}

pub fn position(row: &Row<'_>, latitude: Column, longitude: Column) -> Result<Position, String> {
    row.check_unsplit(latitude)?;
    let position =
        Position { latitude: row.required(latitude)?, longitude: row.required(longitude)? };
    let Position { latitude, longitude } = position;
    // Editors write 0,0 for a place that nobody has surveyed.
    let is_unset = latitude == 0.0 && longitude == 0.0;
    if latitude.abs() <= 90.0 && longitude.abs() <= 180.0 && !is_unset {
        Ok(position)
    } else {
        Err(format!("latitude {latitude} and longitude {longitude} are not a real place"))
    }
}

/// The row of another file that a cell names.
#[inline]
pub fn reference<I: Idx, T>(
    row: &Row<'_>,
    column: Column,
    table: &ById<I, T>,
) -> Result<I, String> {
    let id = row.required_text(column)?;
    table.find(id).ok_or_else(|| format!("{} {id:?} is not defined", column.name))
}

pub fn optional_reference<I: Idx, T>(
    row: &Row<'_>,
    column: Column,
    table: &ById<I, T>,
) -> Result<Option<I>, String> {
    row.text(column).map(|_| reference(row, column, table)).transpose()
}

/// Keeps one copy of each value that many rows repeat.
pub struct Shared<T: ?Sized>(HashSet<Arc<T>>);

impl<T: ?Sized + Eq + Hash> Shared<T> {
    pub fn share(&mut self, value: impl Borrow<T> + Into<Arc<T>>) -> Arc<T> {
        self.0.get(value.borrow()).cloned().unwrap_or_else(|| {
            let shared: Arc<T> = value.into();
            self.0.insert(shared.clone());
            shared
        })
    }
}

impl<T: ?Sized> Default for Shared<T> {
    fn default() -> Self {
        Self(HashSet::default())
    }
}
