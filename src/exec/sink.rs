//! Where matches go. Every engine hands them over in one form: runs of right ids, each with its
//! left id. A sink sees a batch only once it is complete and settled.

use bytemuck::{Pod, Zeroable};

use crate::base::column;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Buffer, Scratch};
use crate::gpu::{Recorder, shader_struct};

/// The GPU sorts a run in quadratic time, which beats the host up to about here.
pub const LONGEST_SORTED: u32 = 512;
/// Runs that one workgroup sorts.
pub const RUNS_A_GROUP: u32 = 8;

pub fn sorting_variant() -> Variant {
    Variant::of("exec/sort_runs.wgsl")
        .with("LONGEST_SORTED", LONGEST_SORTED)
        .with("RUNS_A_GROUP", RUNS_A_GROUP)
}

shader_struct! {
    /// Some matches of one left item. It may have many runs, and a run may be empty.
    pub struct Run as "Run" {
        left_id: u32,
        start: u32,
        len: u32,
    }
}

impl Run {
    /// A run for each pair, and their ids.
    pub fn one_each(pairs: &[[u32; 2]]) -> Result<(Vec<Self>, Vec<u32>)> {
        let run = |at: usize| Self { left_id: pairs[at][0], start: at as u32, len: 1 };
        Ok((column::generate(pairs.len(), run)?, column::generate(pairs.len(), |at| pairs[at][1])?))
    }
}

shader_struct! {
    /// The candidates from `first` on that a filter let through for one query, a bit each.
    pub struct Survivors as "Survivors" {
        query: u32,
        first: u32,
        bits: u32,
    }
}

shader_struct! {
    /// How much room a batch has, and what it keeps; and once it has run, how many runs it left.
    pub struct BatchUniform as "Batch" {
        id_capacity: u32,
        doubt_capacity: u32,
        run_capacity: u32,
        keep: u32,
        item_count: u32,
        run_count: u32,
    }
}

/// What a run has among a batch's ids.
#[derive(Clone, Copy, PartialEq)]
pub enum RunContents {
    Ids,
    /// Its ids, and then a [`Sum`] for each.
    IdsAndSums,
}

impl RunContents {
    pub fn words_a_match(self) -> u32 {
        match self {
            Self::Ids => 1,
            Self::IdsAndSums => 3,
        }
    }
}

/// The sum over the axes in a pair's definition: an f64, as its low and its high word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Sum([u32; 2]);

impl Sum {
    pub fn get(self) -> f64 {
        let Self([low, high]) = self;
        f64::from_bits(u64::from(high) << 32 | u64::from(low))
    }
}

/// As many runs as one thread should take.
#[derive(Clone, Copy)]
pub struct Part<'f> {
    pub runs: &'f [Run],
    pub ids: &'f [u32],
    pub contents: RunContents,
}

impl<'f> Part<'f> {
    pub fn of_ids(runs: &'f [Run], ids: &'f [u32]) -> Self {
        Self { runs, ids, contents: RunContents::Ids }
    }

    pub fn matches(&self) -> usize {
        self.runs.iter().map(|run| run.len as usize).sum()
    }

    pub fn ids_of(&self, run: &Run) -> &'f [u32] {
        &self.ids[run.start as usize..][..run.len as usize]
    }

    /// Empty if the runs have only ids.
    pub fn sums_of(&self, run: &Run) -> &'f [Sum] {
        let words = run.len * (self.contents.words_a_match() - 1);
        bytemuck::cast_slice(&self.ids[(run.start + run.len) as usize..][..words as usize])
    }
}

/// The matches of one batch, in the [`Detail`] that the sink asked for.
#[derive(Default)]
pub struct Found<'f> {
    /// Exact under [`Detail::Total`]; otherwise good for an estimate.
    pub matches: u64,
    pub parts: Vec<Part<'f>>,
    /// Runs up to this long are already in order.
    pub longest_sorted: u32,
}

/// Which pairs of a self-join a sink takes. Any other join gives it all pairs.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    /// Each pair once, either way round, which halves the work.
    HalfPairs,
    /// Each pair under both of its items.
    WholeRows,
    /// Each pair under its lower id.
    UpperRows,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// No runs.
    Total,
    /// Runs without their ids.
    Lengths,
    Ids,
    /// Ids that the sink will sort, unless the engine has.
    SortedIds,
}

impl Detail {
    /// Fixes the constants of `exec/runs.wgsl` in a search that includes it.
    pub fn specialise(self, search: Variant) -> Variant {
        search.with("RUNS", self >= Self::Lengths).with("IDS", self >= Self::Ids)
    }
}

/// The [`Sink::least_part`] of a sink that computes a distance for each id.
pub const LEAST_MEASURED_PART: usize = 1 << 7;

/// What a sink wants of a pass.
#[derive(Clone, Copy)]
pub struct Demand {
    pub coverage: Coverage,
    pub detail: Detail,
}

/// A sink that takes a batch where it lies, so that only its doubtful pairs come to the host.
pub trait DeviceSink: Send + Sync {
    /// Records the move of a batch's runs. `batch` holds its `batch`, `runs` and any `ids`.
    fn place(&self, recorder: &mut Recorder, run_count: u32, batch: &[(&str, &Buffer)]);

    /// Takes pairs to settle later. Settling at once could stall the queue after every batch.
    fn defer(&mut self, doubts: &[[u32; 2]]);

    /// Settles the deferred pairs if they have become as many as `scratch` holds.
    fn catch_up<'c>(&'c mut self, scratch: Scratch<'c>) -> Coroutine<'c, Result<()>>;
}

pub trait Sink: Send {
    fn demand(&self) -> Demand;

    fn on_device(&mut self) -> Option<&mut dyn DeviceSink> {
        None
    }

    /// The runs and ids that are worth a thread.
    fn least_part(&self) -> usize {
        1 << 13
    }

    /// Tells the sink how many matches the whole join seems to have.
    fn expect(&mut self, _matches: u64) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self, found: &Found) -> Result<()>;
}
