//! Divides an input that does not fit the device into compact blocks, so that most pairs of blocks
//! lie too far apart to be joined.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::grouping::group_each;
use crate::base::sampling::sampled_ids;
use crate::base::{column, headroom};
use crate::data::vectors::input::Points;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::{Block, Rows};

/// With so many sampled points a block, its size errs by 2%, and one that is planned this full fits.
const SAMPLE_A_BLOCK: usize = 2048;
const FILL: f64 = 0.92;
const MOST_SAMPLED_BLOCKS: usize = 4096;
/// Rows with so many values descend the cuts together.
const DESCENDING_VALUES: usize = 768;
const NOWHERE: [f64; 2] = [f64::MAX, f64::MIN];

/// What lies below this value along the axis, or at it with a lower id, goes to the lower blocks.
#[derive(Clone, Copy, Default)]
struct Bisection {
    axis: usize,
    at: (f64, u32),
}

pub fn divide(points: &Points, rows: &Rows, block_len: u32) -> Result<Arc<[Block]>> {
    let (rows, count) = match (rows, rows.len().div_ceil(block_len as usize)) {
        (Rows::Range(range), count) => (range.clone(), count),
        (Rows::List(_), ..2) => return Ok(Arc::new([Block::new(rows.try_clone()?, Vec::new())])),
        (Rows::List(ids), count) => {
            let mut entries = column::generate(ids.len(), |at| (0.0, ids[at]))?;
            headroom::check_for::<u32>(entries.len())?;
            return Ok(halve(points.table(), &mut entries, count).into());
        }
    };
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
        return divide_by_sample(table, rows, roomy_count, block_len);
    }
    let mut entries = column::generate(rows.len(), |at| (0.0, rows.start + at as u32))?;
    headroom::check_for::<u32>(entries.len())?;
    Ok(halve(table, &mut entries, count).into())
}

/// Cuts a sample, and then sorts all rows by those cuts in one pass on all cores.
fn divide_by_sample(
    table: &Table,
    rows: Range<u32>,
    count: usize,
    block_len: u32,
) -> Result<Arc<[Block]>> {
    headroom::check_for::<u32>(SAMPLE_A_BLOCK * count)?;
    let sample = sampled_ids(rows.len() as u32, SAMPLE_A_BLOCK * count);
    let mut entries = column::collect(sample.into_iter().map(|at| (0.0, rows.start + at)))?;
    let mut cuts = vec![Bisection::default(); count - 1];
    find_cuts(table, &mut entries, &mut cuts);
    let (tree, mut numbers) = (CutTree::new(&cuts), column::zeroed::<u16>(rows.len())?);
    let share = rows.len().div_ceil(4 * rayon::current_num_threads());
    let sort_share = |(number, numbers): (usize, &mut [u16])| {
        tree.sort(table, rows.start + (number * share) as u32, numbers)
    };
    let boxes = numbers.par_chunks_mut(share).enumerate().map(sort_share).reduce(Vec::new, united);
    let (mut ids, sizes) =
        group_each(rows.len(), count, |at| (numbers[at].into(), rows.start + at as u32))?;
    // Each block copies its ids, and one that came out too long is cut again with keys.
    headroom::check_for::<u32>(ids.len() + 2 * block_len as usize)?;
    let blocks_of =
        |(ids, bounds): (&mut [u32], &[[f64; 2]])| match ids.len().div_ceil(block_len as usize) {
            0 => Vec::new(),
            1 => vec![Block::new(Rows::List(ids.to_vec()), bounds.to_vec())],
            parts => halve(table, &mut ids.iter().map(|&id| (0.0, id)).collect::<Vec<_>>(), parts),
        };
    let blocks =
        column::cut(&mut ids, sizes).into_par_iter().zip(boxes.par_chunks(table.dimensions));
    Ok(blocks.flat_map_iter(blocks_of).collect::<Vec<_>>().into())
}

/// The cuts as a complete binary tree, whose root is node 1. Every row descends equally far.
struct CutTree {
    nodes: Vec<Bisection>,
    block_of_leaf: Vec<u16>,
    blocks: usize,
}

