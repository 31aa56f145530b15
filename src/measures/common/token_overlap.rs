//! Counts the tokens that two sets share, for every measure on sets.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::comparer::JoinInputs;
use super::overlap_limit::{Formula, OverlapLimit};
use super::overlaps::OverlapCounter;
use crate::base::error::Result;
use crate::data::records::{Candidate, Records, retain_prefetched};
use crate::data::sets::Sets;
use crate::data::sets::intersect::{overlap, overlap_of_quads};
use crate::data::sets::packing::{SetPacker, least_unshared, shareable_quads};
use crate::data::sets::ranking::RankedSets;
use crate::data::sets::ranks::Ranks;

/// The ranks of the right side's tokens, and its sets in those terms.
struct RankedRight {
    ranks: Ranks,
    sets: Arc<RankedSets>,
}

pub fn token_counter<'a>(inputs: &JoinInputs<'a>) -> Result<Arc<dyn OverlapCounter + 'a>> {
    let [left, right] = inputs.sides::<Sets>()?;
    if inputs.left.is_none() && !inputs.is_indexed {
        let ranks = Ranks::of(&right)?;
        inputs.control.check()?;
        let sets = Arc::new(ranks.apply_for_self_join(&right)?);
        return Ok(Arc::new(SetPacker { sides: [sets.clone(), sets] }));
    }
    let right = inputs.of_right.get(|| {
        let ranks = Ranks::of(&right)?;
        Ok(RankedRight { sets: Arc::new(ranks.apply(&right)?), ranks })
    })?;
    inputs.control.check()?;
    let left = match inputs.left {
        Some(_) => Arc::new(right.ranks.apply(&left)?),
        None => right.sets.clone(),
    };
    Ok(Arc::new(SetPacker { sides: [left, right.sets.clone()] }))
}

impl OverlapCounter for SetPacker {
    fn overlap(&self, left_id: u32, right_id: u32) -> u32 {
        overlap(self.sides[0].get(left_id), self.sides[1].get(right_id))
    }

    fn ranked_tokens(&self) -> Option<&Arc<RankedSets>> {
        Some(&self.sides[1])
    }

    fn usual_steps(&self, size: u32) -> f64 {
        f64::from(size) / 2.0
    }

    fn most_steps(&self, size: u32) -> u32 {
        size + self.sides[1].mean_shareable() / 4
    }

    fn retain_matches(
        &self,
        formula: &Formula,
        limit: &OverlapLimit,
        [left, right]: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) {
        let (head, (own, own_len)) = (left.head(query), shareable_quads(left, left.head(query)));
        dispatch!(Level::new(), simd => retain_prefetched(right, candidates, #[inline(always)] |candidate| {
            let other = right.head(candidate.place);
            let sizes = [head[1], other[1]];
            let needed = limit.least_overlap(sizes);
            let (theirs, their_len) = shareable_quads(right, other);
            if least_unshared([left, right], [head, other]) + 2 * needed > own_len + their_len {
                return false;
            }
            let overlap = overlap_of_quads(simd, [own, theirs], [own_len, their_len], needed);
            // Nearly every pair that has this overlap is a match, so only matches call the formula.
            overlap >= needed && formula.allows(limit, overlap, sizes, other[0])
        }));
    }
}
