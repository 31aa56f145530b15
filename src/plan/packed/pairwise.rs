//! The inputs of a join on packed records, compared a pair at a time.

use std::ops::Range;

use crate::base::error::Result;
use crate::candidates::packed::{Rankable, Signed, Space};
use crate::candidates::ranking::{Ranked, Ranking};
use crate::candidates::sized_space::SizedSpace;
use crate::candidates::{Pairwise, Query, Screen};
use crate::data::items::AnyItems;
use crate::data::records::Records;
use crate::exec::Side;
use crate::measures::common::comparer::Comparer;
use crate::measures::common::rule::Rule;

pub struct PackedPairs<'p, S> {
    pub space: S,
    /// A part's sets have no vocabulary, so here any left ones have the numbers of the right side's tokens.
    pub left: Option<AnyItems<'p>>,
    pub right: AnyItems<'p>,
    pub rule: &'p Rule,
    /// Makes a join of any left side and a right one.
    pub query_of: fn(Option<AnyItems<'static>>, AnyItems<'static>, Rule) -> Box<dyn Query>,
}

impl<C: Comparer> PackedPairs<'_, SizedSpace<C>> {
    /// Without a threshold, or without signatures, a screen would pass every pair.
    fn can_screen(&self) -> bool {
        let threshold = self.rule.threshold.value();
        let is_tight = threshold.is_finite() && (threshold > 0.0 || self.space.sign() > 0.0);
        is_tight && self.space.comparer.packer().shape().signature_columns > 0
    }
}

impl<C: Comparer> Pairwise for PackedPairs<'_, SizedSpace<C>> {
    fn lens(&self) -> [u32; 2] {
        [Side::Left, Side::Right].map(|side| self.space.len(side))
    }

    fn k(&self) -> Option<usize> {
        self.rule.k
    }

    fn missing(&self, side: Side) -> &[u32] {
        self.space.missing(side)
    }

    fn ranking(&self) -> Box<dyn Ranking + '_> {
        Box::new(OfSpace(&self.space))
    }

    fn pair_nanoseconds(&self) -> f64 {
        let usual_size = self.space.sizes(Side::Right).median();
        let steps = f64::from(self.space.comparer.most_steps(&self.space.limit, usual_size));
        // A screen passes about one pair in 16.
        if self.can_screen() { 2.0 + steps / 16.0 } else { steps }
    }

    fn screen(&self, [left, right]: [&[u32]; 2]) -> Result<Option<Box<dyn Screen + '_>>> {
        if !self.can_screen() {
            return Ok(None);
        }
        let space = &self.space;
        let (left, right) = (space.pack(Side::Left, left)?, space.pack(Side::Right, right)?);
        Ok(Some(Box::new(SignatureScreen { space, left, right })))
    }

    fn part(&self, [left, right]: [&[u32]; 2]) -> Result<Box<dyn Query>> {
        let left = self.left.as_ref().map(|items| items.only(left)).transpose()?;
        Ok((self.query_of)(left, self.right.only(right)?, self.rule.clone()))
    }
}

struct OfSpace<'s, S>(&'s S);

impl<S: Rankable> Ranking for OfSpace<'_, S> {
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>) {
        self.0.rank(left_id, ids, ranked);
    }

    fn rank_of(&self, left_id: u32, right_id: u32) -> f64 {
        self.0.sign() * self.0.value(left_id, right_id)
    }

    fn prefetch(&self, _: u32, _: &[u32]) {}

    fn sign(&self) -> f64 {
        self.0.sign()
    }
}

struct SignatureScreen<'s, C: Comparer> {
    space: &'s SizedSpace<C>,
    left: Records,
    right: Records,
}

impl<C: Comparer> Screen for SignatureScreen<'_, C> {
    fn add_survivors(&self, query: u32, places: Range<u32>, ids: &mut Vec<u32>) {
        let (Self { space, left, right }, head) = (self, self.left.head(query));
        let [shortest, longest] = space.partner_lengths(head);
        let longest = longest.min(space.sizes(Side::Right).largest());
        if shortest > longest {
            return;
        }
        let loosest = space.most_differing_bits(head, [shortest, longest]);
        fearless_simd::dispatch!(fearless_simd::Level::new(), _ => {
            for first in places.clone().step_by(32) {
                let stretch = first as usize..places.end.min(first + 32) as usize;
                let mut differing = [0; 32];
                for column in 0..right.shape.signature_columns {
                    let own = left.signatures(column)[query as usize];
                    for (bits, theirs) in differing.iter_mut().zip(&right.signatures(column)[stretch.clone()]) {
                        *bits += (own ^ theirs).count_ones() as i32;
                    }
                }
                for (&bits, &[id, size, ..]) in differing.iter().zip(&right.heads()[stretch]) {
                    let is_near = (bits <= loosest) & (shortest <= size) & (size <= longest);
                    if is_near && bits <= space.most_differing_bits(head, [size; 2]) {
                        ids.push(id);
                    }
                }
            }
        });
    }
}
