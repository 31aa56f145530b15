//! What a measure gives the algorithms that prune by the triangle inequality.

use crate::candidates::packed::{PackedPair, Space};
use crate::data::records::{Quad, Records};
use crate::exec::Span;

/// What makes the triangle inequality hold for computed distances.
#[derive(Clone, Copy)]
pub struct Slack {
    pub factor: f32,
    pub term: f32,
}

impl Slack {
    pub const NONE: Self = Self { factor: 1.0, term: 0.0 };

    /// A kernel's `packed.counts`.
    pub fn after(self, [first, second]: [u32; 2]) -> Quad {
        [first, second, self.factor.to_bits(), self.term.to_bits()]
    }

    /// Two items whose computed distances to a third are `near` and more than this lie farther
    /// apart than `reach`.
    #[inline(always)]
    pub fn beyond(self, near: f32, reach: f32) -> f32 {
        (near + reach) * self.factor + self.term
    }
}

/// Its shader also defines `distance_between` and `reach_of`, as `candidates/metric/one_query.wgsl` says.
pub trait MetricSpace: Space {
    /// About the steps of its distance to an item like it, with no threshold.
    fn free_steps(&self, head: Quad) -> u32 {
        self.steps(head)
    }

    fn slack(&self) -> Slack;

    /// A computed distance that no match of the query exceeds.
    fn reach(&self, packed_pair: &PackedPair, query: u32) -> f32;

    /// From `query` on the left to each of `places` on the right. In place of one above `most`, it
    /// may give any value above `most` and not above the distance.
    fn distances(
        &self,
        sides: [&Records; 2],
        query: u32,
        places: &[u32],
        most: f32,
        out: &mut [f32],
    );
}

/// Every item is a candidate of every query, until the search rules it out.
pub fn spans(packed_pair: &PackedPair) -> Vec<Span> {
    let span = |query| {
        let first = packed_pair.first_candidate(query);
        let len = packed_pair.right.len - first;
        Span { tile: query, first, len, candidates: len.into() }
    };
    (0..packed_pair.left.len).map(span).collect()
}
