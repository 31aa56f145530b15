//! What the measures that are formulas of an overlap share, whatever the items that overlap.

use std::sync::Arc;

use super::comparer::{Comparer, JoinInputs, LimitSource};
use super::overlap_limit::{Formula, OverlapLimit};
use crate::base::error::Result;
use crate::data::packer::Packer;
use crate::data::records::{Candidate, MOST_STEPS, Quad, Records};
use crate::data::sets::ranking::RankedSets;
use crate::exec::Side;
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;

/// Up to these sizes, similarities that differ as fractions differ in f64 as well, and in the same order.
const MOST_ORDERED_SIZE: u32 = 1 << 24;
const MOST_ORDERED_SIZE_IF_SQUARED: u32 = 1 << 15;

shader_struct! {
    pub struct OverlapUniform as "OverlapUniform" {
        limit: OverlapLimit,
        has_own_limits: u32,
        first_right_limit: u32,
        padding: [u32; 2],
    }
}

pub struct OverlapMeasure {
    pub formula: Formula,
    pub counter: for<'a> fn(&JoinInputs<'a>) -> Result<Arc<dyn OverlapCounter + 'a>>,
}

impl OverlapMeasure {
    pub fn comparer<'a>(&'static self, inputs: &JoinInputs<'a>) -> Result<OverlapComparer<'a>> {
        Ok(OverlapComparer { formula: &self.formula, counter: (self.counter)(inputs)? })
    }
}

/// Counts what the items of two inputs share. Each element that only one of two items has flips at
/// most one bit of their signatures. The WGSL that it gives a kernel defines `verdict_on`.
pub trait OverlapCounter: Packer {
    /// The definition of the overlap.
    fn overlap(&self, left_id: u32, right_id: u32) -> u32;

    /// The right side's tokens, if records list them rarest first, as the prefix filter needs.
    fn ranked_tokens(&self) -> Option<&Arc<RankedSets>>;

    /// The loop iterations that a comparison takes for a query of this size: usually, and at most.
    fn usual_steps(&self, size: u32) -> f64;
    fn most_steps(&self, size: u32) -> u32;

    /// Keeps the candidates that `formula` puts within the limit.
    fn retain_matches(
        &self,
        formula: &Formula,
        limit: &OverlapLimit,
        sides: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    );
}

#[derive(Clone)]
pub struct OverlapComparer<'a> {
    formula: &'static Formula,
    pub counter: Arc<dyn OverlapCounter + 'a>,
}

impl OverlapComparer<'_> {
    /// The overlap and the sizes of a pair, if it is within the limit.
    fn counts_within(
        &self,
        limit: &OverlapLimit,
        left_id: u32,
        id: u32,
    ) -> Option<(u32, [u32; 2])> {
        let overlap = self.counter.overlap(left_id, id);
        let sizes =
            [self.counter.sizes(Side::Left).of(left_id), self.counter.sizes(Side::Right).of(id)];
        self.formula.allows(limit, overlap, sizes, id).then_some((overlap, sizes))
    }
}

impl Comparer for OverlapComparer<'_> {
    type Limit = OverlapLimit;

    fn packer(&self) -> &dyn Packer {
        &*self.counter
    }

    fn partner_sizes(&self, limit: &OverlapLimit, size: u32) -> [u32; 2] {
        limit.partner_sizes(size)
    }

    #[inline(always)]
    fn most_differing_bits(&self, limit: &OverlapLimit, head: Quad, sizes: [u32; 2]) -> i32 {
        let [_, size, _, lacking] = head;
        limit.most_differing_bits(size, size - lacking, sizes)
    }

    fn value_within(&self, limit: &OverlapLimit, left_id: u32, right_id: u32) -> Option<f64> {
        let (overlap, sizes) = self.counts_within(limit, left_id, right_id)?;
        Some(self.formula.value(overlap, sizes))
    }

    fn is_similarity(&self, _: &OverlapLimit) -> bool {
        true
    }

    fn accepts_all(&self, _: &OverlapLimit) -> bool {
        false
    }

    fn limit_before(
        &self,
        limit: &OverlapLimit,
        [left_id, id]: [u32; 2],
        _: f64,
    ) -> Option<OverlapLimit> {
        let (formula, (overlap, sizes)) = (self.formula, self.counts_within(limit, left_id, id)?);
        let (most_ordered, tie_size) = match formula.is_squared {
            // Equal fractions of other terms may round to another root, and rows are ranked by those.
            true => (MOST_ORDERED_SIZE_IF_SQUARED, sizes[1]),
            false => (MOST_ORDERED_SIZE, 0),
        };
        if self.counter.sizes(Side::Right).largest().max(sizes[0]) > most_ordered {
            return Some(*limit);
        }
        Some(OverlapLimit {
            tie: id,
            tie_size,
            ..formula.limit_at(formula.fraction_of(overlap, sizes))
        })
    }

    fn most_steps(&self, _: &OverlapLimit, size: u32) -> u32 {
        16 + self.counter.most_steps(size)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        self.counter
            .complete(kernel)
            .with_definitions(self.formula.wgsl)
            .with("MOST_STEPS", MOST_STEPS)
    }

    fn uniform(&self, limit: OverlapLimit, source: LimitSource) -> Vec<u32> {
        let [has_own_limits, first_right_limit] = source.words();
        let uniform = OverlapUniform { limit, has_own_limits, first_right_limit, padding: [0; 2] };
        bytemuck::cast_slice(&[uniform]).to_vec()
    }

    fn retain_matches(
        &self,
        limit: &OverlapLimit,
        sides: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) {
        self.counter.retain_matches(self.formula, limit, sides, query, candidates);
    }
}
