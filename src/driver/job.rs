//! What a family of joins gives the driver.

use std::ops::Range;
use std::sync::Arc;

use super::{Block, BlockPair, Ledger, RunBuffer, WorkItem, Workload};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::stats::Meter;
use crate::gpu::Recorder;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::sinks::best_rows::BestRows;
use crate::sinks::ranking::Ranking;
use crate::sinks::{self, Detail, KthIds, Part};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left = 0,
    Right = 1,
}

/// What one block takes on the device.
pub struct BlockBytes {
    /// While it is joined.
    pub resident: u64,
    /// On top of that, while it is built or its work is counted.
    pub scratch: u64,
    pub largest_buffer: u64,
}

impl BlockBytes {
    pub fn max(self, other: Self) -> Self {
        Self {
            resident: self.resident.max(other.resident),
            scratch: self.scratch.max(other.scratch),
            largest_buffer: self.largest_buffer.max(other.largest_buffer),
        }
    }
}

/// Which right blocks a query needs.
#[derive(Clone, Copy)]
pub enum Routing<'r> {
    /// Those within the threshold.
    Within,
    /// The nearest one.
    Home,
    /// The others that lie within its k-th nearest so far.
    Beyond(&'r KthIds<'r>),
}

pub type Routes = Vec<Option<Vec<u32>>>;

/// An index in parts, one for each device.
pub struct Deal {
    pub left: Arc<[Block]>,
    pub right: Arc<[Block]>,
    /// The queries of each part, unless those are all of `left`.
    pub routed: Option<Vec<Vec<Block>>>,
}

/// Two inputs, a predicate and an algorithm.
///
/// A [`WorkItem`] means the same pairs on every device and on the CPU, so work that one began
/// another can finish.
pub trait Job: Send + Sync {
    fn len(&self, side: Side) -> u32;

    fn is_self_join(&self) -> bool;

    /// Whether this is a self-join in which a pair that matches one way round also does the other.
    fn is_mutual(&self) -> bool {
        self.is_self_join()
    }

    /// Whether the left side is only some of its input's rows.
    fn has_listed_queries(&self) -> bool {
        false
    }

    /// Whether more jobs, with left blocks of their own, find some of its matches.
    fn has_parts(&self) -> bool {
        false
    }

    /// Whether they find all of them.
    fn is_only_parts(&self) -> bool {
        false
    }

