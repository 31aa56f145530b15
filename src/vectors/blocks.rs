//! Divides an input that does not fit the device into compact blocks, so that most pairs of blocks
//! lie too far apart to be joined.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::input::Points;
use super::metric::Norm;
use super::table::Table;
use crate::base::column;
use crate::base::error::Result;
use crate::base::grouping::group_each;
use crate::base::sampling::sampled_ids;
use crate::driver::{Block, Rows};

/// With so many sampled points a block, its size errs by 2%, and one that is planned this full fits.
const SAMPLE_A_BLOCK: usize = 2048;
const FILL: f64 = 0.92;
const MOST_SAMPLED_BLOCKS: usize = 4096;

/// What lies below this value along the axis, or at it with a lower id, goes to the lower blocks.
#[derive(Clone, Copy, Default)]
struct Cut {
    axis: usize,
    at: (f64, u32),
}

pub fn divide(points: &Points, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>> {
    let count = rows.len().div_ceil(block_len as usize);
    let (Points::Host(table), 2..) = (points, count) else {
        // The host cannot see where points on the device lie, so it takes them as they come.
        let block = |start: u32| {
            Block::new(
                Rows::Range(start..rows.end.min(start.saturating_add(block_len))),
                Vec::new(),
            )
        };
        return Ok(rows.clone().step_by(block_len as usize).map(block).collect());
    };
    let roomy_count = (rows.len() as f64 / f64::from(block_len) / FILL).ceil() as usize;
    if roomy_count <= MOST_SAMPLED_BLOCKS && rows.len() >= 8 * SAMPLE_A_BLOCK * roomy_count {
        return divide_by_sample(table, rows, (roomy_count, block_len));
    }
    let mut entries = column::generate(rows.len(), |at| (0.0, rows.start + at as u32))?;
    Ok(halve(table, &mut entries, count).into())
}

/// Cuts a sample, and then sorts all rows by those cuts in one pass on all cores.
fn divide_by_sample(
    table: &Table,
    rows: Range<u32>,
    (count, block_len): (usize, u32),
) -> Result<Arc<[Block]>> {
    let sample = sampled_ids(rows.len() as u32, SAMPLE_A_BLOCK * count);
    let mut entries: Vec<_> = sample.into_iter().map(|at| (0.0, rows.start + at)).collect();
    let mut cuts = vec![Cut::default(); count - 1];
    find_cuts(table, &mut entries, &mut cuts);
    let block_of = |at: usize| {
        let (id, mut first, mut len) = (rows.start + at as u32, 0, count);
        while len > 1 {
            let Cut { axis, at } = cuts[first + len / 2 - 1];
            let value = table.get(id, axis);
            let is_high = usize::from((value > at.0) | ((value == at.0) & (id >= at.1)));
            (first, len) = (first + is_high * (len / 2), (len + is_high) / 2);
        }
        first as u16
    };
    let numbers = column::generate(rows.len(), block_of)?;
    let (mut ids, sizes) =
        group_each(rows.len(), count, |at| (numbers[at].into(), rows.start + at as u32))?;
    let blocks_of = |ids: &mut [u32]| match ids.len().div_ceil(block_len as usize) {
        0 => Vec::new(),
        1 => vec![Block::new(Rows::List(ids.to_vec()), bounds(table, ids))],
        parts => halve(table, &mut ids.iter().map(|&id| (0.0, id)).collect::<Vec<_>>(), parts),
    };
    Ok(column::cut(&mut ids, sizes)
        .into_par_iter()
        .flat_map_iter(blocks_of)
        .collect::<Vec<_>>()
        .into())
}

/// `cuts` are in the order of the blocks that they lie between.
fn find_cuts(table: &Table, entries: &mut [(f32, u32)], cuts: &mut [Cut]) {
    let count = cuts.len() + 1;
    let Some((low_cuts, [cut, high_cuts @ ..])) =
        (count / 2).checked_sub(1).map(|at| cuts.split_at_mut(at))
    else {
        return;
    };
    let (axis, middle) = cut_at(table, entries, count);
    *cut = Cut { axis, at: (table.get(entries[middle].1, axis), entries[middle].1) };
    let (low, high) = entries.split_at_mut(middle);
    rayon::join(|| find_cuts(table, low, low_cuts), || find_cuts(table, high, high_cuts));
}

/// Parts `(key, id)` entries across their widest axis, for the lower half of `count` blocks and the rest.
fn cut_at(table: &Table, entries: &mut [(f32, u32)], count: usize) -> (usize, usize) {
    let (axis, median) = widest_axis(table, entries);
    entries
        .par_iter_mut()
        .with_min_len(4096)
        .for_each(|(key, id)| *key = (table.get(*id, axis) - median) as f32);
    let middle = (entries.len() as u64 * (count / 2) as u64 / count as u64) as usize;
    entries.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    (axis, middle)
}

/// As [`divide`], for some rows. Their blocks always have bounds, because an image lies along a wall.
pub fn divide_listed(table: &Table, ids: &[u32], block_len: u32) -> Result<Arc<[Block]>> {
    let mut entries = column::generate(ids.len(), |at| (0.0, ids[at]))?;
    Ok(halve(table, &mut entries, ids.len().div_ceil(block_len as usize)).into())
}

/// Cuts `entries` until there are `count` blocks of equal size.
fn halve(table: &Table, entries: &mut [(f32, u32)], count: usize) -> Vec<Block> {
    if count == 1 {
        let mut ids: Vec<u32> = entries.iter().map(|&(_, id)| id).collect();
        ids.par_sort_unstable(); // Later passes then read the input in order.
        let bounds = bounds(table, &ids);
        return vec![Block::new(Rows::List(ids), bounds)];
    }
    let (low_count, (_, cut)) = (count / 2, cut_at(table, entries, count));
    let (low, high) = entries.split_at_mut(cut);
    let (mut blocks, more) =
        rayon::join(|| halve(table, low, low_count), || halve(table, high, count - low_count));
    blocks.extend(more);
    blocks
}

/// The axis with the greatest interquartile range in a sample, and its median.
fn widest_axis(table: &Table, entries: &[(f32, u32)]) -> (usize, f64) {
    let quartiles = |axis| {
        let sample = entries.iter().step_by(entries.len().div_ceil(128));
        let mut values: Vec<f64> = sample.map(|&(_, id)| table.get(id, axis)).collect();
        values.sort_unstable_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| values[values.len() * quarter / 4]);
        (high - low, axis, median)
    };
    let widest = (0..table.dimensions).map(quartiles).max_by(|a, b| a.0.total_cmp(&b.0));
    widest.map_or((0, 0.0), |(_, axis, median)| (axis, median))
}

