//! One file of a feed as it was written, for those who want its own rows and columns.

use std::sync::OnceLock;

use super::lists::{ListIdx, Lists};
use super::{Files, LoadError, LoadOptions};
use crate::Archive;

#[derive(Debug, Default)]
pub struct Sheet {
    header: Vec<String>,
    columns: Vec<Cells>,
    row_count: usize,
}

/// A column. Most of its cells repeat another's text.
#[derive(Debug, Default)]
struct Cells {
    texts: Lists<u8>,
    /// As far as the last that is not empty.
    by_row: Vec<ListIdx>,
    /// The rows in the order of their cells, once the column has been searched.
    sorted: OnceLock<Vec<u32>>,
}

impl Cells {
    fn set(&mut self, row: usize, text: &str) {
        if self.by_row.len() < row {
            self.by_row.resize(row, self.texts.find_or_add(b""));
        }
        self.by_row.push(self.texts.find_or_add(text.as_bytes()));
    }
}

impl Sheet {
    /// A file that is absent, or lacks its `key` column, has no rows.
    pub fn read(
        zip: Archive,
        file: &'static str,
        key: &'static str,
        options: LoadOptions<'_>,
    ) -> Result<Self, LoadError> {
        let mut files = Files::open(zip, options)?;
        let Some(mut table) = files.if_it_has(file, key)? else { return Ok(Self::default()) };
        let header = table.header().to_vec();
        let mut columns: Vec<_> = header.iter().map(|_| Cells::default()).collect();
        let mut row_count = 0;
        while let Some(row) = table.next_row()? {
            if row.check_width().is_ok() {
                let cells =
                    columns.iter_mut().zip(row.cells()).filter(|(_, text)| !text.is_empty());
                cells.for_each(|(column, text)| column.set(row_count, text));
                row_count += 1;
            }
        }
        Ok(Self { header, columns, row_count })
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// `None` if the cell is empty, or there is no such column.
    pub fn cell(&self, row: usize, column: &str) -> Option<&str> {
        let column = self.column(column)?;
        str::from_utf8(column.texts.get(*column.by_row.get(row)?))
            .ok()
            .filter(|cell| !cell.is_empty())
    }

    /// The rows that have this text in a column, in the file's order.
    pub fn find(&self, column: &str, text: &str) -> Vec<usize> {
        let Some(column) = self.column(column) else { return Vec::new() };
        let Some(wanted) = column.texts.find(text.as_bytes()) else { return Vec::new() };
        let cell = |row: &u32| column.by_row[*row as usize];
        let sorted = column.sorted.get_or_init(|| {
            let mut rows: Vec<u32> = (0..column.by_row.len() as u32).collect();
            rows.sort_by_key(cell);
            rows
        });
        let from = sorted.partition_point(|row| cell(row) < wanted);
        sorted[from..]
            .iter()
            .take_while(|row| cell(row) == wanted)
            .map(|&row| row as usize)
            .collect()
    }

    fn column(&self, name: &str) -> Option<&Cells> {
        Some(&self.columns[self.header.iter().position(|title| title == name)?])
    }
}
