//! A join once it is planned: it makes the passes that an output asks for.

use std::ops::Range;

use super::ranking::{Ranked, Ranking};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::exec::Pass;
use crate::exec::sink::{Coverage, Part};
use crate::gpu::memory::{Buffer, Scratch};

/// In place of a run's start: the pass could not tell the query's best, and a later round has to.
pub const UNSETTLED: u32 = u32::MAX;

pub struct PlannedJoin<'j> {
    pub left_len: u32,
    pub right_len: u32,
    pub search: SearchKind<'j>,
}

pub enum SearchKind<'s> {
    Threshold(Box<dyn ThresholdSearch + 's>),
    Best(Box<dyn BestSearch + 's>),
}

/// Which matches an output wants.
pub struct PassRequest {
    pub rows: Range<u32>,
    pub coverage: Coverage,
    pub has_gpu: bool,
}

/// The matches of a mutual self-join that are enough for one step of a clustering.
#[derive(Clone, Copy)]
pub enum Need<'t> {
    /// Any matches, each at most once. An item in a crowd is likely to get `enough`, and a lone one none.
    Glance { enough: u32 },
    /// For each two different labels whose items match, at least one such match. Others may come too.
    Between { labels: &'t [u32] },
    /// All the matches of these left items.
    Rows { ids: &'t [u32] },
}

/// A search for every pair within a threshold.
pub trait ThresholdSearch: Send + Sync {
    /// Whether this is a self-join in which a pair that matches one way round also does the other.
    fn is_mutual(&self) -> bool;

    /// The passes that together find each requested match once.
    fn passes(&self, request: PassRequest) -> Result<Vec<Pass<'_>>>;

    /// The pass whose right side an index keeps ready.
    fn preparation(&self) -> Pass<'_>;

    /// If its kernels can count by bins: a search in which a match's left id is the number of the
    /// first of these ascending ranks that it is within. It gives no right ids.
    fn binned<'b>(&'b self, _edges: &'b [f64]) -> Option<Box<dyn ThresholdSearch + 'b>> {
        None
    }

    /// If its index can spare the pairs of a crowd: a search for only these matches.
    fn sparing<'t>(&'t self, _: Need<'t>) -> Option<Box<dyn ThresholdSearch + 't>> {
        None
    }

    /// The defined distance, or similarity, of a match.
    fn value(&self, left_id: u32, right_id: u32) -> f64;

    /// The pairs that the definition accepts. Items on the device come through `scratch`.
    fn accepted(&self, doubts: &[[u32; 2]], scratch: Scratch) -> Result<Vec<[u32; 2]>>;
}

/// A search for each query's k best, in rounds. The rounds before tell each round what is left to do.
pub trait BestSearch: Send + Sync {
    /// At most the items that a query can have.
    fn k(&self) -> usize;

    /// Whether there is no threshold, so that every row has k entries.
    fn rows_are_full(&self) -> bool;

    /// Whether ranks are worth storing, because many rounds add to a row.
    fn keeps_ranks(&self) -> bool;

    fn ranking(&self, control: &Control) -> Result<Box<dyn Ranking + '_>>;

    fn round_count(&self) -> usize;

    /// `None` if the round of that `number` has nothing to do.
    fn round<'r>(
        &'r self,
        number: usize,
        so_far: &'r dyn RowsSoFar,
        has_gpu: bool,
    ) -> Result<Option<Round<'r>>>;

    /// The passes whose right sides an index keeps ready.
    fn preparation(&self) -> Result<Vec<Pass<'_>>>;

    /// If its kernel can write rows straight into a result on the device.
    fn in_place(&self) -> Option<&dyn InPlace> {
        None
    }
}

/// What the rounds so far have found for a range of rows.
pub trait RowsSoFar: Sync {
    fn rows(&self) -> Range<u32>;

    /// The last entry of a row that is full.
    fn kth(&self, left_id: u32) -> Option<Ranked>;

    /// The entry of a row that has so many `before` it.
    fn entry(&self, left_id: u32, before: usize) -> Option<Ranked>;

    /// If all rows are full: a rank that no row's last entry lies beyond.
    fn worst_kth(&self) -> Option<f64>;

    /// The queries that have been left [`UNSETTLED`] since the last call, in order.
    fn take_unsettled(&self) -> Vec<u32>;
}

pub struct Round<'r> {
    pub pass: Pass<'r>,
    /// Other queries, which the CPU answers at the same time.
    pub meanwhile: Option<Pass<'r>>,
    pub runs: RunsARow,
    /// For the statistics: how many of its queries count as given to a processor, and as redone.
    pub given_queries: u32,
    pub redone_queries: u32,
    /// The share of the whole search that is done after it.
    pub done: f64,
}

/// How many runs one query can have in a batch.
#[derive(Clone, Copy, PartialEq)]
pub enum RunsARow {
    One,
    Many,
    /// Many, into rows that keep their ranks and are short enough to take one match at a time.
    Short,
    /// As `Short`, in a self-join, where each match also counts for the row of its right id.
    Mirrored,
}

/// A search whose kernel writes each row that it is sure of into the result, and returns the others.
pub trait InPlace: Sync {
    fn placing_pass(&self, ids: Option<&Buffer>) -> Pass<'_>;

    /// The pass that gives one exact run for each of `unsettled`, if there is such a pass.
    fn redoing_pass(&self, unsettled: Vec<u32>, control: &Control) -> Result<Option<Pass<'_>>>;

    /// For each of these runs, which lie end to end: its query, and then its k best in order.
    fn settle_rows(&self, rows: Part, scratch: Scratch) -> Result<Vec<u32>>;
}
