//! A measure on items that have sizes, with its threshold, as the algorithms on packed records see it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::metric::{MetricSpace, Slack};
use super::packed::{PackedPair, Rankable, Signed, Space};
use super::ranking::Ranked;
use crate::base::column::{self, prefetch};
use crate::base::error::Result;
use crate::base::runtime::with_one_hand_off;
use crate::data::records::{Candidate, Quad, Records, Shape};
use crate::data::sizes::{Histogram, Sizes};
use crate::exec::Side;
use crate::gpu::compose::Variant;
use crate::measures::common::comparer::{Comparer, LimitSource};
use crate::measures::common::edit_limit::{EditLimit, FARTHEST};
use crate::measures::common::edits::EditComparer;
use crate::measures::common::jaro::JaroComparer;
use crate::measures::common::jaro_limit::JaroLimit;
use crate::measures::common::overlap_limit::OverlapLimit;
use crate::measures::common::overlaps::OverlapComparer;
use crate::measures::common::sparse::{CosineLimit, SparseComparer};

pub type EditSpace<'s> = SizedSpace<EditComparer<'s>, EditLimit>;
pub type OverlapSpace<'s> = SizedSpace<OverlapComparer<'s>, OverlapLimit>;
pub type JaroSpace<'s> = SizedSpace<JaroComparer<'s>, JaroLimit>;
pub type SparseSpace = SizedSpace<SparseComparer, CosineLimit>;

/// `L` is always the comparer's limit. As a parameter of its own, it leaves the space covariant in
/// the lifetime of its items.
#[derive(Clone)]
pub struct SizedSpace<C: Comparer, L = <C as Comparer>::Limit> {
    pub comparer: C,
    pub limit: L,
    shape: Shape,
    /// Sizes in bytes are for the items up to this size.
    sized_up_to: u32,
    is_self_join: bool,
    own_limits: Option<Arc<OwnLimits<L>>>,
    tests_both_ends: bool,
}

/// In a search for the nearest, each query has a limit that is no looser than the join's.
struct OwnLimits<L> {
    first_id: u32,
    limits: Vec<L>,
}

impl<C: Comparer> SizedSpace<C> {
    pub fn new(comparer: C, limit: C::Limit, is_self_join: bool) -> Self {
        let shape = comparer.packer().shape();
        Self {
            comparer,
            limit,
            shape,
            is_self_join,
            sized_up_to: u32::MAX,
            own_limits: None,
            tests_both_ends: false,
        }
    }

    pub fn under(&self, limit: C::Limit) -> Self {
        Self { limit, ..self.clone() }
    }

    pub fn with_signature_columns(&self, signature_columns: usize) -> Self {
        Self { shape: Shape { signature_columns, ..self.shape }, ..self.clone() }
    }

    pub fn sizes(&self, side: Side) -> &Sizes {
        self.comparer.packer().sizes(side)
    }

    /// The most that `cost` can add up to over the sizes of any `len` items of a side.
    pub fn most_of(&self, side: Side, len: u32, cost: impl Fn(u32) -> u64) -> u64 {
        self.sizes(side).sum_of_largest(len, self.sized_up_to, cost)
    }

    pub fn has_own_limits(&self) -> bool {
        self.own_limits.is_some()
    }

    #[inline(always)]
    pub fn limit_of(&self, left_id: u32) -> &C::Limit {
        let own = self.own_limits.as_deref();
        own.map_or(&self.limit, |own| &own.limits[(left_id - own.first_id) as usize])
    }

    /// The limit that takes in what comes before an entry of a row, if the join's takes in the entry.
    fn limit_before(&self, left_id: u32, (rank, id): Ranked) -> Option<C::Limit> {
        self.comparer.limit_before(&self.limit, [left_id, id], rank * self.sign())
    }
}

impl<C: Comparer> Space for SizedSpace<C> {
    fn len(&self, side: Side) -> u32 {
        self.sizes(side).len()
    }

    fn is_self_join(&self) -> bool {
        self.is_self_join
    }

    fn tests_both_ends(&self) -> bool {
        self.tests_both_ends
    }

    fn missing(&self, side: Side) -> &[u32] {
        self.comparer.packer().missing(side)
    }

