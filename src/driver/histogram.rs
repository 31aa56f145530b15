//! The counts at many thresholds, in one pass.

use super::Driver;
use super::outputs::Format;
use crate::base::error::Result;
use crate::base::results::Totals;
use crate::sinks::HistogramSink;

/// Entries of nearest neighbours that are held at a time.
const ENTRIES_AT_ONCE: usize = 1 << 23;

impl Driver<'_> {
    /// `sign` turns values and `thresholds` into ranks.
    pub async fn totals(&mut self, thresholds: Vec<f64>, sign: f64) -> Result<Totals> {
        let mut edges: Vec<f64> =
            thresholds.iter().map(|threshold| sign * threshold + 0.0).collect();
        edges.sort_unstable_by(f64::total_cmp);
        edges.dedup();
        let (job, rows) = (self.job, self.all_rows());
        let (binned, rank_of) =
            (job.binned(&edges), |left, right| sign * job.distance(left, right));
        let mut sink = HistogramSink::new(&edges, binned.is_none().then_some(&rank_of));
        if let Some(nearest) = job.nearest() {
            let format = Format { distances: true, unordered: true };
            for (rows, span) in self.ranges(ENTRIES_AT_ONCE / nearest.k().max(1)) {
                let values = self.nearest_range(nearest, rows, format, span)?.distances;
                sink.add_ranks(values.into_iter().flatten().map(|value| sign * value));
            }
        } else {
            self.pass_with_parts(binned.as_deref().unwrap_or(job), rows, 0.0..1.0, &mut sink)
                .await?;
        }
        let mut within = sink.counts;
        (1..within.len()).for_each(|at| within[at] += within[at - 1]);
        let total =
            |threshold: &f64| within[edges.partition_point(|&edge| edge < sign * threshold)];
        Ok(Totals { totals: thresholds.iter().map(total).collect(), stats: self.meter.snapshot() })
    }
}
