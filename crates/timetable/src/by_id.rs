//! A table whose rows can also be found by their GTFS id.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use index_vec::{Idx, IndexVec};

#[derive(Debug)]
pub struct ById<I: Idx, T> {
    rows: IndexVec<I, T>,
    ids: IndexVec<I, Arc<str>>,
    /// By the hash of the id, which is not repeated here: a country has millions of trips.
    indices: HashTable<I>,
    hasher: RandomState,
}

impl<I: Idx, T> ById<I, T> {
    pub(crate) fn with_capacity(count: usize) -> Self {
        Self {
            rows: IndexVec::with_capacity(count),
            ids: IndexVec::with_capacity(count),
            indices: HashTable::with_capacity(count),
            hasher: RandomState::default(),
        }
    }

    #[inline]
    pub fn find(&self, id: &str) -> Option<I> {
        self.indices.find(self.hasher.hash_one(id), |&index| self.id(index) == id).copied()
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
        let index = self.push_unnamed(id, row);
        let hash = |&index: &I| self.hasher.hash_one(&*self.ids[index]);
        let is_taken = |&other: &I| self.ids[other] == self.ids[index];
        self.indices.entry(hash(&index), is_taken, hash).or_insert(index);
        index
    }

    /// Adds a row, unless its id is taken.
    pub(crate) fn add(&mut self, id: Arc<str>, row: T) -> Result<I, String> {
        if self.find(&id).is_some() {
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

    pub(crate) fn into_rows(self) -> impl Iterator<Item = (I, Arc<str>, T)> {
        self.ids.into_iter_enumerated().zip(self.rows).map(|((index, id), row)| (index, id, row))
    }

    pub(crate) fn rows_mut(&mut self) -> &mut index_vec::IndexSlice<I, [T]> {
        &mut self.rows
    }
}

impl<I: Idx, T> Default for ById<I, T> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<I: Idx, T> std::ops::Deref for ById<I, T> {
    type Target = IndexVec<I, T>;
    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}
