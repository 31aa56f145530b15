//! The cosine of sparse vectors: its definition, and the margin of its counterpart in f32.
//! `docs/exactness.md` proves that margin.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4, u32x4};

use super::comparer::{Comparer, JoinInputs, LimitSource};
use super::threshold::Threshold;
use crate::base::error::{Error, Result};
use crate::data::packer::Packer;
use crate::data::records::{Candidate, MOST_STEPS, Quad, Records, retain_prefetched};
use crate::data::sparse::SparseVectors;
use crate::data::sparse::packing::{SparsePacker, entry_quads};
use crate::data::sparse::rows::Entry;
use crate::exec::Side;
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;

shader_struct! {
    /// `measures/sparse_cosine.wgsl` explains the fields.
    pub struct CosineLimit as "CosineLimit" {
        about: f32,
        tie: u32,
        least: [u32; 2],
    }
}

shader_struct! {
    pub struct CosineUniform as "CosineUniform" {
        limit: CosineLimit,
        has_own_limits: u32,
        padding: [u32; 3],
    }
}

impl CosineLimit {
    pub fn of(threshold: Threshold) -> Result<Self> {
        match (threshold, threshold.value()) {
            (Threshold::AnySimilarity, _) => Ok(Self::at(0.0, 0)),
            (_, least) if least > 0.0 && least <= 1.0 => Ok(Self::at(least, u32::MAX)),
            (_, least) => Err(Error::invalid_option(format!(
                "rows that share no column have a cosine of 0, so the threshold lies above 0 and up to 1; {least} does not"
            ))),
        }
    }

    fn at(least: f64, tie: u32) -> Self {
        Self { about: least as f32, tie, least: bytemuck::cast(least) }
    }

    pub fn least(self) -> f64 {
        bytemuck::cast(self.least)
    }

    /// Whether a pair with the item `id` on the right matches.
    fn allows(self, cosine: f64, id: u32) -> bool {
        cosine > self.least() || (cosine == self.least() && id < self.tie)
    }
}

/// Bounds how far the product of two records lies from the defined cosine, and a limit's `about` from
/// its own value, if the smaller record has so many entries.
#[inline(always)]
fn margin(size: u32) -> f32 {
    (size + 16) as f32 * 2.0 * f32::EPSILON
}

/// The sum of the definition: in f64, in column order, unfused.
#[inline]
fn product(a: &[Entry], b: &[Entry]) -> f64 {
    let (mut at, mut sum) = ([0, 0], 0.0);
    while let (Some(&own), Some(&other)) = (a.get(at[0]), b.get(at[1])) {
        // Adding 0 changes no sum, and spares a branch that is hard to predict.
        let is_shared = u64::from(own.column == other.column).wrapping_neg();
        sum += f64::from_bits((own.weight * other.weight).to_bits() & is_shared);
        at[0] += usize::from(own.column <= other.column);
        at[1] += usize::from(other.column <= own.column);
    }
    sum
}

/// The same of two records in f32, a quad of each at a time.
#[inline(always)]
fn product_of_quads<S: Simd>(simd: S, a: &[[Quad; 2]], b: &[[Quad; 2]]) -> f32 {
    let (mut at, mut sums) = ([0, 0], f32x4::splat(simd, 0.0));
    while let (Some(own), Some(other)) = (a.get(at[0]), b.get(at[1])) {
        let (columns, none) = (u32x4::from_slice(simd, &other[0]), u32x4::splat(simd, 0));
        let mut facing = none;
        for (&column, &weight) in own[0].iter().zip(&own[1]) {
            facing |= columns.simd_eq(column).select(u32x4::splat(simd, weight), none);
        }
        sums +=
            facing.bitcast::<f32x4<S>>() * f32x4::from_slice(simd, bytemuck::cast_slice(&other[1]));
        at[0] += usize::from(own[0][3] <= other[0][3]);
        at[1] += usize::from(other[0][3] <= own[0][3]);
    }
    sums.as_slice().iter().sum()
}

#[derive(Clone)]
pub struct SparseComparer(Arc<SparsePacker>);

impl SparseComparer {
    pub fn new(inputs: &JoinInputs) -> Result<Self> {
        Ok(Self(Arc::new(SparsePacker { sides: inputs.sides::<SparseVectors>()? })))
    }
}

impl Comparer for SparseComparer {
    type Limit = CosineLimit;

    fn packer(&self) -> &dyn Packer {
        &*self.0
    }

    fn partner_sizes(&self, _: &CosineLimit, size: u32) -> [u32; 2] {
        [1, if size > 0 { u32::MAX } else { 0 }]
    }

    /// These records have no signatures.
    fn most_differing_bits(&self, _: &CosineLimit, _: Quad, _: [u32; 2]) -> i32 {
        0
    }

    fn value_within(&self, limit: &CosineLimit, left_id: u32, right_id: u32) -> Option<f64> {
        let [left, right] = [Side::Left, Side::Right].map(|side| self.0.rows(side));
        let product =
            Some(product(left.get(left_id), right.get(right_id))).filter(|&it| it > 0.0)?;
        let cosine = (product / (left.square(left_id) * right.square(right_id)).sqrt()).min(1.0);
        limit.allows(cosine, right_id).then_some(cosine)
    }

    fn is_similarity(&self, _: &CosineLimit) -> bool {
        true
    }

    fn accepts_all(&self, _: &CosineLimit) -> bool {
        false
    }

    fn limit_before(
        &self,
        limit: &CosineLimit,
        [_, id]: [u32; 2],
        value: f64,
    ) -> Option<CosineLimit> {
        limit.allows(value, id).then(|| CosineLimit::at(value, id))
    }

    fn most_steps(&self, _: &CosineLimit, size: u32) -> u32 {
        16 + size / 4 + self.0.sizes(Side::Right).median() / 2
    }

    fn complete(&self, kernel: Variant) -> Variant {
        let wgsl = include_str!("../../../shaders/measures/sparse_cosine.wgsl");
        self.0.complete(kernel).with_definitions(wgsl).with("MOST_STEPS", MOST_STEPS)
    }

    fn uniform(&self, limit: CosineLimit, source: LimitSource) -> Vec<u32> {
        let uniform = CosineUniform { limit, has_own_limits: source.words()[0], padding: [0; 3] };
        bytemuck::cast_slice(&[uniform]).to_vec()
    }

    fn retain_matches(
        &self,
        limit: &CosineLimit,
        [left, right]: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) {
        let ([id, size, ..], own) = (left.head(query), entry_quads(left, query));
        dispatch!(Level::new(), simd => retain_prefetched(right, candidates, #[inline(always)] |it| {
            let [other_id, other_size, ..] = right.head(it.place);
            let excess = product_of_quads(simd, own, entry_quads(right, it.place)) - limit.about;
            match size.min(other_size) {
                shared @ ..=MOST_STEPS if excess.abs() > margin(shared) => excess > 0.0,
                _ => self.value_within(limit, id, other_id).is_some(),
            }
        }));
    }
}
