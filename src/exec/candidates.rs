//! What the executor needs of an index: its blocks, their sizes, and a search between two of them.

use std::sync::Arc;

use super::blocks::{Block, BlockPair, Queries};
use super::ledger::{Ledger, WorkItem};
use super::sink::{self, Detail, Run, RunContents};
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::Meter;
use crate::gpu::Recorder;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};

/// One kind of index over the right side, with a measure and a threshold.
pub trait Candidates: Send + Sync {
    fn traits(&self) -> Traits;

    fn block_bytes(&self, block_len: u32) -> BlockBytes;

    /// Device memory that would speed the search for so many queries up, and that it can do without.
    fn useful_spare_bytes(&self, _queries: u32) -> u64 {
        0
    }

    /// The most items of a block on the CPU.
    fn host_block_len(&self) -> u32;

    /// Divides both sides into blocks that take at most the bytes of `block_len` items.
    fn divide<'d>(
        &'d self,
        queries: &'d Queries,
        block_len: u32,
        devices: &'d [Allocator],
    ) -> Coroutine<'d, Result<Division>>;

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool;

    /// For each of `right`, the queries of `left` that need it, if the index can tell.
    fn route(&self, _: &Queries, _left: &Block, _right: &[&Block], _: Routing) -> Option<Routes> {
        None
    }

    /// Builds a right block's index ahead of any join: on the device, or else for the CPU.
    fn prepare<'p>(
        &'p self,
        block: &'p Block,
        device: Option<Allocator<'p>>,
        meter: &'p Meter,
    ) -> Coroutine<'p, Result<()>>;

    /// `detail` is what the kernels will be asked for.
    fn on_gpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        allocator: Allocator<'s>,
        spare_bytes: u64,
        detail: Detail,
    ) -> Coroutine<'s, Result<(Box<dyn GpuSearch + 's>, Ledger)>>;

    fn on_cpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        meter: &'s Meter,
    ) -> Coroutine<'s, Result<Box<dyn CpuSearch + 's>>>;
}

/// What the executor has to know of an index before it has any blocks.
pub struct Traits {
    pub right_len: u32,
    /// About how many pairs the whole join compares, and the words that it reads for each.
    pub candidates: f64,
    pub compared_words: f64,
    /// Whether a block meets little but itself, so that it may as well be small.
    pub is_local: bool,
    pub sharing: Sharing,
    /// Whether what a query finds in its closest block rules other blocks out.
    pub tightens: bool,
}

/// How devices share the work on one pair of blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// They draw batches from one ledger. A [`WorkItem`] means the same pairs on every device and
    /// on the CPU, so work that one began another can finish.
    Batches,
    /// As `Batches`, but each device first gets a part of the index to itself.
    Index,
    /// Each takes whole pairs, because it orders the queries in its own way. A pair whose device is
    /// lost starts again, so the sink has to tolerate a match that comes twice.
    Queries,
}

/// Both sides of a pass, in blocks.
pub struct Division {
    /// The very same as `right` if the two sides share their blocks.
    pub left: Arc<[Block]>,
    pub right: Arc<[Block]>,
    pub assignment: Assignment,
}

/// Which queries a right block meets, and on which device.
pub enum Assignment {
    /// Those that need it, on any device.
    Free,
    /// All of them, on one device.
    Pinned,
    /// Those of its own number, on one device.
    Routed(Vec<Vec<Block>>),
}

impl Division {
    /// `left` divides the queries, unless they are the right side.
    pub fn of(
        queries: &Queries,
        right: Arc<[Block]>,
        left: impl FnOnce() -> Result<Arc<[Block]>>,
    ) -> Result<Self> {
        let left = if matches!(queries, Queries::RightSide(_)) { right.clone() } else { left()? };
        Ok(Self { left, right, assignment: Assignment::Free })
    }

    pub fn is_aligned(&self) -> bool {
        Arc::ptr_eq(&self.left, &self.right)
    }
}

/// Which right blocks a query needs in one sweep over the blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Routing {
    /// Those within its threshold.
    Within,
    /// Only its own block, or else the closest.
    Home,
    /// Those within its threshold, as the sweep before has [tightened](Traits::tightens) that.
    Beyond {
        /// Whether its home was the block that it lies in, and not the closest.
        own_block: bool,
    },
}

/// For each right block, some queries; `None` where most of them need it.
pub type Routes = Vec<Option<Vec<u32>>>;

/// What one block takes on the device.
pub struct BlockBytes {
    /// While it is joined.
    pub resident: u64,
    /// On top of that, while it is built or its work is counted.
    pub scratch: u64,
    pub largest_buffer: u64,
}

/// What runs on each batch.
#[derive(Clone)]
pub enum Stages {
    /// A shader that includes `exec/runs.wgsl` and leaves that file's constants open; and perhaps
    /// a filter that runs first, on the work items, and lists its survivors for that one.
    Runs { filter: Option<Variant>, search: Variant },
    /// A shader that includes `exec/queue.wgsl`, and the most runs that an item leaves, given its `take`.
    Queued { search: Variant, most_runs: fn(u32) -> u32 },
    /// A shader that includes `exec/runs.wgsl`, and gives a `team` of threads each probe of the
    /// batch's [`Feed`].
    Fed { search: Variant, team: u32 },
    /// Whatever [`GpuSearch::record`] does, for up to so many items. A batch has room for at least
    /// `ids_an_item` for each, unless it has only one.
    Own { most_items: u32, ids_an_item: u32 },
}

impl Stages {
    /// The filter, the search and the sort of runs, where there are such.
    pub fn variants(self, detail: Detail) -> [Option<Variant>; 3] {
        let (filter, search) = match self {
            Self::Runs { filter, search } => (filter, search),
            Self::Queued { search, .. } | Self::Fed { search, .. } => (None, search),
            Self::Own { .. } => return Default::default(),
        };
        let sort = (detail == Detail::SortedIds).then(sink::sorting_variant);
        [filter, Some(detail.specialise(search)), sort]
    }
}

/// What the host has filtered for one batch: the number of probes, a query and the end of its
/// candidates for each, and then the candidates.
pub struct Feed {
    /// The words, in pieces.
    pub parts: Vec<Vec<u32>>,
    /// The most that the index wants in one chunk.
    pub most_words: usize,
}

/// A pair of blocks, ready on a device.
pub trait GpuSearch: Send + Sync {
    fn stages(&self) -> Stages;

    fn run_contents(&self) -> RunContents {
        RunContents::Ids
    }

    /// For [`Stages::Fed`]. It runs while the device is busy with the batch before.
    fn feed(&self, _items: &[WorkItem]) -> Option<Feed> {
        None
    }

    /// Records [`Stages::Own`]. `buffers` are the batch's and the search's.
    fn record(&self, _: &mut Recorder, _: &[WorkItem], _buffers: &[(&str, &Buffer)]) {}

    fn buffers(&self) -> Vec<(&'static str, &Buffer)>;

    /// Those of a batch's doubtful pairs that the definition accepts.
    fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]>;
}

/// A pair of blocks, ready on the host.
pub trait CpuSearch: Send + Sync {
    fn ledger(&self) -> Ledger;

    /// Adds the settled matches of `items` to `out`.
    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer);
}

/// What one task of a batch found. Its memory is reused from batch to batch.
#[derive(Default)]
pub struct RunBuffer {
    pub runs: Vec<Run>,
    /// Longer than the runs need, so that a kernel can store whole vectors at its end.
    pub ids: Vec<u32>,
    pub matches: usize,
    pub refinements: u64,
    pub evaluations: u64,
    pub rechecks: u64,
}
