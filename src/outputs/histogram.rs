//! The counts at many thresholds, from one search.

use super::best::Best;
use super::matches::Matches;
use super::shapes::Format;
use super::sinks::HistogramSink;
use crate::base::error::Result;

/// Entries of the k best that are held at a time.
const ENTRIES_AT_ONCE: usize = 1 << 23;

/// The distinct ranks of `thresholds`, ascending. `sign` turns a value into its rank.
pub fn edges_of(thresholds: &[f64], sign: f64) -> Vec<f64> {
    let mut edges: Vec<f64> = thresholds.iter().map(|threshold| sign * threshold + 0.0).collect();
    edges.sort_unstable_by(f64::total_cmp);
    edges.dedup();
    edges
}

impl Matches<'_> {
    /// The matches whose first edge is each of `edges`, and then those beyond all.
    pub(super) async fn histogram(&mut self, edges: &[f64], sign: f64) -> Result<Vec<u64>> {
        let search = self.search;
        let (binned, rank_of) =
            (search.binned(edges), |left, right| sign * search.value(left, right));
        let mut sink = HistogramSink::new(edges, binned.is_none().then_some(&rank_of));
        self.find_by(binned.as_deref().unwrap_or(search), 0..self.left_len, 0.0..1.0, &mut sink)
            .await?;
        Ok(sink.counts)
    }
}

impl Best<'_> {
    /// As [`Matches::histogram`].
    pub(super) async fn histogram(&mut self, edges: &[f64], sign: f64) -> Result<Vec<u64>> {
        let mut sink = HistogramSink::new(edges, None);
        for rows in self.ranges(ENTRIES_AT_ONCE / self.search.k().max(1)) {
            let values =
                self.rows(rows, Format { distances: true, unordered: true }).await?.distances;
            sink.add_ranks(values.into_iter().flatten().map(|value| sign * value));
        }
        Ok(sink.counts)
    }
}
