//! Where matches go. Every engine hands them over in one form: runs of right ids, each with its
//! left id. A sink sees a batch only once it is complete and settled.

mod pairs;
mod rows;
mod tally;

use bytemuck::{Pod, Zeroable};

use crate::base::error::Result;

pub use pairs::PairSink;
pub use rows::{RowSink, expand_rows};
pub use tally::{LengthSink, TotalSink};

/// `Run` of `shaders/sinks/batch.wgsl`. One left item may have many runs, and a run may be empty.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub left_id: u32,
    pub start: u32,
    pub len: u32,
}

/// As many runs as one thread should take.
#[derive(Clone, Copy)]
pub struct Part<'f> {
    pub runs: &'f [Run],
    pub ids: &'f [u32],
}

impl<'f> Part<'f> {
    fn matches(&self) -> usize {
        self.runs.iter().map(|run| run.len as usize).sum()
    }

    fn ids_of(&self, run: &Run) -> &'f [u32] {
        &self.ids[run.start as usize..][..run.len as usize]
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

pub trait Sink: Send {
    fn demand(&self) -> (Coverage, Detail);

    /// Tells the sink how many matches the whole join seems to have.
    fn expect(&mut self, _matches: u64) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self, found: &Found) -> Result<()>;
}
