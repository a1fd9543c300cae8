//! A table whose rows can also be found by their GTFS id.

use std::sync::Arc;

use foldhash::HashMap;
use index_vec::{Idx, IndexVec};

#[derive(Debug)]
pub struct ById<I: Idx, T> {
    rows: IndexVec<I, T>,
    ids: IndexVec<I, Arc<str>>,
    indices: HashMap<Arc<str>, I>,
}

impl<I: Idx, T> ById<I, T> {
    pub fn find(&self, id: &str) -> Option<I> {
        self.indices.get(id).copied()
    }

    pub fn id(&self, index: I) -> &str {
        &self.ids[index]
    }

    /// The rows that their ids find, in the order of the file.
    pub fn named(&self) -> impl Iterator<Item = (&str, &T)> {
        let rows = self.ids.iter_enumerated().filter(|&(index, id)| self.find(id) == Some(index));
        rows.map(|(index, id)| (&**id, &self.rows[index]))
    }

    /// Adds a row that no id finds.
    pub(crate) fn push_unnamed(&mut self, id: Arc<str>, row: T) -> I {
        self.ids.push(id);
        self.rows.push(row)
    }

    /// Adds a row, which its id finds only if that id was free.
    pub(crate) fn push(&mut self, id: Arc<str>, row: T) -> I {
        let index = self.push_unnamed(id.clone(), row);
        self.indices.entry(id).or_insert(index);
        index
    }

    /// Adds a row, unless its id is taken.
    pub(crate) fn add(&mut self, id: Arc<str>, row: T) -> Result<I, String> {
        if self.indices.contains_key(&id) {
            return Err(format!("the id {id:?} is already taken by an earlier row"));
        }
        Ok(self.push(id, row))
    }

    pub(crate) fn find_or_add(&mut self, id: &str) -> I
    where
        T: Default,
    {
        self.find(id).unwrap_or_else(|| self.push(id.into(), T::default()))
    }

    pub(crate) fn rows_mut(&mut self) -> &mut index_vec::IndexSlice<I, [T]> {
        &mut self.rows
    }
}

impl<I: Idx, T> Default for ById<I, T> {
    fn default() -> Self {
        Self { rows: IndexVec::new(), ids: IndexVec::new(), indices: HashMap::default() }
    }
}

impl<I: Idx, T> std::ops::Deref for ById<I, T> {
    type Target = IndexVec<I, T>;
    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}
