//! The number of tokens that two sets share.

use super::common::definition::Definition;
use super::common::overlap_limit::{Formula, Growth};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::sets::Sets;

pub static DEFINITION: Definition = Definition::set_similarity(Overlap::NAME, FORMULA);

const FORMULA: Formula = Formula {
    fraction: |overlap, _| [overlap, 1],
    is_squared: false,
    is_ratio: false,
    growth: Growth::Constant,
    slope: |least| least,
    wgsl: include_str!("../../shaders/measures/overlap.wgsl"),
};

/// The number of tokens that two [`Sets`] share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overlap;

impl Measure for Overlap {
    type Items<'a> = Sets<'a>;
    type Family = Sealed;
    const NAME: &'static str = "overlap";
}

impl Overlap {
    /// Pairs that share at least so many `tokens`: 1 or more. The join's
    /// [`distances`](crate::Join::distances) are those counts, and [`nearest`](Predicate::nearest)
    /// keeps the greatest.
    pub fn at_least(self, tokens: u32) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(tokens.into()))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity. Only sets that share a token
    /// with the query count, so a row may stay short.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
