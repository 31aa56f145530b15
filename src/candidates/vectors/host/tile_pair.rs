//! What a filter on the host compares at a time.

use std::ops::Range;

use super::tiles::HostTiles;
use crate::gpu::GROUP_SIZE;

pub const TILE: usize = GROUP_SIZE as usize;

/// Queries of one tile, against a range of candidates.
pub struct TilePair<'t> {
    pub left: &'t HostTiles,
    pub right: &'t HostTiles,
    pub queries: Range<usize>,
    pub candidates: Range<usize>,
    pub later_only: bool,
    pub reaches: &'t [f32; TILE],
}

impl TilePair<'_> {
    /// Adds those of the candidates from `first` on that have `passed` for the queries from
    /// `first_query` on, and that belong to this pair.
    #[inline(always)]
    pub fn keep(
        &self,
        first_query: usize,
        first: usize,
        passed: &[u64],
        survivors: &mut [Vec<(usize, u64)>],
    ) {
        let Range { start, end } = self.candidates;
        for (query, bits) in
            (first_query..self.queries.end).zip(passed).filter(|(_, bits)| **bits != 0)
        {
            let start = start.max(if self.later_only { query + 1 } else { 0 });
            let below = |bound: usize| (1u64 << bound.saturating_sub(first).min(32)) - 1;
            survivors[query % TILE].push((first, bits & below(end) & !below(start)));
        }
    }
}
