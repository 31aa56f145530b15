//! A block of packed records with its index, and two that are searched together.

use std::sync::{Arc, OnceLock};

use crate::data::records::{Quad, Records};

/// A block, ready to be searched.
pub struct Packed {
    /// The items. Copies of any centres or pivots follow them in the records.
    pub len: u32,
    pub records: Records,
    /// This is unset while only devices have built it.
    pub table: OnceLock<Vec<Quad>>,
    /// What only the host reads of the index.
    pub host_tables: Vec<Vec<u32>>,
    /// Of routed queries: the words of each one's bits for the clusters, and all of those.
    pub routes: (u32, Vec<u32>),
}

impl Packed {
    pub fn ids(&self) -> Vec<u32> {
        self.records.heads()[..self.len as usize].iter().map(|head| head[0]).collect()
    }

    pub fn plain(records: Records) -> Self {
        Self { table: Vec::new().into(), ..Self::without_table(records) }
    }

    pub fn without_table(records: Records) -> Self {
        Self {
            len: records.len as u32,
            records,
            table: OnceLock::new(),
            host_tables: Vec::new(),
            routes: Default::default(),
        }
    }

    pub fn lacks_table(&self) -> bool {
        self.table.get().is_none()
    }

    #[inline(always)]
    pub fn table(&self) -> &[Quad] {
        self.table.get().expect("the host builds a table before it searches")
    }

    #[inline(always)]
    pub fn table_words(&self) -> &[u32] {
        self.table().as_flattened()
    }
}

#[derive(Clone)]
pub struct PackedPair {
    pub left: Arc<Packed>,
    pub right: Arc<Packed>,
    /// The block meets itself, and a query's candidates are only the items after it.
    pub later_only: bool,
}

impl PackedPair {
    pub fn sides(&self) -> [&Records; 2] {
        [&self.left.records, &self.right.records]
    }

    pub fn first_candidate(&self, query: u32) -> u32 {
        if self.later_only { query + 1 } else { 0 }
    }
}
