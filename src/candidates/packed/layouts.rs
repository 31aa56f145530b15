//! The layouts of a right side that joins have built, for later passes and joins to reuse.

use std::sync::{Arc, Mutex};

use super::block::Packed;
use super::structures::Structures;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::exec::{Block, Partitions, Rows};

/// The layouts hold at most so many times the items. A search for the nearest may use four.
const MOST_COPIES: usize = 5;

/// A block, and its parts for several devices.
type Dealt = (Arc<Packed>, Arc<[Block]>);

/// Some of the right side's rows, in blocks that one method has built.
pub struct PackedLayout {
    pub rows: Rows,
    pub blocks: Partitions,
    pub dealt: Mutex<Option<Dealt>>,
    pub is_of_index: bool,
    pub structures: Arc<Structures>,
    method: String,
    part: String,
}

/// The most recently used layout is the last.
#[derive(Default)]
pub struct LayoutCache {
    layouts: Mutex<Vec<Arc<PackedLayout>>>,
    is_of_index: bool,
    pub structures: Arc<Structures>,
}

impl LayoutCache {
    pub fn of_index(structures: Structures) -> Self {
        Self { is_of_index: true, structures: Arc::new(structures), ..Self::default() }
    }

    pub fn has(&self, method: &str) -> bool {
        lock(&self.layouts).iter().any(|layout| layout.method == method)
    }

    /// `part` names the `rows`, which are some of `items`.
    pub fn get(
        &self,
        method: String,
        part: String,
        items: u32,
        rows: impl FnOnce() -> Result<Rows>,
    ) -> Result<Arc<PackedLayout>> {
        let is_it = |layout: &mut Arc<PackedLayout>| layout.method == method && layout.part == part;
        let present = lock(&self.layouts).extract_if(.., is_it).next();
        let layout = match present {
            Some(layout) => layout,
            None => Arc::new(PackedLayout {
                rows: rows()?,
                blocks: Partitions::default(),
                dealt: Mutex::default(),
                is_of_index: self.is_of_index,
                structures: self.structures.clone(),
                method,
                part,
            }),
        };
        let mut layouts = lock(&self.layouts);
        layouts.push(layout.clone());
        let held = |layouts: &[Arc<PackedLayout>]| -> usize {
            layouts.iter().map(|layout| layout.rows.len().max(1)).sum()
        };
        while held(&layouts) > MOST_COPIES * (items as usize).max(64) {
            layouts.remove(0);
        }
        Ok(layout)
    }
}
