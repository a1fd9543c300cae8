//! A row's cells, as text and as values.

use std::fmt::Display;
use std::str::FromStr;

use csv::StringRecord;

use super::Column;

/// The same as for the ids in a report.
const ID_LIMIT_BYTES: usize = 255;
const COMMA_AMONG_COMMAS: &str = "in a file of commas, a number needs a decimal point and no comma";

/// One row. Its errors are messages that name the column and the value.
pub struct Row<'a> {
    pub file: &'a str,
    pub line: u64,
    pub(super) record: &'a StringRecord,
    pub(super) width: usize,
    pub(super) decimal_comma: bool,
}

impl<'a> Row<'a> {
    /// Surplus values mean a stray delimiter, which has moved the cells after it.
    pub fn check_width(&self) -> Result<(), String> {
        let (found, width) = (self.record.len(), self.width);
        if found > width && self.record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return Err(format!("{found} values under {width} columns"));
        }
        Ok(())
    }

    /// Among commas, `9,93` is two cells. Where the row's last cells are empty, only this shows it.
    pub fn check_unsplit(&self, column: Column) -> Result<(), String> {
        if self.decimal_comma || self.record.len() <= self.width {
            return Ok(());
        }
        let next = self.text(Column { index: column.index.saturating_add(1), ..column });
        match self.text(column).zip(next) {
            Some((whole, part)) if whole.parse::<i64>().is_ok() && part.parse::<u64>().is_ok() => {
                Err(format!("{} {whole},{part}: {COMMA_AMONG_COMMAS}", column.name))
            }
            _ => Ok(()),
        }
    }

    /// One cell for each column of the header.
    pub fn cells(&self) -> impl Iterator<Item = &'a str> {
        self.record.iter().map(str::trim).chain(std::iter::repeat("")).take(self.width)
    }

    /// The cell without the spaces around it; `None` if that leaves nothing.
    #[inline]
    pub fn text(&self, column: Column) -> Option<&'a str> {
        let cell = self.record.get(column.index)?;
        let plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
        let is_bare = plain(cell.as_bytes().first()) && plain(cell.as_bytes().last());
        Some(if is_bare { cell } else { cell.trim() }).filter(|cell| !cell.is_empty())
    }

    #[inline]
    pub fn required_text(&self, column: Column) -> Result<&'a str, String> {
        self.text(column).ok_or_else(|| empty(column))
    }

    /// The id that a row is to be known by.
    #[inline]
    pub fn id(&self, column: Column) -> Result<&'a str, String> {
        let id = self.required_text(column)?;
        if id.len() > ID_LIMIT_BYTES {
            return Err(format!("{} is longer than {ID_LIMIT_BYTES} bytes", column.name));
        }
        Ok(id)
    }

    #[inline]
    pub fn parse<T: FromStr<Err: Display>>(&self, column: Column) -> Result<Option<T>, String> {
        let Some(text) = self.text(column) else { return Ok(None) };
        text.parse().or_else(|cause| self.reparse(column, text, &cause)).map(Some)
    }

    #[inline]
    pub fn required<T: FromStr<Err: Display>>(&self, column: Column) -> Result<T, String> {
        self.parse(column)?.ok_or_else(|| empty(column))
    }

    /// Tries a number as spreadsheets and data frames write it: `9,5`, or `3.0` for a whole one.
    #[cold]
    fn reparse<T: FromStr>(
        &self,
        column: Column,
        text: &str,
        cause: &dyn Display,
    ) -> Result<T, String> {
        let read = |number: &str| number.strip_suffix(".0").unwrap_or(number).parse();
        let refusal =
            |cause: &dyn Display| format!("{} {:?}: {cause}", column.name, format!("{text:.60}"));
        match read(&text.replacen(',', ".", 1).replacen('\u{2212}', "-", 1)) {
            Ok(_) if !self.decimal_comma && text.contains(',') => Err(refusal(&COMMA_AMONG_COMMAS)),
            number => number.map_err(|_| refusal(cause)),
        }
    }
}

#[cold]
fn empty(column: Column) -> String {
    format!("{} is empty", column.name)
}
