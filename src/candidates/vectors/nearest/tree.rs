//! The CPU's tree of boxes. It computes the definition itself, on a leaf's points at once.
//!
//! The definition on the gaps to a box takes the same steps on differences that are no larger, and
//! each step is monotone. So pruning needs no margin, and a box's least id prunes masses of ties.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::list::NearestList;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::candidates::vectors::kd_order::{LEAF, kd_order};
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::Rows;

/// Marks an empty node.
const NOBODY: u32 = u32::MAX;

/// Node i has the children 2i and 2i + 1.
pub struct Tree {
    pub ids: Vec<u32>,
    dimensions: usize,
    leaves: usize,
    /// For each leaf, a row for each axis.
    rows: Vec<[f64; LEAF]>,
    /// For each pair of siblings and each axis: their least values, and their greatest.
    boxes: Vec<[[f64; 2]; 2]>,
    least_ids: Vec<u32>,
    level: Level,
}

/// One query's walk.
pub struct Walk<'w, R> {
    pub point: &'w [f64],
    pub left_out: u32,
    /// Under cosine, gives a point's rank, of which its distance here is only a bound.
    pub rank_of: Option<R>,
    pub best: &'w mut NearestList,
}

impl Tree {
    pub fn new(rows: &Rows, table: &Table, control: &Control) -> Result<Self> {
        let (ids, dimensions) = (kd_order(rows, table, control)?, table.dimensions);
        let (used, last) = (ids.len().div_ceil(LEAF), ids.len() - 1);
        let row = |at: usize| {
            std::array::from_fn(|point| {
                table.get(ids[last.min(at / dimensions * LEAF + point)], at % dimensions)
            })
        };
        let rows: Vec<[f64; LEAF]> = column::generate(used * dimensions, row)?;
        control.check()?;
        let leaves = used.next_power_of_two().max(2);
        let mut boxes = column::generate(leaves * dimensions, |_| [[f64::MAX; 2], [f64::MIN; 2]])?;
        let mut least_ids = column::filled(NOBODY, 2 * leaves)?;

        let of_leaves = boxes[leaves / 2 * dimensions..].par_chunks_mut(dimensions);
        of_leaves.zip(rows.par_chunks(2 * dimensions)).with_min_len(64).for_each(
            |(boxes, rows)| {
                for (at, row) in rows.iter().enumerate() {
                    let [low, high] = &mut boxes[at % dimensions];
                    low[at / dimensions] = row.iter().copied().fold(f64::MAX, f64::min);
                    high[at / dimensions] = row.iter().copied().fold(f64::MIN, f64::max);
                }
            },
        );
        for (least, ids) in least_ids[leaves..].iter_mut().zip(ids.chunks(LEAF)) {
            *least = ids.iter().copied().fold(NOBODY, u32::min);
        }
        for node in (2..leaves).rev() {
            least_ids[node] = least_ids[2 * node].min(least_ids[2 * node + 1]);
            for axis in 0..dimensions {
                let [low, high] = boxes[node * dimensions + axis];
                let own = &mut boxes[node / 2 * dimensions + axis];
                (own[0][node % 2], own[1][node % 2]) = (low[0].min(low[1]), high[0].max(high[1]));
            }
        }
        Ok(Self { ids, dimensions, leaves, rows, boxes, least_ids, level: Level::new() })
    }

    /// Returns the number of leaves that it scanned.
    pub fn search(&self, norm: Norm, walk: &mut Walk<impl Fn(u32) -> f64>) -> usize {
        dispatch!(self.level, _ => match norm {
            Norm::Euclidean => self.search_under(Norm::Euclidean, walk),
            Norm::Manhattan => self.search_under(Norm::Manhattan, walk),
            Norm::Chebyshev => self.search_under(Norm::Chebyshev, walk),
        })
    }

    #[inline(always)]
    fn search_under(&self, norm: Norm, walk: &mut Walk<impl Fn(u32) -> f64>) -> usize {
        // Each entry is a node, and a bound on its points' distances.
        let (mut stack, mut depth, mut scanned) = ([(1, 0.0); 32], 1, 0);
        while depth > 0 {
            depth -= 1;
            let (node, least) = stack[depth];
            let is_wanted = match walk.rank_of {
                Some(_) => least <= walk.best.reach && walk.best.could_want(self.least_ids[node]),
                None => walk.best.wants(least, self.least_ids[node]),
            };
            if node > 1 && (!is_wanted || self.least_ids[node] == NOBODY) {
                continue;
            }
            if node >= self.leaves {
                self.scan(norm, node - self.leaves, walk);
                scanned += 1;
                continue;
            }
            let mut sums = [0.0; 2];
            for ([low, high], own) in
                self.boxes[node * self.dimensions..][..self.dimensions].iter().zip(walk.point)
            {
                for side in 0..2 {
                    let (below, above) = (low[side] - own, own - high[side]);
                    let gap = if below > above { below } else { above };
                    sums[side] = norm.add_wide(sums[side], if gap > 0.0 { gap } else { 0.0 });
                }
            }
            let nearer = usize::from(
                sums[1] < sums[0]
                    || (sums[1] == sums[0]
                        && self.least_ids[2 * node + 1] < self.least_ids[2 * node]),
            );
            for side in [1 - nearer, nearer] {
                stack[depth] = (2 * node + side, norm.length_at(sums[side]));
                depth += 1;
            }
        }
        scanned
    }

    #[inline(always)]
    fn scan(&self, norm: Norm, leaf: usize, walk: &mut Walk<impl Fn(u32) -> f64>) {
        let mut sums = [0.0; LEAF];
        for (row, own) in
            self.rows[leaf * self.dimensions..][..self.dimensions].iter().zip(walk.point)
        {
            sums.iter_mut()
                .zip(row)
                .for_each(|(sum, value)| *sum = norm.add_wide(*sum, own - value));
        }
        // Several sums can have one root, so the limit is a little generous.
        let limit = norm.add_wide(0.0, walk.best.reach) * (1.0 + 8.0 * f64::EPSILON);
        let mut near =
            (0..).zip(sums).fold(0u32, |bits, (at, sum)| bits | u32::from(sum <= limit) << at);
        while near != 0 {
            let at = near.trailing_zeros() as usize;
            near &= near - 1;
            if let Some(&id) = self.ids.get(leaf * LEAF + at).filter(|&&id| id != walk.left_out) {
                let rank = walk
                    .rank_of
                    .as_ref()
                    .map_or_else(|| norm.length_at(sums[at]), |rank_of| rank_of(id));
                walk.best.offer(rank, id);
            }
        }
    }
}
