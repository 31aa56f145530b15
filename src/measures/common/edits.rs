//! What the measures that count edits share: all that follows from the count and the two lengths.

use std::sync::Arc;

use super::comparer::{Comparer, JoinInputs, LimitSource};
use super::edit_limit::{EditLimit, Scale};
use crate::base::error::Result;
use crate::data::packer::{Packer, SequencePacker};
use crate::data::records::{Candidate, MOST_STEPS, Quad, Records};
use crate::exec::Side;
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;

shader_struct! {
    pub struct EditUniform as "EditUniform" {
        limit: EditLimit,
        has_own_limits: u32,
        first_right_limit: u32,
        columns: u32,
        padding: u32,
    }
}

/// A measure that counts edits. One edit changes an item's length, or its set bits, by at most one.
pub struct EditMeasure {
    pub counter: for<'a> fn(&JoinInputs<'a>) -> Result<Arc<dyn EditCounter + 'a>>,
    /// This defines what `measures/edit_limit.wgsl` asks of a measure.
    pub wgsl: &'static str,
    pub scale: Scale,
    /// The signature bound: the most bits that an edit changes if it keeps the length. One that
    /// changes the length changes at most one bit.
    pub bits_per_edit: u32,
    /// The segment bound, which holds if an edit damages at most one segment.
    pub segments: Option<SegmentBound>,
    /// Whether the count obeys the triangle inequality.
    pub is_metric: bool,
}

#[derive(Clone, Copy)]
pub struct SegmentBound {
    /// By how many places an edit can move the segments after it: 0 or 1.
    pub shift_per_edit: u32,
    /// The characters between two segments that no key reads, so that no edit can damage both.
    pub gap: u32,
}

impl EditMeasure {
    /// Whether it is a measure on text, whose edits shift characters and damage a segment each.
    pub fn shifts(&self) -> bool {
        self.segments.is_some_and(|bound| bound.shift_per_edit > 0)
    }

    pub fn comparer<'a>(&'static self, inputs: &JoinInputs<'a>) -> Result<EditComparer<'a>> {
        Ok(EditComparer { measure: self, counter: (self.counter)(inputs)? })
    }
}

/// Counts the edits between the items of two inputs. A call takes many pairs, so that the loops
/// over candidates are each measure's own.
pub trait EditCounter: Send + Sync {
    fn packer(&self) -> &dyn SequencePacker;

    /// Whether the distance is the number of bits in which two signatures differ.
    fn has_exact_signatures(&self) -> bool {
        false
    }

    /// The definition: the distance, if it is at most `most`.
    fn within(&self, left_id: u32, right_id: u32, most: u32) -> Option<u32>;

    /// Gives `found` each of `right_ids` whose distance is at most `most_to` it, with that distance.
    fn each_within(
        &self,
        left_id: u32,
        right_ids: &[u32],
        most_to: &dyn Fn(u32) -> u32,
        found: &mut dyn FnMut(u32, u32),
    );

    /// The loop iterations that a GPU takes to compare items of about `len`.
    fn steps(&self, len: u32, most: u32) -> u32;

    /// Writes the distance from the record `query` to each of `places`. `most_at` gives a bound for
    /// each length of a candidate, and a greater distance may come out as that bound plus one.
    fn distances(
        &self,
        sides: [&Records; 2],
        query: u32,
        places: &[u32],
        most_at: &dyn Fn(u32) -> u32,
        out: &mut [f32],
    );
}

#[derive(Clone)]
pub struct EditComparer<'a> {
    pub measure: &'static EditMeasure,
    pub counter: Arc<dyn EditCounter + 'a>,
}

impl EditComparer<'_> {
    /// The most edits between two items of `len`.
    pub fn most_at(&self, limit: &EditLimit, len: u32) -> u32 {
        limit.most(self.measure.scale.of([len; 2]))
    }

    /// What a relative limit divides by. It costs a cache miss, which a plain distance can do without.
    fn scale_of(&self, limit: &EditLimit, left_id: u32, right_id: u32) -> u32 {
        if !limit.is_relative() {
            return 1;
        }
        let packer = self.packer();
        let lens = [packer.sizes(Side::Left).of(left_id), packer.sizes(Side::Right).of(right_id)];
        self.measure.scale.of(lens).max(1)
    }
}

