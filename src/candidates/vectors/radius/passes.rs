//! The passes of a radius join: one for each band of radii, with a periodic box's images as segments.

use std::sync::Arc;

use super::index::RadiusIndex;
use super::on_gpu::MOST_BINS;
use super::stretches::{Glance, Labels, Stretches};
use crate::base::column;
use crate::base::error::Result;
use crate::candidates::search::{Need, PassRequest, ThresholdSearch};
use crate::candidates::vectors::own_radii::{self, Band};
use crate::data::vectors::input::Points;
use crate::exec::sink::Coverage;
use crate::exec::{Pass, Processor, Queries, Rows};
use crate::gpu::memory::Scratch;

/// Coordinates of doubtful pairs that the host holds at a time, of each side.
const GATHERED_VALUES: usize = 1 << 22;

pub struct RadiusSearch<'s> {
    pub index: Arc<RadiusIndex<'s>>,
    pub is_self_join: bool,
    /// Up to so many queries in a periodic box share one pass on a GPU with their images.
    pub most_merged_queries: usize,
    /// Where queries have radii of their own: their bands, and the index of each.
    pub bands: Vec<Band>,
    pub band_indexes: Vec<Arc<RadiusIndex<'s>>>,
    /// The queries, if they are not all that a request names.
    pub only_rows: Option<&'s [u32]>,
}

impl<'s> RadiusSearch<'s> {
    fn pass(&self, index: Arc<RadiusIndex<'s>>, queries: Queries, coverage: Coverage) -> Pass<'s> {
        let coverage = if self.is_mutual() { coverage } else { Coverage::WholeRows };
        let coverage = self.is_self_join.then_some(coverage);
        Pass { candidates: index, queries, coverage, processor: Processor::Planned }
    }

    fn unshifted(&self, rows: Rows) -> Queries {
        match rows {
            Rows::Range(rows) => {
                Queries::of_range(rows, self.is_mutual().then(|| self.index.right.len()))
            }
            listed => Queries::Rows(listed),
        }
    }

    /// The passes of `rows` on one index.
    fn passes_on(
        &self,
        index: &Arc<RadiusIndex<'s>>,
        rows: Rows,
        request: &PassRequest,
    ) -> Result<Vec<Pass<'s>>> {
        let (coverage, Some(period)) = (request.coverage, index.left.imaged_box()) else {
            return Ok(vec![self.pass(index.clone(), self.unshifted(rows), request.coverage)]);
        };
        let is_merged = request.has_gpu && rows.len() <= self.most_merged_queries;
        let is_halved = !is_merged && self.is_mutual() && coverage == Coverage::HalfPairs;
        let imaged = Arc::new(index.under(index.criterion.blurred_in(period)));
        let (own_radii, reach) = (imaged.own_radii(), imaged.radii().outer);
        let reach_of = |id| own_radii.map_or(reach, |own| own.of(id).outer);
        let mut segments =
            period.images(&index.left.table().given, &rows, is_halved, reach, reach_of)?;
        let mut passes = Vec::new();
        if is_merged && !segments.is_empty() {
            segments.push(period.unshifted(rows));
        } else {
            passes.push(self.pass(index.clone(), self.unshifted(rows), coverage));
        }
        let mut of_images = self.pass(imaged, Queries::of_segments(&segments)?, coverage);
        // With one of each two opposite images, every pair that is found counts.
        of_images.coverage.take_if(|_| is_halved);
        passes.push(of_images);
        Ok(passes)
    }
}

impl ThresholdSearch for RadiusSearch<'_> {
    fn is_mutual(&self) -> bool {
        self.is_self_join && self.index.own_radii.is_none()
    }

    fn passes(&self, request: PassRequest) -> Result<Vec<Pass<'_>>> {
        let Some(radii) = self.index.own_radii else {
            let rows = match self.only_rows {
                Some(ids) => Rows::List(column::collect(ids.iter().copied())?),
                None => Rows::Range(request.rows.clone()),
            };
            return self.passes_on(&self.index, rows, &request);
        };
        let (members, mut passes) =
            (own_radii::members(&self.bands, radii, request.rows.clone())?, Vec::new());
        for (index, ids) in self.band_indexes.iter().zip(members) {
            passes.extend(self.passes_on(index, Rows::List(ids), &request)?);
        }
        Ok(passes)
    }

    fn preparation(&self) -> Pass<'_> {
        let queries = self.unshifted(Rows::Range(0..self.index.left.len()));
        self.pass(self.index.clone(), queries, Coverage::WholeRows)
    }

    fn binned<'b>(&'b self, edges: &'b [f64]) -> Option<Box<dyn ThresholdSearch + 'b>> {
        let (index, last) = (&self.index, *edges.last().filter(|_| edges.len() <= MOST_BINS)?);
        if index.layout.sketcher.is_some()
            || index.own_radii.is_some()
            || edges[0] < index.criterion.least_rank()
        {
            return None;
        }
        let unbinned: RadiusIndex<'b> = index.under(index.criterion.at_rank(last));
        let index = Arc::new(RadiusIndex { bin_edges: edges, ..unbinned });
        let (bands, band_indexes) = Default::default();
        Some(Box::new(RadiusSearch { index, bands, band_indexes, ..*self }))
    }

    fn sparing<'t>(&'t self, need: Need<'t>) -> Option<Box<dyn ThresholdSearch + 't>> {
        if self.index.layout.sketcher.is_some() || !self.is_mutual() {
            return None;
        }
        let (mut most_merged_queries, mut only_rows) = (self.most_merged_queries, None);
        let stretches = match need {
            Need::Glance { enough } => {
                // A merged pass keeps only greater ids, and a cell's first points have its lowest.
                most_merged_queries = 0;
                Stretches::Glance(Glance::at_least(enough))
            }
            Need::Between { labels } => Stretches::Unjoined(Arc::new(Labels::new(labels))),
            Need::Rows { ids } => {
                only_rows = Some(ids);
                Stretches::Whole
            }
        };
        let whole: RadiusIndex<'t> = self.index.under(self.index.criterion);
        let index = Arc::new(RadiusIndex { stretches, ..whole });
        let (bands, band_indexes) = Default::default();
        let search = RadiusSearch {
            index,
            is_self_join: true,
            most_merged_queries,
            bands,
            band_indexes,
            only_rows,
        };
        Some(Box::new(search))
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.index.value(left_id, right_id)
    }

    fn accepted(&self, doubts: &[[u32; 2]], scratch: Scratch) -> Result<Vec<[u32; 2]>> {
        let RadiusIndex { left, right, criterion, .. } = *self.index;
        if let (Points::Host(_), Points::Host(_)) = (left, right) {
            return Ok(self.index.settle(doubts));
        }
        let (dimensions, mut accepted) = (left.dimensions(), Vec::new());
        for doubts in doubts.chunks((GATHERED_VALUES / dimensions).max(1)) {
            let rows = |points: Points, side: usize| {
                points
                    .rows(&doubts.iter().map(|pair| pair[side]).collect::<Vec<_>>(), Some(scratch))
            };
            let (left, right) = (rows(left, 0)?, rows(right, 1)?);
            let is_match = |a: &[f64], b: &[f64]| criterion.accepts(criterion.value(a, b));
            let rows = left.chunks(dimensions).zip(right.chunks(dimensions));
            accepted.extend(
                doubts.iter().zip(rows).filter(|(_, (a, b))| is_match(a, b)).map(|(pair, _)| *pair),
            );
        }
        Ok(accepted)
    }
}
