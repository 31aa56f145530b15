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
use crate::driver::{Block, Rows};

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
    let mut entries = column::generate(rows.len(), |at| (0.0, rows.start + at as u32))?;
    Ok(halve(table, &mut entries, count).into())
}

/// The same for some rows. Their blocks always have bounds, because an image lies along a wall.
pub fn divide_listed(table: &Table, ids: &[u32], block_len: u32) -> Result<Arc<[Block]>> {
    let mut entries = column::generate(ids.len(), |at| (0.0, ids[at]))?;
    Ok(halve(table, &mut entries, ids.len().div_ceil(block_len as usize)).into())
}

/// Cuts `(key, id)` entries across their widest axis until there are `count` blocks of equal size.
fn halve(table: &Table, entries: &mut [(f32, u32)], count: usize) -> Vec<Block> {
    if count == 1 {
        let mut ids: Vec<u32> = entries.iter().map(|&(_, id)| id).collect();
        ids.par_sort_unstable(); // Later passes then read the input in order.
        let bounds = bounds(table, &ids);
        return vec![Block::new(Rows::List(ids), bounds)];
    }
    let (axis, median) = widest_axis(table, entries);
    entries
        .par_iter_mut()
        .with_min_len(4096)
        .for_each(|(key, id)| *key = (table.get(*id, axis) - median) as f32);
    let low_count = count / 2;
    let cut = (entries.len() as u64 * low_count as u64 / count as u64) as usize;
    entries.select_nth_unstable_by(cut, |a, b| a.0.total_cmp(&b.0));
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
        let mut bounds = empty();
        for &id in ids {
            (0..).zip(&mut bounds).for_each(|(axis, range)| widen(range, [table.get(id, axis); 2]));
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
