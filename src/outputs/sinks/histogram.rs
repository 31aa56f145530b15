//! The sink that counts matches by their values.

use rayon::prelude::*;

use crate::base::error::Result;
use crate::exec::sink::{Coverage, Demand, Detail, Found, LEAST_MEASURED_PART, Part, Sink};

/// Gives a pair's rank: its distance, or its similarity negated.
pub type RankOf<'s> = &'s (dyn Fn(u32, u32) -> f64 + Sync);

pub struct HistogramSink<'s> {
    /// Ascending ranks.
    edges: &'s [f64],
    /// `None` if the left ids are the bins' numbers already.
    rank_of: Option<RankOf<'s>>,
    /// The matches whose first edge is each one, and then those beyond all.
    pub counts: Vec<u64>,
}

impl<'s> HistogramSink<'s> {
    pub fn new(edges: &'s [f64], rank_of: Option<RankOf<'s>>) -> Self {
        Self { edges, rank_of, counts: vec![0; edges.len() + 1] }
    }

    pub fn add_ranks(&mut self, ranks: impl Iterator<Item = f64>) {
        ranks.for_each(|rank| self.counts[self.edges.partition_point(|&edge| edge < rank)] += 1);
    }

    fn add(mut self, part: &Part) -> Self {
        for run in part.runs {
            match self.rank_of {
                Some(rank_of) => {
                    self.add_ranks(part.ids_of(run).iter().map(|&id| rank_of(run.left_id, id)));
                }
                None => self.counts[run.left_id as usize] += u64::from(run.len),
            }
        }
        self
    }
}

impl Sink for HistogramSink<'_> {
    fn demand(&self) -> Demand {
        Demand {
            coverage: Coverage::HalfPairs,
            detail: if self.rank_of.is_some() { Detail::Ids } else { Detail::Lengths },
        }
    }

    fn least_part(&self) -> usize {
        LEAST_MEASURED_PART
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        let empty = || Self::new(self.edges, self.rank_of);
        for more in found.parts.par_iter().fold(empty, Self::add).collect::<Vec<_>>() {
            self.counts.iter_mut().zip(more.counts).for_each(|(count, more)| *count += more);
        }
        Ok(())
    }
}