impl Comparer for EditComparer<'_> {
    type Limit = EditLimit;

    fn packer(&self) -> &dyn Packer {
        self.counter.packer()
    }

    fn partner_sizes(&self, limit: &EditLimit, len: u32) -> [u32; 2] {
        limit.partner_lengths(self.measure.scale, len)
    }

    #[inline(always)]
    fn most_differing_bits(&self, limit: &EditLimit, head: Quad, lens: [u32; 2]) -> i32 {
        let (len, [shortest, longest]) = (head[1], lens);
        let most = limit.most(self.measure.scale.of([len, longest]));
        let gap = len.max(shortest) - len.min(longest);
        if gap > most { -1 } else { (self.measure.bits_per_edit * (most - gap) + gap) as i32 }
    }

    fn value_within(&self, limit: &EditLimit, left_id: u32, right_id: u32) -> Option<f64> {
        let scale = self.scale_of(limit, left_id, right_id);
        limit.value(self.counter.within(left_id, right_id, limit.most(scale))?, scale, right_id)
    }

    fn each_value(
        &self,
        limit: &EditLimit,
        left_id: u32,
        ids: &[u32],
        mut found: impl FnMut(u32, f64),
    ) {
        let scale = |id| self.scale_of(limit, left_id, id);
        self.counter.each_within(left_id, ids, &|id| limit.most(scale(id)), &mut |id, edits| {
            limit.value(edits, scale(id), id).inspect(|&value| found(id, value));
        });
    }

    fn is_similarity(&self, limit: &EditLimit) -> bool {
        limit.is_relative()
    }

    fn accepts_all(&self, limit: &EditLimit) -> bool {
        limit.accepts_all()
    }

    fn limit_before(
        &self,
        limit: &EditLimit,
        [left_id, id]: [u32; 2],
        value: f64,
    ) -> Option<EditLimit> {
        let scale = self.scale_of(limit, left_id, id);
        let at = match limit.is_relative() {
            true => EditLimit::relative(((1.0 - value) * f64::from(scale)).round() as u32, scale),
            false => EditLimit::absolute(value as u32),
        };
        limit.allows(at.edits, scale, id).then_some(EditLimit { tie: id, ..at })
    }

    fn most_steps(&self, limit: &EditLimit, len: u32) -> u32 {
        let longest = self.packer().sizes(Side::Right).largest();
        // Against a short query, even a long candidate is one row of blocks.
        let partner = self.partner_sizes(limit, len)[1].min(longest).min(2 * len + 32).max(len);
        16 + self.counter.steps(partner, self.most_at(limit, partner)).min(u32::MAX / 2)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        (self.packer().complete(kernel).with_definitions(self.measure.wgsl))
            .with("BITS_PER_EDIT", self.measure.bits_per_edit)
            .with("MOST_STEPS", MOST_STEPS)
    }

    fn uniform(&self, limit: EditLimit, source: LimitSource) -> Vec<u32> {
        let ([has_own_limits, first_right_limit], columns) =
            (source.words(), self.packer().shape().columns as u32);
        let uniform = EditUniform { limit, has_own_limits, first_right_limit, columns, padding: 0 };
        bytemuck::cast_slice(&[uniform]).to_vec()
    }

    fn retain_matches(
        &self,
        limit: &EditLimit,
        sides @ [left, right]: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) {
        const AT_ONCE: usize = 64;
        let (limit, scale, len, mut kept) = (*limit, self.measure.scale, left.head(query)[1], 0);
        let most_at = |other| limit.most(scale.of([len, other]));
        let (mut places, mut distances) = ([0; AT_ONCE], [0.0; AT_ONCE]);
        for first in (0..candidates.len()).step_by(AT_ONCE) {
            let count = AT_ONCE.min(candidates.len() - first);
            let (places, distances) = (&mut places[..count], &mut distances[..count]);
            places.iter_mut().zip(&candidates[first..]).for_each(|(place, it)| *place = it.place);
            self.counter.distances(sides, query, places, &most_at, distances);
            for (at, (&place, &distance)) in (first..).zip(places.iter().zip(&*distances)) {
                let [id, other, ..] = right.head(place);
                candidates[kept] = candidates[at];
                kept += usize::from(limit.allows(distance as u32, scale.of([len, other]), id));
            }
        }
        candidates.truncate(kept);
    }
}