    /// Only a match has its value asked for, so it lacks one only once the join is cancelled.
    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.comparer.value_within(&self.limit, left_id, right_id).unwrap_or_default()
    }

    fn accepts(&self, left_id: u32, right_id: u32) -> bool {
        let accepts = |own, other| self.comparer.value_within(self.limit_of(own), own, other);
        accepts(left_id, right_id).is_some()
            || (self.tests_both_ends && accepts(right_id, left_id).is_some())
    }

    fn order(&self, side: Side, ids: Vec<u32>) -> Result<Vec<u32>> {
        self.sizes(side).order(ids)
    }

    fn bounds(&self, side: Side, ids: &[u32]) -> Vec<[f64; 2]> {
        let ends = ids.first().zip(ids.last()).map(|(&first, &last)| [first, last]);
        Vec::from_iter(ends.map(|ends| ends.map(|id| self.sizes(side).of(id).into())))
    }

    fn too_far_apart(&self, left: &[[f64; 2]], right: &[[f64; 2]]) -> bool {
        left.iter().zip(right).any(|(left, right)| {
            let near = |end: usize| f64::from(self.lengths_near(left[end] as u32)[end]);
            right[1] < near(0) || right[0] > near(1)
        })
    }

    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records> {
        with_one_hand_off(ids.len(), || self.comparer.packer().pack(side, ids, self.shape))
    }

    fn record_bytes(&self, len: u32) -> u64 {
        let packer = self.comparer.packer();
        let tails = |side| {
            let by_sizes = self.most_of(side, len, |size| packer.tail_quads(size) as u64);
            16 * by_sizes.min(packer.most_tail_quads(side))
        };
        self.shape.bytes(len.into()) + tails(Side::Left).max(tails(Side::Right))
    }

    fn up_to(&self, side: Side, id: u32) -> Self {
        Self { sized_up_to: self.sizes(side).of(id), ..self.clone() }
    }

    fn steps(&self, [_, size, ..]: Quad) -> u32 {
        self.comparer.most_steps(&self.limit, size)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        self.comparer.complete(kernel)
    }

    fn uniform(&self, left: &Records, right: &Records) -> Vec<u32> {
        let source = match self.has_own_limits() {
            false => LimitSource::Join,
            true if !self.tests_both_ends => LimitSource::Query,
            true if std::ptr::eq(left, right) => LimitSource::BothEnds { first_right: 0 },
            true => LimitSource::BothEnds { first_right: left.len as u32 },
        };
        self.comparer.uniform(self.limit, source)
    }

    fn of_queries(&self, left: &Records, right: &Records) -> Result<Vec<Quad>> {
        let own = if self.has_own_limits() { left.heads() } else { &[] };
        let has_theirs = self.tests_both_ends && !std::ptr::eq(left, right);
        let heads = own.par_iter().chain(if has_theirs { right.heads() } else { &[] });
        let mut quads = column::zeroed(heads.len() * size_of::<C::Limit>() / size_of::<Quad>())?;
        let limits = bytemuck::cast_slice_mut::<Quad, C::Limit>(&mut quads).par_iter_mut();
        limits
            .zip(heads)
            .with_min_len(1 << 14)
            .for_each(|(to, head)| *to = *self.limit_of(head[0]));
        Ok(quads)
    }

    fn retain_matches(
        &self,
        packed_pair: &PackedPair,
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) -> u64 {
        let sides @ [left, right] = packed_pair.sides();
        let id = left.head(query)[0];
        match self.tests_both_ends {
            true => candidates.retain(|it| self.accepts(id, right.head(it.place)[0])),
            false => self.comparer.retain_matches(self.limit_of(id), sides, query, candidates),
        }
        0
    }
}

impl<C: Comparer> Signed for SizedSpace<C> {
    fn histogram(&self, side: Side) -> &Histogram {
        &self.sizes(side).histogram
    }

    fn lengths_near(&self, size: u32) -> [u32; 2] {
        self.comparer.partner_sizes(&self.limit, size)
    }

    fn partner_lengths(&self, [id, size, ..]: Quad) -> [u32; 2] {
        self.comparer.partner_sizes(self.limit_of(id), size)
    }

    #[inline(always)]
    fn most_differing_bits(&self, head: Quad, sizes: [u32; 2]) -> i32 {
        self.comparer.most_differing_bits(self.limit_of(head[0]), head, sizes)
    }
}

impl<C: Comparer> Rankable for SizedSpace<C> {
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>) {
        let sign = self.sign();
        self.comparer
            .each_value(&self.limit, left_id, ids, |id, value| ranked.push((sign * value, id)));
    }

    fn prefetch(&self, left_id: u32, ids: &[u32]) {
        let packer = self.comparer.packer();
        let prefetch_ends = |content: &[u8]| {
            prefetch(content.as_ptr());
            prefetch(content.as_ptr_range().end.wrapping_sub(1));
        };
        prefetch_ends(packer.content(Side::Left, left_id));
        ids.iter().for_each(|&id| prefetch_ends(packer.content(Side::Right, id)));
    }

    fn sign(&self) -> f64 {
        if self.comparer.is_similarity(&self.limit) { -1.0 } else { 1.0 }
    }

    fn accepts_all(&self) -> bool {
        self.comparer.accepts_all(&self.limit)
            && [Side::Left, Side::Right].iter().all(|&side| self.missing(side).is_empty())
    }

    fn covers(&self, left_id: u32, entry: Ranked) -> bool {
        self.limit_before(left_id, entry).is_some()
    }

    fn bounded_by(
        &self,
        rows: Range<u32>,
        bound: impl Fn(u32) -> Option<Ranked> + Sync,
    ) -> Result<Self> {
        let first_id = rows.start;
        let limits = column::generate(rows.len(), |row| {
            let id = first_id + row as u32;
            bound(id).and_then(|entry| self.limit_before(id, entry)).unwrap_or(self.limit)
        })?;
        Ok(Self { own_limits: Some(Arc::new(OwnLimits { first_id, limits })), ..self.clone() })
    }

    fn for_both_ends(self) -> Self {
        Self { tests_both_ends: true, ..self }
    }

    fn content(&self, id: u32) -> &[u8] {
        self.comparer.packer().content(Side::Right, id)
    }
}

impl MetricSpace for EditSpace<'_> {
    fn free_steps(&self, [_, len, ..]: Quad) -> u32 {
        self.comparer.counter.steps(len, len)
    }

    fn slack(&self) -> Slack {
        Slack::NONE
    }

    fn reach(&self, packed_pair: &PackedPair, query: u32) -> f32 {
        self.limit_of(packed_pair.left.records.head(query)[0]).edits as f32
    }

    fn distances(
        &self,
        sides: [&Records; 2],
        query: u32,
        places: &[u32],
        most: f32,
        out: &mut [f32],
    ) {
        self.comparer.counter.distances(
            sides,
            query,
            places,
            &|_| (most as u32).min(FARTHEST),
            out,
        );
    }
}
