//! The size of each item: its characters, bits or tokens. Blocks are in the order of these sizes,
//! so the candidates of a query lie in one range.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::base::grouping::group_by;

/// Sizes below this are counted in an array, and sorted by counting.
const SMALL: usize = 512;
const SHARE: usize = 1 << 14;

/// Each size that occurs, in order, with the number of items that have it.
pub type Histogram = [(u32, u32)];

pub struct Sizes {
    /// This is empty if all items have one size.
    by_id: Vec<u32>,
    pub histogram: Vec<(u32, u32)>,
}

impl Sizes {
    pub fn new(by_id: Vec<u32>) -> Self {
        let add = |mut all: BTreeMap<u32, u32>, (size, count)| {
            *all.entry(size).or_default() += count;
            all
        };
        let count = |sizes: &[u32]| {
            let (mut small, mut large) = ([0; SMALL], BTreeMap::new());
            for &size in sizes {
                *small.get_mut(size as usize).unwrap_or_else(|| large.entry(size).or_default()) +=
                    1;
            }
            (0..).zip(small).filter(|&(_, count)| count > 0).fold(large, add)
        };
        let shares = by_id.par_chunks(SHARE).map(count);
        let counts = shares.reduce(BTreeMap::new, |all, more| more.into_iter().fold(all, add));
        Self { by_id, histogram: counts.into_iter().collect() }
    }

    pub fn all_equal(size: u32, len: u32) -> Self {
        Self { by_id: Vec::new(), histogram: Vec::from_iter((len > 0).then_some((size, len))) }
    }

    /// The number of items.
    pub fn len(&self) -> u32 {
        self.histogram.iter().map(|&(_, count)| count).sum()
    }

    #[inline]
    pub fn of(&self, id: u32) -> u32 {
        self.by_id.get(id as usize).copied().unwrap_or_else(|| self.largest())
    }

    pub fn largest(&self) -> u32 {
        self.histogram.last().map_or(0, |&(size, _)| size)
    }

    pub fn median(&self) -> u32 {
        let (half, mut seen) = (self.len() / 2, 0);
        let is_past_half = |&&(_, count): &&(u32, u32)| {
            seen += count;
            seen > half
        };
        self.histogram.iter().find(is_past_half).map_or(0, |&(size, _)| size)
    }

    /// Sorts `ids` by size. Items of one size keep their order.
    pub fn order(&self, ids: Vec<u32>) -> Result<Vec<u32>> {
        if self.by_id.is_empty() {
            return Ok(ids);
        }
        let last = (self.largest() as usize).min(SMALL - 1);
        let (mut ids, counts) =
            group_by(&ids, last + 1, |id| last.min(self.by_id[id as usize] as usize))?;
        if self.largest() as usize > last {
            // A stable sort would allocate its scratch infallibly.
            let large = ids.len() - counts[last];
            let key = |at| u64::from(self.of(ids[large + at])) << 32 | at as u64;
            let mut keys = column::generate(counts[last], key)?;
            keys.par_sort_unstable();
            let sorted = column::generate(keys.len(), |at| ids[large + keys[at] as u32 as usize])?;
            ids[large..].copy_from_slice(&sorted);
        }
        Ok(ids)
    }

    /// The sum of `cost` over the `count` largest of the items whose size is at most `up_to`.
    pub fn sum_of_largest(&self, mut count: u32, up_to: u32, cost: impl Fn(u32) -> u64) -> u64 {
        let of_size = |&(size, present): &(u32, u32)| {
            let taken = present.min(count);
            count -= taken;
            u64::from(taken) * cost(size)
        };
        within(&self.histogram, [0, up_to]).iter().rev().map(of_size).sum()
    }
}

/// The part of `histogram` from the smallest size to the largest.
pub fn within(histogram: &Histogram, [smallest, largest]: [u32; 2]) -> &Histogram {
    let from = &histogram[histogram.partition_point(|&(size, _)| size < smallest)..];
    &from[..from.partition_point(|&(size, _)| size <= largest)]
}

/// The number of pairs in which the right item's size lies in the range that `near` gives for the left's.
pub fn near_pairs(left: &Histogram, right: &Histogram, near: impl Fn(u32) -> [u32; 2]) -> f64 {
    let mut before = vec![0.0];
    right.iter().for_each(|&(_, count)| before.push(before[before.len() - 1] + f64::from(count)));
    let pairs_of = |&(size, count): &(u32, u32)| {
        let [smallest, largest] = near(size);
        let first = right.partition_point(|&(other, _)| other < smallest);
        let end = right.partition_point(|&(other, _)| other <= largest).max(first);
        f64::from(count) * (before[end] - before[first])
    };
    left.iter().map(pairs_of).sum()
}
