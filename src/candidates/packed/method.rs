//! What an algorithm on packed records gives the index that runs it.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use super::block::{Packed, PackedPair};
use super::structures::Recipe;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::candidates::query::Workload;
use crate::data::records::{Candidate, Quad, Records};
use crate::exec::Span;
use crate::gpu::GROUP_SIZE;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};

/// Where an index is built.
#[derive(Clone, Copy)]
pub struct BuildContext<'s> {
    pub device: Option<Allocator<'s>>,
    pub control: &'s Control<'s>,
}

/// What a method takes on a device, beyond the records of a block's items.
#[derive(Default)]
pub struct MethodBytes {
    pub index: u64,
    /// The [`Search::plan`].
    pub plan: u64,
    pub building: u64,
    /// What stays on the host.
    pub on_host: u64,
}

/// Its text names it among the layouts of an index, so it tells every parameter of the build.
pub trait Method<S>: Display + Send + Sync {
    fn algorithm(&self) -> Algorithm;

    /// For any blocks of up to `len`.
    fn bytes(&self, space: &S, len: u32) -> MethodBytes;

    /// The most items that its index can number.
    fn most_block_len(&self) -> u32 {
        u32::MAX
    }

    /// Only if it builds by distances. That is costly, and a device and the host might build
    /// different indexes, so such a one is always kept.
    fn recipe(&self) -> Option<Recipe> {
        None
    }

    /// `ids` are of the right side, in the space's order.
    fn build<'b>(
        &'b self,
        space: &'b S,
        ids: &'b [u32],
        context: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>>;

    /// If [`build`](Self::build) may leave a block [without its table](Packed::without_table).
    fn table_builder(&self) -> Option<&dyn TableBuilder<S>> {
        None
    }

    fn search<'s>(&'s self, space: &'s S, packed_pair: PackedPair) -> Result<Box<dyn Search + 's>>;

    /// If several devices each take a part of its index, and not all a copy.
    fn dealer(&self) -> Option<&dyn Dealer<S>> {
        None
    }
}

/// Builds a table that follows from a block's records alone. The host and every device build the
/// same one, so each can do without it until it searches the block.
pub trait TableBuilder<S>: Sync {
    fn quads(&self, records: &Records) -> usize;

    fn on_host(&self, space: &S, records: &Records) -> Result<Vec<Quad>>;

    /// Those that [`on_device`](Self::on_device) runs.
    fn kernels(&self, space: &S) -> Vec<Variant>;

    /// `block` holds the records, and has room for the table after them.
    fn on_device<'b>(
        &'b self,
        space: &'b S,
        records: &'b Records,
        block: &'b Buffer,
        allocator: Allocator<'b>,
    ) -> Coroutine<'b, Result<()>>;
}

/// A threshold join under one method.
#[derive(Clone)]
pub struct ThresholdStage<'s, S> {
    pub space: S,
    pub method: Arc<dyn Method<S> + 's>,
    pub work: Workload,
}

pub trait Dealer<S>: Sync {
    /// `whole` in up to `count` parts.
    fn deal(&self, space: &S, whole: &Packed, count: usize) -> Result<Vec<Packed>>;

    fn routes_queries(&self) -> bool;

    /// For each of `count` parts of the pair's right block, those of its queries that need it.
    fn route<'r>(
        &'r self,
        space: &'r S,
        packed_pair: &'r PackedPair,
        count: usize,
        contexts: &'r [BuildContext],
    ) -> Coroutine<'r, Result<Vec<Packed>>>;
}

/// How a search gives queries to workgroups.
#[derive(Clone, Copy, PartialEq)]
pub enum Tiles {
    /// The threads share its candidates.
    OneQuery,
    /// A query for each thread.
    ManyQueries,
}

impl Tiles {
    pub fn queries(self) -> u32 {
        if self == Self::OneQuery { 1 } else { GROUP_SIZE }
    }

    pub fn queries_of(self, tile: u32, left: &Packed) -> Range<u32> {
        tile * self.queries()..left.len.min((tile * self.queries()).saturating_add(self.queries()))
    }
}

/// How a GPU verifies the candidates that the host finds.
#[derive(Clone, Copy)]
pub struct Feeding {
    /// The threads that share a query, and about how many candidates they take in the time of one.
    pub team: u32,
    pub at_once: u32,
    pub most_candidates: usize,
}

impl Feeding {
    /// The tag of a candidate that the host is to verify as well.
    pub const ON_HOST: u32 = 1;
}

/// As [`Search::find`], with scratch of its own.
pub type Finder<'f> = Box<dyn FnMut(u32, Range<u32>, &mut Vec<Candidate>) -> u64 + 'f>;

/// Two blocks under one method.
pub trait Search: Send + Sync {
    fn tiles(&self) -> Tiles;

    /// One for each tile.
    fn spans(&self) -> Vec<Span>;

    /// The most candidates of a query that one work item should take.
    fn most_window(&self) -> u32 {
        u32::MAX
    }

    /// Adds the query's candidates in `window` that no filter rules out. Returns the distances
    /// that this took.
    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64;

    /// For one thread and many queries.
    fn finder(&self) -> Finder<'_> {
        Box::new(|query, window, candidates| self.find(query, window, candidates))
    }

    /// Of matches that it finds several times, keeps one.
    fn retain_once(&self, _query: u32, _matches: &mut Vec<Candidate>) {}

    /// `None` if a GPU finds the candidates too.
    fn feeding(&self) -> Option<Feeding> {
        None
    }

    /// A shader that includes `exec/queue.wgsl`; or, to be fed, a complete one.
    fn kernel(&self) -> Variant;

    /// One that counts the [`spans`](Self::spans) sooner than the host would.
    fn counting_kernel(&self) -> Option<Variant> {
        None
    }

    /// The kernels' `packed.counts`.
    fn counts(&self) -> Quad {
        [0; 4]
    }

    /// What the kernels read from `packed.plan` on.
    fn plan(&self) -> &[Quad] {
        &[]
    }
}