    /// Those of a threshold join, for the left `rows`. They list their queries. If `halved`, they
    /// find each pair of a mutual join once.
    fn parts(&self, _rows: Range<u32>, _halved: bool) -> Result<Vec<Box<dyn Job + '_>>> {
        Ok(Vec::new())
    }

    /// If its kernels can count by bins: a job in which a match's left id is the number of the first
    /// of these ascending ranks that it is within. It gives no right ids.
    fn binned<'b>(&'b self, _edges: &'b [f64]) -> Option<Box<dyn Job + 'b>> {
        None
    }

    fn workload(&self) -> Workload;

    fn nearest(&self) -> Option<&dyn Nearest> {
        None
    }

    /// The defined distance.
    fn distance(&self, left_id: u32, right_id: u32) -> f64;

    /// The pairs that the definition accepts. Items on the device come through `scratch_bytes` of it.
    fn settle(
        &self,
        doubts: &[[u32; 2]],
        allocator: Allocator,
        scratch_bytes: u64,
    ) -> Result<Vec<[u32; 2]>>;

    /// Divides `rows` into blocks that take at most the bytes of `block_len`.
    /// A self-join's sides give the same blocks.
    fn blocks(&self, side: Side, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>>;

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool;

    /// For each of `right`, the queries of `left` that need it; `None` where that is most of them, or
    /// where the job cannot tell. The flag says whether `left` has met a block of its own.
    fn route(&self, _left: &Block, _right: &[&Block], _routing: (Routing, bool)) -> Option<Routes> {
        None
    }

    /// Whether several devices would [`deal`](Self::deal) its index out.
    fn deals(&self) -> bool {
        false
    }

    /// Divides the index of the one right block among several devices, if its algorithm does that.
    fn deal(
        &self,
        _left: &dyn Fn() -> Result<Arc<[Block]>>,
        _right: &Block,
        _devices: &[Allocator],
    ) -> Option<Result<Deal>> {
        None
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes;

    /// The most items of a block on the CPU.
    fn host_block_len(&self) -> u32;

    /// Builds a right block's index ahead of any join: on the device, or else for the CPU.
    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()>;

    /// Device memory that would speed a search up, and that it can do without.
    fn useful_spare_bytes(&self) -> u64 {
        0
    }

    /// `detail` is what the kernels will be asked for.
    fn on_gpu(
        &self,
        pair: BlockPair,
        allocator: Allocator,
        spare_bytes: u64,
        detail: Detail,
    ) -> Result<(Box<dyn GpuSearch + '_>, Ledger)>;

    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>>;
}

/// What a job adds if it wants each query's k nearest.
pub trait Nearest: Sync {
    /// At most the items that a query can have.
    fn k(&self) -> usize;

    /// Whether there is no threshold, so that every row has k entries.
    fn rows_are_full(&self) -> bool;

    fn approach(&self) -> Approach<'_>;
}

#[derive(Clone, Copy)]
pub enum Approach<'s> {
    Lists(&'s dyn Lists),
    Rounds(&'s dyn Rounds),
}

/// A search by threshold joins, in which each query's k-th nearest so far is its threshold.
pub trait Rounds: Nearest + Ranking {
    fn round_count(&self) -> usize;

    /// The join of one round, for those of the rows that are not final yet.
    fn round(&self, number: usize, best: &BestRows) -> Result<Box<dyn Job + '_>>;
}

/// A search whose kernels keep a list for each query. Its work items are ranges of a tile's
/// queries, and need not mean the same on a device as on the CPU.
pub trait Lists: Nearest {
    /// Only once the items are [on the host](Self::bring_to_host).
    fn ranking(&self) -> Box<dyn Ranking + '_>;

    /// Whether [`split`](Self::split) gives the CPU some queries.
    fn splits(&self) -> bool;

    /// The GPU's queries among `rows`, and the CPU's.
    fn split(&self, rows: Range<u32>) -> Result<[Vec<u32>; 2]>;

    /// The same job for these queries only. To `redo` them, it settles every one on the CPU.
    fn only(&self, queries: Vec<u32>, redo: bool) -> Box<dyn Job + '_>;

    /// A job for these unsettled queries on a GPU, whose longer lists and finer arithmetic may settle them.
    fn second_chance(&self, queries: &[u32]) -> Option<Box<dyn Job + '_>>;

    /// In a periodic box: the search of each image that may hold something nearer for some of
    /// `rows`, with those queries. `kth` gives the last id of a row that is full.
    fn images(&self, rows: Range<u32>, kth: &KthIds) -> Vec<ImageSearch<'_>>;

    /// Must precede any work on the host, since the items may be in a caller's buffer.
    fn bring_to_host(&self, control: &Control) -> Result<()>;

    /// Whether there is a [`placing`](Self::placing) job.
    fn can_place(&self) -> bool;

    /// The same job, whose kernel writes each row that it is sure of into `ids` itself.
    fn placing<'j>(&'j self, ids: &Buffer) -> Box<dyn Job + 'j>;

    /// For each of these runs, which lie end to end: its query, and then its k nearest in order.
    fn settle_rows(&self, rows: Part, scratch: (Allocator, u64)) -> Result<Vec<u32>>;
}

pub type ImageSearch<'s> = (Box<dyn Lists + 's>, Vec<u32>);

/// What runs on each batch.
#[derive(Clone)]
pub enum Stages {
    /// A shader that includes `sinks/runs.wgsl` and leaves that file's constants open; and perhaps
    /// a filter that runs first, on the work items, and lists its survivors for that one.
    Runs { filter: Option<Variant>, search: Variant },
    /// A shader that includes `sinks/queue.wgsl`, and the most runs that an item leaves, given its `take`.
    Queued { search: Variant, most_runs: fn(u32) -> u32 },
    /// A shader that includes `sinks/runs.wgsl`, and gives a `team` of threads each probe of the
    /// batch's [`Chunk`].
    Fed { search: Variant, team: u32 },
    /// Whatever [`GpuSearch::record`] does, for up to so many items.
    Own { most_items: u32 },
}

impl Stages {
    /// The filter, the search and the sort of runs, where there are such.
    pub fn variants(self, detail: Detail) -> [Option<Variant>; 3] {
        let (filter, search) = match self {
            Self::Runs { filter, search } => (filter, search),
            Self::Queued { search, .. } | Self::Fed { search, .. } => (None, search),
            Self::Own { .. } => return Default::default(),
        };
        let sort = (detail == Detail::SortedIds).then(sinks::sorting_variant);
        [filter, Some(detail.specialise(search)), sort]
    }
}

/// What the host has filtered for one batch: the number of probes, a query and the end of its
/// candidates for each, and then the candidates.
pub struct Chunk {
    /// The words, in pieces.
    pub parts: Vec<Vec<u32>>,
    /// The most that the job wants in one chunk.
    pub most_words: usize,
}

/// A pair of blocks, ready on a device.
pub trait GpuSearch: Send + Sync {
    fn stages(&self) -> Stages;

    /// For [`Stages::Fed`]. It runs while the device is busy with the batch before.
    fn feed(&self, _items: &[WorkItem]) -> Option<Chunk> {
        None
    }

    /// Records [`Stages::Own`]. `buffers` are the batch's and the search's.
    fn record(&self, _recorder: &mut Recorder, _items: u32, _buffers: &[(&str, &Buffer)]) {}

    fn buffers(&self) -> Vec<(&'static str, &Buffer)>;
}

/// A pair of blocks, ready on the host.
pub trait CpuSearch: Send + Sync {
    fn ledger(&self) -> Ledger;

    /// Adds the settled matches of `items` to `out`.
    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer);
}