fn bounds(table: &Table, ids: &[u32]) -> Vec<[f64; 2]> {
    let empty = || vec![[f64::MAX, f64::MIN]; table.dimensions];
    let widen = |[low, high]: &mut [f64; 2], [least, most]: [f64; 2]| {
        (*low, *high) = (low.min(least), high.max(most));
    };
    let of_share = |ids: &[u32]| {
        let (mut bounds, mut point) = (empty(), vec![0.0; table.dimensions]);
        for (at, &id) in ids.iter().enumerate() {
            table.prefetch(ids.get(at + 16).copied().unwrap_or(id));
            table.read(id, &mut point);
            bounds.iter_mut().zip(&point).for_each(|(range, &value)| widen(range, [value; 2]));
        }
        bounds
    };
    ids.par_chunks(4096).map(of_share).reduce(empty, |mut all, more| {
        all.iter_mut().zip(more).for_each(|(range, more)| widen(range, more));
        all
    })
}

/// No pair of the blocks is nearer, by the definition: it takes the same steps on differences that
/// are no larger, and every step of it is monotone, rounding included.
pub fn least_distance(norm: Norm, a: &Block, b: &Block) -> f64 {
    norm.of(a.bounds.iter().zip(&b.bounds).map(|(a, b)| (a[0] - b[1]).max(b[0] - a[1]).max(0.0)))
}
