//! What the spaces whose order is by length share.

use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::grouping::group_by;

/// Items from this length on are sorted by comparison.
const LONG: u32 = 511;

/// Each length that occurs, in order, and how often.
pub type Histogram = [(u32, u32)];

/// `lens` are by id. Items of one length keep their order.
pub fn by_length(ids: &[u32], lens: &[u32], histogram: &Histogram) -> Result<Vec<u32>> {
    let last = histogram.last().map_or(0, |&(len, _)| len.min(LONG));
    let (mut ids, sizes) =
        group_by(ids, last as usize + 1, |id| lens[id as usize].min(last) as usize)?;
    let short = ids.len() - sizes[last as usize];
    ids[short..].par_sort_by_key(|&id| lens[id as usize]);
    Ok(ids)
}

/// The sum of `size` over the `count` longest items of a length up to `most`.
pub fn of_longest(
    histogram: &Histogram,
    (mut count, most): (u32, u32),
    size: impl Fn(u32) -> u64,
) -> u64 {
    let of_length = |&(len, present): &(u32, u32)| {
        let taken = present.min(count);
        count -= taken;
        u64::from(taken) * size(len)
    };
    histogram[..histogram.partition_point(|&(len, _)| len <= most)]
        .iter()
        .rev()
        .map(of_length)
        .sum()
}

/// The bounds of a block whose `ids` are in the order of their lengths.
pub fn bounds(ids: &[u32], len_of: impl Fn(u32) -> u32) -> Vec<[f64; 2]> {
    let ends = ids.first().zip(ids.last());
    Vec::from_iter(ends.map(|(&first, &last)| [first, last].map(|id| len_of(id).into())))
}

/// `near` gives the least and greatest length of a match, and neither falls as the length grows.
pub fn too_far_apart(
    left: &[[f64; 2]],
    right: &[[f64; 2]],
    near: impl Fn(u32) -> [u32; 2],
) -> bool {
    left.iter().zip(right).any(|(left, right)| {
        let near = |end: usize| f64::from(near(left[end] as u32)[end]);
        right[1] < near(0) || right[0] > near(1)
    })
}

/// The pairs whose lengths are `near` each other.
pub fn near_pairs(left: &Histogram, right: &Histogram, near: impl Fn(u32) -> [u32; 2]) -> f64 {
    let mut before = vec![0.0];
    right.iter().for_each(|&(_, count)| before.push(before[before.len() - 1] + f64::from(count)));
    let pairs_of = |&(len, count): &(u32, u32)| {
        let [shortest, longest] = near(len);
        let first = right.partition_point(|&(other, _)| other < shortest);
        let end = right.partition_point(|&(other, _)| other <= longest).max(first);
        f64::from(count) * (before[end] - before[first])
    };
    left.iter().map(pairs_of).sum()
}
