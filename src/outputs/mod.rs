//! The outputs of a join. Each issues passes, and puts their matches into a sink.

mod best;
mod best_on_device;
pub mod clustering;
mod counting;
mod histogram;
mod matches;
mod matches_on_device;
mod parts;
pub mod representatives;
mod shapes;
pub mod sinks;
mod streams;

use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::results::{Count, Counts, Neighbors, Pairs, Totals};
use crate::base::stats::Stats;
use crate::candidates::{PlannedJoin, SearchKind, Workload};
use crate::exec::Executor;
use crate::gpu::memory::Buffer;
use crate::plan;
use best::Best;
pub use matches::Matches;
pub use parts::Part;
pub use shapes::{DeviceRows, Format, Mailbox};
use streams::ROW_BATCH_BYTES;

/// A planned join with its executor, ready for one output.
pub enum Outputs<'o> {
    Matches(Matches<'o>),
    Best(Best<'o>),
}

/// Evaluates `$call` on whichever of the two kinds `$outputs` is.
macro_rules! either {
    ($outputs:expr, $kind:ident => $call:expr) => {
        match $outputs {
            Outputs::Matches($kind) => $call,
            Outputs::Best($kind) => $call,
        }
    };
}

impl<'o> Outputs<'o> {
    pub fn new(
        executor: Executor<'o>,
        join: &'o PlannedJoin<'o>,
        parts: &'o [Part<'o>],
        work: Workload,
    ) -> Self {
        let PlannedJoin { left_len, right_len, .. } = *join;
        match &join.search {
            SearchKind::Threshold(search) => {
                let collects_once = plan::repays_regrouping(&work);
                Self::Matches(Matches {
                    executor,
                    search: &**search,
                    parts,
                    left_len,
                    right_len,
                    collects_once,
                })
            }
            SearchKind::Best(search) => {
                Self::Best(Best { executor, search: &**search, parts, left_len })
            }
        }
    }

    /// Builds the right side's blocks ahead of any join.
    pub async fn prepare(&mut self) -> Result<()> {
        either!(self, outputs => outputs.prepare().await)
    }

    pub async fn count(&mut self, limit: HostLimit) -> Result<Count> {
        let total = match self {
            Self::Matches(matches) => matches.total().await?,
            Self::Best(best) => best.row_lengths(limit).await?.into_iter().map(u64::from).sum(),
        };
        Ok(Count { total, stats: self.stats() })
    }

    pub async fn counts(&mut self, limit: HostLimit) -> Result<Counts> {
        limit.check(4 * u64::from(either!(&*self, outputs => outputs.left_len)))?;
        let counts = match self {
            Self::Matches(matches) => matches.whole_row_lengths(0.0..1.0).await?,
            Self::Best(best) => best.row_lengths(limit).await?,
        };
        Ok(Counts { counts, stats: self.stats() })
    }

    /// `sign` turns values and `thresholds` into ranks.
    pub async fn totals(&mut self, thresholds: Vec<f64>, sign: f64) -> Result<Totals> {
        let edges = histogram::edges_of(&thresholds, sign);
        let mut counts = either!(self, outputs => outputs.histogram(&edges, sign).await?);
        (1..counts.len()).for_each(|at| counts[at] += counts[at - 1]);
        let total =
            |threshold: &f64| counts[edges.partition_point(|&edge| edge < sign * threshold)];
        Ok(Totals { totals: thresholds.iter().map(total).collect(), stats: self.stats() })
    }

    pub async fn neighbors(&mut self, format: Format, limit: HostLimit) -> Result<Neighbors> {
        let offset_bytes = 8 * (u64::from(either!(&*self, outputs => outputs.left_len)) + 1);
        let check = |entries: u64| {
            limit.check(entries.saturating_mul(format.entry_bytes(1)).saturating_add(offset_bytes))
        };
        let rows = either!(self, outputs => outputs.neighbors(format, &check).await?);
        Ok(Neighbors { stats: self.stats(), ..rows })
    }

    pub async fn pairs(&mut self, format: Format, limit: HostLimit) -> Result<Pairs> {
        let check = |pairs: u64| limit.check(pairs.saturating_mul(format.entry_bytes(2)));
        let pairs = either!(self, outputs => outputs.pairs(format, &check).await?);
        Ok(Pairs { stats: self.stats(), ..pairs })
    }

    pub async fn stream_pairs(&mut self, format: Format, mailbox: Mailbox<Pairs>) -> Result<()> {
        match self {
            Self::Matches(matches) => matches.stream_pairs(format, mailbox).await,
            Self::Best(best) => best.stream(format, ROW_BATCH_BYTES, mailbox, Best::pairs_of).await,
        }
    }

    pub async fn stream_neighbors(
        &mut self,
        format: Format,
        host_limit: Option<u64>,
        mailbox: Mailbox<Neighbors>,
    ) -> Result<()> {
        let batch_bytes = ROW_BATCH_BYTES.min(host_limit.unwrap_or(u64::MAX));
        match self {
            Self::Matches(matches) => matches.stream_neighbors(format, batch_bytes, mailbox).await,
            Self::Best(best) => best.stream(format, batch_bytes, mailbox, |_, rows| Ok(rows)).await,
        }
    }

    /// The join must have been placed on a GPU, with no way back to the CPU. The ids are written
    /// over `spare` if they fit.
    pub async fn device_rows(
        &mut self,
        format: Format,
        spare: Option<Buffer>,
    ) -> Result<DeviceRows> {
        let gpu = either!(&*self, outputs => outputs.executor.gpu().cloned());
        let gpu = gpu.expect("a result on the device forces the device");
        match self {
            Self::Matches(matches) => matches.device_rows(&gpu, format, spare).await,
            Self::Best(best) => best.device_rows(&gpu, spare).await,
        }
    }

    fn stats(&self) -> Stats {
        either!(self, outputs => outputs.executor.meter.snapshot())
    }
}
