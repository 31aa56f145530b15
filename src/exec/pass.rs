//! A pass: what the executor runs, as plain data.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::Queries;
use super::candidates::Candidates;
use super::sink::Coverage;

/// One visit of some queries to an index.
pub struct Pass<'p> {
    /// The index of the right side, with a threshold for all queries or for each.
    pub candidates: Arc<dyn Candidates + 'p>,
    pub queries: Queries,
    /// Which pairs of a self-join count; `None` if all do.
    pub coverage: Option<Coverage>,
    pub processor: Processor,
}

/// Where a pass runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Processor {
    /// Where the join was placed.
    Planned,
    /// The same, unless no device's budget can hold the pass. It then runs on the CPU.
    PlannedIfItFits,
    Cpu,
}

/// Where a join's result goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Collected,
    Streamed,
    OnDevice,
}

/// The point that lies `fraction` of the way through a stretch of a join's progress.
pub fn between(progress: &Range<f64>, fraction: f64) -> f64 {
    progress.start + (progress.end - progress.start) * fraction
}
