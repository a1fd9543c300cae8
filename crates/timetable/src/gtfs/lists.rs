//! Many short lists, end to end in one allocation, with each that repeats kept once.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Debug)]
pub struct Lists<T> {
    items: Vec<T>,
    /// Where each list starts, and where the last one ends.
    bounds: Vec<usize>,
    known: HashTable<ListIdx>,
    hasher: RandomState,
}

/// Equal lists have equal indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListIdx(u32);

impl ListIdx {
    fn within<'a, T>(self, items: &'a [T], bounds: &[usize]) -> &'a [T] {
        &items[bounds[self.0 as usize]..bounds[self.0 as usize + 1]]
    }
}

impl<T: Copy + Eq + Hash> Lists<T> {
    pub fn find_or_add(&mut self, list: &[T]) -> ListIdx {
        let Self { items, bounds, known, hasher } = self;
        let is_it = |index: &ListIdx| index.within(items, bounds) == list;
        let rehash = |index: &ListIdx| hasher.hash_one(index.within(items, bounds));
        let entry = known.entry(hasher.hash_one(list), is_it, rehash).or_insert_with(|| {
            items.extend_from_slice(list);
            bounds.push(items.len());
            ListIdx(bounds.len() as u32 - 2)
        });
        *entry.get()
    }

    pub fn find(&self, list: &[T]) -> Option<ListIdx> {
        self.known.find(self.hasher.hash_one(list), |&index| self.get(index) == list).copied()
    }

    pub fn get(&self, index: ListIdx) -> &[T] {
        index.within(&self.items, &self.bounds)
    }
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        let (known, hasher) = (HashTable::new(), RandomState::default());
        Self { items: Vec::new(), bounds: vec![0], known, hasher }
    }
}
