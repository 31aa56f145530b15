//! What joins return. Ids are row numbers of the inputs.

use std::ops::Range;

use super::stats::Stats;

/// The number of matching pairs.
#[derive(Clone, Debug)]
pub struct Count {
    pub(crate) total: u64,
    pub(crate) stats: Stats,
}

impl Count {
    /// The number of pairs. A self-join counts each once.
    pub fn get(&self) -> u64 {
        self.total
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

/// The number of matching pairs at each of several thresholds.
#[derive(Clone, Debug)]
pub struct Totals {
    pub(crate) totals: Vec<u64>,
    pub(crate) stats: Stats,
}

impl Totals {
    /// One total for each threshold, in the order in which they were given.
    pub fn as_slice(&self) -> &[u64] {
        &self.totals
    }

    /// Gives up the totals without a copy.
    pub fn into_vec(self) -> Vec<u64> {
        self.totals
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

/// The number of matches of each left item.
#[derive(Clone, Debug)]
pub struct Counts {
    pub(crate) counts: Vec<u32>,
    pub(crate) stats: Stats,
}

impl Counts {
    /// One count for each left id. In a self-join an item does not count itself.
    pub fn as_slice(&self) -> &[u32] {
        &self.counts
    }

    /// Gives up the counts without a copy.
    pub fn into_vec(self) -> Vec<u32> {
        self.counts
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

/// Matching pairs, as columns. A self-join holds each pair once, with left < right.
#[derive(Clone, Debug)]
pub struct Pairs {
    pub(crate) left: Vec<u32>,
    pub(crate) right: Vec<u32>,
    pub(crate) distances: Option<Vec<f64>>,
    pub(crate) stats: Stats,
}

impl Pairs {
    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.left.len()
    }

    /// Whether nothing matched.
    pub fn is_empty(&self) -> bool {
        self.left.is_empty()
    }

    /// The left id of each pair.
    pub fn left(&self) -> &[u32] {
        &self.left
    }

    /// The right id of each pair.
    pub fn right(&self) -> &[u32] {
        &self.right
    }

    /// The distance of each pair, if the join [asked for them](crate::Join::distances).
    pub fn distances(&self) -> Option<&[f64]> {
        self.distances.as_deref()
    }

    /// Each pair as `(left, right)`.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, u32)> + '_ {
        self.left.iter().copied().zip(self.right.iter().copied())
    }

    /// Gives up the columns without a copy.
    pub fn into_parts(self) -> PairParts {
        PairParts { left: self.left, right: self.right, distances: self.distances }
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

/// The columns of [`Pairs`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PairParts {
    /// As [`Pairs::left`].
    pub left: Vec<u32>,
    /// As [`Pairs::right`].
    pub right: Vec<u32>,
    /// As [`Pairs::distances`].
    pub distances: Option<Vec<f64>>,
}

/// The matches of each left item, as compressed sparse rows.
///
/// A self-join's rows are symmetric, and leave out the item itself.
#[derive(Clone, Debug)]
pub struct Neighbors {
    pub(crate) first_row: u32,
    pub(crate) offsets: Vec<u64>,
    pub(crate) ids: Vec<u32>,
    pub(crate) distances: Option<Vec<f64>>,
    pub(crate) stats: Stats,
}

impl Neighbors {
    /// The left ids whose rows are here: all of them, unless this is a streamed batch.
    pub fn rows(&self) -> Range<u32> {
        self.first_row..self.first_row + (self.offsets.len() - 1) as u32
    }

    /// Where each row starts in [`ids`](Self::ids), and then where the last one ends.
    pub fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    /// The right ids of all rows, end to end.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The distance of each entry, if the join [asked for them](crate::Join::distances).
    pub fn distances(&self) -> Option<&[f64]> {
        self.distances.as_deref()
    }

    /// The right ids that match `left`.
    ///
    /// # Panics
    /// If `left` is outside [`rows`](Self::rows).
    pub fn row(&self, left: u32) -> &[u32] {
        &self.ids[self.span(left)]
    }

    /// The distances that go with [`row`](Self::row), if the join asked for them.
    ///
    /// # Panics
    /// If `left` is outside [`rows`](Self::rows).
    pub fn row_distances(&self, left: u32) -> Option<&[f64]> {
        let span = self.span(left);
        self.distances().map(|distances| &distances[span])
    }

    /// Each row as `(left, right ids)`, empty ones too.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &[u32])> + '_ {
        self.rows().map(|left| (left, self.row(left)))
    }

    /// Gives up the columns without a copy.
    pub fn into_parts(self) -> NeighborParts {
        let Self { first_row, offsets, ids, distances, .. } = self;
        NeighborParts { first_row, offsets, ids, distances }
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    fn span(&self, left: u32) -> Range<usize> {
        assert!(self.rows().contains(&left), "row {left} is outside {:?}", self.rows());
        let row = (left - self.first_row) as usize;
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }
}

/// The columns of [`Neighbors`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NeighborParts {
    /// The start of [`Neighbors::rows`].
    pub first_row: u32,
    /// As [`Neighbors::offsets`].
    pub offsets: Vec<u64>,
    /// As [`Neighbors::ids`].
    pub ids: Vec<u32>,
    /// As [`Neighbors::distances`].
    pub distances: Option<Vec<f64>>,
}
