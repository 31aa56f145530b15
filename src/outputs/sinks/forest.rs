//! The sinks of clustering. They keep a few words for each item, and forget each pair at once.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::{column, headroom};
use crate::exec::sink::{Coverage, Demand, Detail, Found, Part, Sink};

/// In place of the parent of an item that is no core.
pub const OUTSIDE: u32 = u32::MAX;
/// The ids of a batch lie all over the items, and are asked for this many early.
const AHEAD: usize = 32;

/// Disjoint sets that threads unite without locks. A parent has a lower id than its child and is in
/// its set, whichever thread's write lasts. So each root ends up the lowest of its set.
pub struct Forest {
    parents: Vec<AtomicU32>,
    /// Each match of an item outside with a core, in that order; if they are wanted.
    pub border_pairs: Option<Vec<[u32; 2]>>,
    /// About how many it has been given.
    pub matches: u64,
}

impl Forest {
    pub fn new(len: u32, is_core: impl Fn(u32) -> bool + Sync + Send) -> Result<Self> {
        let parent =
            |id: usize| AtomicU32::new(if is_core(id as u32) { id as u32 } else { OUTSIDE });
        Ok(Self {
            parents: column::generate(len as usize, parent)?,
            border_pairs: None,
            matches: 0,
        })
    }

    /// The lowest id of each core's set, and [`OUTSIDE`] for the rest.
    pub fn roots(&self) -> Result<Vec<u32>> {
        column::generate(self.parents.len(), |id| match self.parent(id as u32) {
            OUTSIDE => OUTSIDE,
            parent => self.root(parent),
        })
    }

    /// As [`roots`](Self::roots), but an item outside has its own id, which no other has.
    pub fn labels(&self) -> Result<Vec<u32>> {
        column::generate(self.parents.len(), |id| match self.parent(id as u32) {
            OUTSIDE => id as u32,
            parent => self.root(parent),
        })
    }

    #[inline(always)]
    fn parent(&self, id: u32) -> u32 {
        self.parents[id as usize].load(Relaxed)
    }

    /// Halves the path as it goes.
    #[inline]
    fn root(&self, mut id: u32) -> u32 {
        loop {
            let parent = self.parent(id);
            let grandparent = self.parent(parent);
            if parent == grandparent {
                return parent;
            }
            self.parents[id as usize].store(grandparent, Relaxed);
            id = grandparent;
        }
    }

    /// Returns the root of both.
    fn unite(&self, mut a: u32, mut b: u32) -> u32 {
        loop {
            (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if a == b
                || self.parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok()
            {
                return low;
            }
        }
    }

    fn add(&self, part: &Part) -> Vec<[u32; 2]> {
        let (mut border_pairs, is_wanted) = (Vec::new(), self.border_pairs.is_some());
        let ask_for = |id: u32| column::prefetch(self.parents.as_ptr().wrapping_add(id as usize));
        for (number, run) in part.runs.iter().enumerate() {
            part.runs.get(number + 4).inspect(|later| ask_for(later.left_id));
            let (own, ids) = (run.left_id, part.ids_of(run));
            if self.parent(own) == OUTSIDE {
                let cores = ids.iter().filter(|&&id| is_wanted && self.parent(id) != OUTSIDE);
                border_pairs.extend(cores.map(|&id| [own, id]));
                continue;
            }
            let mut root = self.root(own);
            for (at, &id) in (run.start as usize + AHEAD..).zip(ids) {
                part.ids.get(at).inspect(|&&later| ask_for(later));
                match self.parent(id) {
                    parent if parent == root => {}
                    OUTSIDE => border_pairs.extend(is_wanted.then_some([id, own])),
                    parent => {
                        root = self.unite(root, parent);
                        if parent != id && parent != root {
                            self.parents[id as usize].store(root, Relaxed);
                        }
                    }
                }
            }
        }
        border_pairs
    }
}

impl Sink for Forest {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::HalfPairs, detail: Detail::Ids }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.matches += found.matches;
        if self.border_pairs.is_some() {
            headroom::check_for::<[u32; 2]>(2 * found.matches as usize)?;
        }
        let more: Vec<_> = found.parts.par_iter().map(|part| self.add(part)).collect();
        if let Some(pairs) = &mut self.border_pairs {
            column::grow(pairs, more.iter().map(Vec::len).sum())?;
            pairs.extend(more.iter().flatten());
        }
        Ok(())
    }
}

/// Calls a function on every pair of a self-join, both ways round, from any thread.
pub struct BothWays<F>(pub F);

impl<F: Fn(u32, u32) + Send + Sync> Sink for BothWays<F> {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::HalfPairs, detail: Detail::Ids }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        found.parts.par_iter().for_each(|part| {
            for run in part.runs {
                for &id in part.ids_of(run) {
                    self.0(run.left_id, id);
                    self.0(id, run.left_id);
                }
            }
        });
        Ok(())
    }
}

/// Calls a function on each query and each of its matches, from any thread.
pub struct RowByRow<F>(pub F);

impl<F: Fn(u32, u32) + Send + Sync> Sink for RowByRow<F> {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::WholeRows, detail: Detail::Ids }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        found.parts.par_iter().for_each(|part| {
            for run in part.runs {
                part.ids_of(run).iter().for_each(|&id| self.0(run.left_id, id));
            }
        });
        Ok(())
    }
}
