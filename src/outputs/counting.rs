//! Counts the matches of a mutual self-join in which some items stand for many copies.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::matches::Matches;
use crate::base::error::Result;
use crate::exec::sink::{Coverage, Demand, Detail, Found, Sink};

impl Matches<'_> {
    /// The first items have these `weights`, and the others stand for themselves. Only the matches
    /// of the first come to the host.
    pub async fn weighted_counts(&mut self, weights: Vec<u32>) -> Result<Vec<u32>> {
        let mut counts = self.whole_row_lengths(0.0..0.9).await?;
        counts.iter_mut().zip(&weights).for_each(|(count, weight)| *count += weight - 1);
        let counts: Vec<AtomicU32> = counts.into_iter().map(AtomicU32::new).collect();
        let mut sink = LaterCopies { weights: &weights, counts: &counts };
        self.find_by(self.search, 0..weights.len() as u32, 0.9..1.0, &mut sink).await?;
        Ok(counts.into_iter().map(AtomicU32::into_inner).collect())
    }
}

/// Adds a query's other copies to the count of each of its matches.
struct LaterCopies<'s> {
    weights: &'s [u32],
    counts: &'s [AtomicU32],
}

impl Sink for LaterCopies<'_> {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::WholeRows, detail: Detail::Ids }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        found.parts.par_iter().for_each(|part| {
            for run in part.runs {
                for &id in part.ids_of(run) {
                    let later = self.weights[run.left_id as usize] - 1;
                    self.counts[id as usize].fetch_add(later, Relaxed);
                }
            }
        });
        Ok(())
    }
}
