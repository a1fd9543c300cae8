//! One file of a feed as it was written, for those who want its own rows and columns.

use std::sync::OnceLock;

use super::{Files, LoadError, LoadOptions};
use crate::Archive;
use crate::table::TableError;

#[derive(Debug, Default)]
pub struct Sheet {
    header: Vec<String>,
    /// All the cells, row after row, and where each of them ends.
    text: String,
    ends: Vec<usize>,
    /// For each column that has been searched, the rows in the order of its cells.
    sorted: Vec<OnceLock<Vec<u32>>>,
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
        let mut table = match files.optional(file, &[key]) {
            Ok(Some(table)) => table,
            Ok(None) | Err(LoadError::Table(TableError::NoColumn { .. })) => {
                return Ok(Self::default());
            }
            Err(error) => return Err(error),
        };
        let header = table.header().to_vec();
        let (mut text, mut ends) = (String::new(), Vec::new());
        while let Some(row) = table.next_row()? {
            if row.check_width().is_ok() {
                for cell in row.cells() {
                    text.push_str(cell);
                    ends.push(text.len());
                }
            }
        }
        Ok(Self { sorted: vec![OnceLock::new(); header.len()], header, text, ends })
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn row_count(&self) -> usize {
        self.ends.len().checked_div(self.header.len()).unwrap_or(0)
    }

    /// `None` if the cell is empty, or there is no such column.
    pub fn cell(&self, row: usize, column: &str) -> Option<&str> {
        Some(self.at(row, self.column(column)?)).filter(|cell| !cell.is_empty())
    }

    /// The rows that have this text in a column, in the file's order.
    pub fn find(&self, column: &str, text: &str) -> Vec<usize> {
        let Some(column) = self.column(column) else { return Vec::new() };
        let cell = |row: &u32| self.at(*row as usize, column);
        let sorted = self.sorted[column].get_or_init(|| {
            let mut rows: Vec<u32> = (0..self.row_count() as u32).collect();
            rows.sort_by_key(cell);
            rows
        });
        let from = sorted.partition_point(|row| cell(row) < text);
        sorted[from..].iter().take_while(|row| cell(row) == text).map(|&row| row as usize).collect()
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|title| title == name)
    }

    fn at(&self, row: usize, column: usize) -> &str {
        let cell = row * self.header.len() + column;
        &self.text[cell.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[cell]]
    }
}
