//! The passes of a join under a least inner product: one for each band of lengths.

use std::sync::Arc;

use super::bands::{Band, lengths_of};
use crate::base::error::Result;
use crate::candidates::search::{PassRequest, ThresholdSearch};
use crate::candidates::vectors::radius::index::RadiusIndex;
use crate::exec::sink::Coverage;
use crate::exec::{Pass, Processor, Queries, Rows};
use crate::gpu::memory::Scratch;

pub struct ProductSearch<'s> {
    bands: Vec<(Band, Arc<RadiusIndex<'s>>)>,
    /// Its two sides are lifted differently, so the indexes do not know.
    is_self_join: bool,
}

impl<'s> ProductSearch<'s> {
    /// `whole` is the index of all lifted items.
    pub fn new(whole: RadiusIndex<'s>, is_self_join: bool) -> Result<Self> {
        let with_index = |band: Band| {
            let (left_blocks, new_ledgers) = Default::default();
            let index = RadiusIndex {
                criterion: band.criterion,
                layout: band.layout.clone(),
                own_radii: Some(lengths_of(whole.left)),
                stretches: whole.stretches.clone(),
                control: whole.control.clone(),
                left_blocks,
                new_ledgers,
                ..whole
            };
            (band, Arc::new(index))
        };
        let bands =
            Band::all(&whole.layout, [whole.left, whole.right], whole.criterion.threshold())?;
        Ok(Self { bands: bands.into_iter().map(with_index).collect(), is_self_join })
    }

    /// Any band's index computes the definition.
    fn first(&self) -> &Arc<RadiusIndex<'s>> {
        &self.bands[0].1
    }

    fn pass(&self, index: &Arc<RadiusIndex<'s>>, rows: Rows, coverage: Coverage) -> Pass<'s> {
        let (queries, coverage) = (Queries::Rows(rows), self.is_self_join.then_some(coverage));
        Pass { candidates: index.clone(), queries, coverage, processor: Processor::Planned }
    }
}

impl ThresholdSearch for ProductSearch<'_> {
    fn is_mutual(&self) -> bool {
        self.is_self_join
    }

    fn passes(&self, request: PassRequest) -> Result<Vec<Pass<'_>>> {
        let mut passes = Vec::new();
        for (band, index) in &self.bands {
            let rows =
                band.queries(index.left, request.rows.clone(), |_| index.criterion.threshold())?;
            passes.push(self.pass(index, rows, request.coverage));
        }
        Ok(passes)
    }

    /// Every query that has a match meets the longest band. The others are built when one needs them.
    fn preparation(&self) -> Pass<'_> {
        self.pass(self.first(), Rows::Range(0..self.first().left.len()), Coverage::WholeRows)
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.first().value(left_id, right_id)
    }

    fn accepted(&self, doubts: &[[u32; 2]], _: Scratch) -> Result<Vec<[u32; 2]>> {
        Ok(self.first().settle(doubts))
    }
}