impl CutTree {
    fn new(cuts: &[Bisection]) -> Self {
        let (blocks, leaves) = (cuts.len() + 1, (cuts.len() + 1).next_power_of_two());
        let all_below = Bisection { axis: 0, at: (f64::INFINITY, 0) };
        let (mut nodes, mut spans) = (vec![all_below; leaves], vec![(0, blocks); 2 * leaves]);
        for node in 1..leaves {
            let (first, len) = spans[node];
            spans[2 * node..][..2].fill((first, 1));
            if len > 1 {
                nodes[node] = cuts[first + len / 2 - 1];
                spans[2 * node] = (first, len / 2);
                spans[2 * node + 1] = (first + len / 2, len - len / 2);
            }
        }
        let block_of_leaf = spans[leaves..].iter().map(|&(first, _)| first as u16).collect();
        Self { nodes, block_of_leaf, blocks }
    }

    /// Writes the block of each row from `first_id` on, and returns the blocks' bounds end to end.
    fn sort(&self, table: &Table, first_id: u32, numbers: &mut [u16]) -> Vec<[f64; 2]> {
        let (dimensions, leaves) = (table.dimensions, self.nodes.len());
        let (mut boxes, at_once) =
            (vec![NOWHERE; self.blocks * dimensions], DESCENDING_VALUES.div_ceil(dimensions));
        let mut points = vec![0.0; at_once * dimensions];
        for (first_id, nodes) in
            (first_id..=u32::MAX).step_by(at_once).zip(numbers.chunks_mut(at_once))
        {
            table.read_from(first_id, &mut points[..nodes.len() * dimensions]);
            nodes.fill(1);
            // Level by level, so that no step waits for the one before.
            for _ in 0..leaves.ilog2() {
                for (at, node) in nodes.iter_mut().enumerate() {
                    let (cut, id) = (&self.nodes[*node as usize], first_id + at as u32);
                    let value = points[at * dimensions + cut.axis];
                    let is_high = if value == cut.at.0 { id >= cut.at.1 } else { value > cut.at.0 };
                    *node = 2 * *node + u16::from(is_high);
                }
            }
            for (node, point) in nodes.iter_mut().zip(points.chunks_exact(dimensions)) {
                *node = self.block_of_leaf[*node as usize - leaves];
                let bounds = &mut boxes[*node as usize * dimensions..][..dimensions];
                bounds.iter_mut().zip(point).for_each(|(range, &value)| widen(range, [value; 2]));
            }
        }
        boxes
    }
}

/// `cuts` are in the order of the blocks that they lie between.
fn find_cuts(table: &Table, entries: &mut [(f32, u32)], cuts: &mut [Bisection]) {
    let count = cuts.len() + 1;
    let Some((low_cuts, [cut, high_cuts @ ..])) =
        (count / 2).checked_sub(1).map(|at| cuts.split_at_mut(at))
    else {
        return;
    };
    let (axis, middle) = cut_at(table, entries, count);
    *cut = Bisection { axis, at: (table.get(entries[middle].1, axis), entries[middle].1) };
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
    let of_share = |ids: &[u32]| {
        let (mut bounds, mut point) =
            (vec![NOWHERE; table.dimensions], vec![0.0; table.dimensions]);
        for (at, &id) in ids.iter().enumerate() {
            table.prefetch(ids.get(at + 16).copied().unwrap_or(id));
            table.read(id, &mut point);
            bounds.iter_mut().zip(&point).for_each(|(range, &value)| widen(range, [value; 2]));
        }
        bounds
    };
    ids.par_chunks(4096).map(of_share).reduce(Vec::new, united)
}

/// No value is NaN, so plain comparisons do, and they are single instructions.
#[inline(always)]
fn widen([low, high]: &mut [f64; 2], [least, most]: [f64; 2]) {
    (*low, *high) =
        (if least < *low { least } else { *low }, if most > *high { most } else { *high });
}

fn united(mut all: Vec<[f64; 2]>, more: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    all.resize(all.len().max(more.len()), NOWHERE);
    all.iter_mut().zip(more).for_each(|(range, more)| widen(range, more));
    all
}

/// No pair of the blocks is nearer, by the definition: it takes the same steps on differences that
/// are no larger, and every step of it is monotone, rounding included.
pub fn least_distance(norm: Norm, a: &Block, b: &Block) -> f64 {
    norm.of(a.bounds.iter().zip(&b.bounds).map(|(a, b)| (a[0] - b[1]).max(b[0] - a[1]).max(0.0)))
}
