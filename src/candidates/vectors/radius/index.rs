//! A grid or tiles under a radius: what their searches share, and how a doubt is settled.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::stretches::Stretches;
use crate::base::control::Control;
use crate::candidates::query::Workload;
use crate::candidates::vectors::layout::Layout;
use crate::candidates::vectors::own_radii::OwnRadii;
use crate::candidates::vectors::sketch::Sketcher;
use crate::candidates::vectors::tiling::Tiling;
use crate::data::vectors::frame::Precision;
use crate::data::vectors::input::Points;
use crate::data::vectors::norm::Radii;
use crate::exec::{BlockPair, Ledger, Partitions, Span};
use crate::measures::common::criterion::Criterion;
use crate::measures::common::margin::Margin;

/// The rows of doubtful pairs lie all over the input, and are asked for this many early.
const AHEAD: usize = 8;

pub struct RadiusIndex<'j> {
    pub left: Points<'j>,
    pub right: Points<'j>,
    /// With the greatest of any own radii.
    pub criterion: Criterion,
    /// What [`Criterion::for_query`] takes for each query.
    pub own_radii: Option<&'j [f64]>,
    pub short_circuit: bool,
    pub work: Workload,
    pub layout: Arc<Layout>,
    /// Ascending ranks. If there are any, a match's left id is the number of the first that it is within.
    pub bin_edges: &'j [f64],
    /// Which of a grid's candidates are compared.
    pub stretches: Stretches<'j>,
    pub left_blocks: Partitions,
    /// Of a self-join in one block, over whole rows and over later points: a second pass reuses them.
    pub new_ledgers: [OnceLock<Ledger>; 2],
    /// Stops builds on the CPU.
    pub control: Control<'static>,
}

impl RadiusIndex<'_> {
    /// The same index under another `criterion`, with nothing kept of its left side.
    pub fn under(&self, criterion: Criterion) -> Self {
        let (left_blocks, new_ledgers) = Default::default();
        let (layout, control) = (self.layout.clone(), self.control.clone());
        let stretches = self.stretches.clone();
        Self { criterion, layout, stretches, control, left_blocks, new_ledgers, ..*self }
    }

    pub fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.criterion.value_of_rows(self.left.table(), left_id, self.right.table(), right_id)
    }

    pub fn matches(&self, left_id: u32, right_id: u32) -> bool {
        let value = self.value(left_id, right_id);
        match self.own_radii {
            Some(radii) => self.criterion.for_query(radii[left_id as usize]).accepts(value),
            None => self.criterion.accepts(value),
        }
    }

    /// The number of the first edge that the pair is within; or of edges.
    pub fn bin_of(&self, left_id: u32, right_id: u32) -> usize {
        let rank = self.criterion.sign() * self.value(left_id, right_id);
        self.bin_edges.partition_point(|&edge| edge < rank)
    }

    /// The pairs that the definition accepts. The points must be on the host.
    pub fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        let settled = |(at, &[left, right]): (usize, &[u32; 2])| {
            if let Some(&[left_id, right_id]) = doubts.get(at + AHEAD) {
                self.left.table().given.prefetch(&[left_id]);
                self.right.table().given.prefetch(&[right_id]);
            }
            match self.bin_edges.len() {
                0 => self.matches(left, right).then_some([left, right]),
                bins => {
                    Some([self.bin_of(left, right) as u32, right]).filter(|it| it[0] < bins as u32)
                }
            }
        };
        doubts.par_iter().enumerate().with_min_len(256).filter_map(settled).collect()
    }

    pub fn radii(&self) -> Radii {
        self.criterion.radii(self.left.dimensions())
    }

    #[inline(always)]
    pub fn own_radii(&self) -> Option<OwnRadii<'_>> {
        self.own_radii.map(|radii| OwnRadii {
            radii,
            criterion: self.criterion,
            frame: self.layout.frame(),
        })
    }

    pub fn margin(&self, precision: Precision) -> Margin {
        self.margin_under(self.criterion, precision)
    }

    pub fn bin_margins(&self, precision: Precision) -> Vec<Margin> {
        let margin = |&edge| self.margin_under(self.criterion.at_rank(edge), precision);
        self.bin_edges.iter().map(margin).collect()
    }

    fn margin_under(&self, criterion: Criterion, precision: Precision) -> Margin {
        let radii = criterion.radii(self.left.dimensions()).scaled(self.layout.frame().scale);
        Margin::new(criterion.norm(), radii, self.left.dimensions(), precision)
    }

    pub fn spans(
        &self,
        sketcher: &Sketcher,
        [left, right]: [&Tiling; 2],
        pair: BlockPair,
    ) -> Vec<Span> {
        left.spans(
            right,
            pair.later_only,
            self.criterion.norm(),
            sketcher.stretched(self.radii().outer),
        )
    }
}
