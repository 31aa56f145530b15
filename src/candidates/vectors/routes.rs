//! Which queries of a block need which other blocks. With those, a partition of space overlaps its
//! neighbours by just the radius, and no point is uploaded for a block that it cannot match in.

use rayon::prelude::*;

use crate::base::sampling::sampled_ids;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::{Block, Routes};

/// The queries that show whether a list is worth making.
const SAMPLED: usize = 128;
/// A block that this share of the queries needs gets them whole, from a copy that may be resident.
const MOST_SHARE: f64 = 0.5;
/// The lists of a block hold at most so many times its queries.
const MOST_COPIES: f64 = 4.0;
const SHARE: usize = 1 << 12;
/// A block's rows lie all over the input, and are asked for this many early.
const AHEAD: usize = 32;

pub struct Router<'r> {
    pub table: &'r Table<'r>,
    pub norm: Norm,
    pub left: &'r Block,
    pub right: &'r [&'r Block],
}

/// A plane with some blocks beyond it: an axis, a place along it, and 1 if they are above, else −1.
type Wall = (usize, f64, f64);

impl Router<'_> {
    /// Each query goes to the block whose box is nearest.
    pub fn homes(&self) -> Routes {
        self.gather(|point, lists, id| lists[self.home(point)].push(id))
            .into_iter()
            .map(Some)
            .collect()
    }

    /// Each query goes to the blocks within `reach_of` its id; if it `has_been_home`, not to the nearest.
    pub fn within(&self, reach_of: impl Fn(u32) -> f64 + Sync, has_been_home: bool) -> Routes {
        let rows = &self.left.rows;
        let sample: Vec<(Vec<f64>, f64)> = sampled_ids(rows.len() as u32, SAMPLED)
            .into_iter()
            .map(|at| rows.id(at as usize))
            .map(|id| {
                (
                    (0..self.table.dimensions).map(|axis| self.table.get(id, axis)).collect(),
                    reach_of(id),
                )
            })
            .collect();
        let homes: Vec<_> =
            sample.iter().map(|(point, _)| has_been_home.then(|| self.home(point))).collect();
        let share_for = |at: usize| {
            let needs = |((point, reach), home): &(&(Vec<f64>, f64), &Option<usize>)| {
                **home != Some(at) && self.gap(point, at) <= *reach
            };
            (sample.iter().zip(&homes).filter(needs).count() as f64 / sample.len() as f64, at)
        };
        let mut shares: Vec<(f64, usize)> =
            (0..self.right.len()).into_par_iter().map(share_for).collect();
        shares.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut copies = 0.0;
        let is_sparse = |&&(share, _): &&(f64, usize)| {
            copies += share;
            share <= MOST_SHARE && copies <= MOST_COPIES
        };
        let listed: Vec<usize> = shares.iter().take_while(is_sparse).map(|&(_, at)| at).collect();
        let mut routes = vec![None; self.right.len()];
        if listed.is_empty() {
            return routes;
        }
        let walls = self.walls(&listed);
        let mut lists = self.gather(|point, lists, id| {
            let reach = reach_of(id);
            let is_clear = |&(axis, place, side): &Wall| side * (place - point[axis]) > reach;
            // One branch, which is nearly always taken.
            if walls
                .as_ref()
                .is_some_and(|walls| walls.iter().fold(true, |all, it| all & is_clear(it)))
            {
                return;
            }
            let home = has_been_home.then(|| self.home(point));
            let near =
                listed.iter().filter(|&&at| home != Some(at) && self.gap(point, at) <= reach);
            near.for_each(|&at| lists[at].push(id));
        });
        listed.into_iter().for_each(|at| routes[at] = Some(std::mem::take(&mut lists[at])));
        routes
    }

    /// No point of the block is nearer, by the definition, whose every step is monotone.
    #[inline]
    fn gap(&self, point: &[f64], at: usize) -> f64 {
        let gaps = self.right[at].bounds.iter().zip(point);
        self.norm.of(gaps.map(|([low, high], value)| (low - value).max(value - high).max(0.0)))
    }

    fn home(&self, point: &[f64]) -> usize {
        let gaps = (0..self.right.len()).map(|at| (at, self.gap(point, at)));
        gaps.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at)
    }

    /// A few planes that have all these blocks beyond them, and most of the queries well before.
    fn walls(&self, listed: &[usize]) -> Option<Vec<Wall>> {
        let mut walls: Vec<Wall> = Vec::new();
        for &at in listed {
            let faces = self.left.bounds.iter().zip(&self.right[at].bounds).enumerate().flat_map(
                |(axis, (own, other))| {
                    let (above, below) = ((axis, other[0], 1.0), (axis, other[1], -1.0));
                    [(other[0] - own[1], above), (own[0] - other[1], below)]
                },
            );
            let (_, wall) = faces.max_by(|a, b| a.0.total_cmp(&b.0))?;
            match walls.iter_mut().find(|known| (known.0, known.2) == (wall.0, wall.2)) {
                Some(known) if wall.2 * wall.1 < known.2 * known.1 => *known = wall,
                Some(_) => {}
                None => walls.push(wall),
            }
        }
        Some(walls)
    }

    /// Lets `add` put each query into any of the blocks' lists.
    fn gather(&self, add: impl Fn(&[f64], &mut [Vec<u32>], u32) + Sync) -> Vec<Vec<u32>> {
        let (rows, empty) = (&self.left.rows, || vec![Vec::new(); self.right.len()]);
        let add_share = |mut lists: Vec<Vec<u32>>, first: usize| {
            let mut point = vec![0.0; self.table.dimensions];
            for at in first..rows.len().min(first + SHARE) {
                self.table.prefetch(rows.id((at + AHEAD).min(rows.len() - 1)));
                self.table.read(rows.id(at), &mut point);
                add(&point, &mut lists, rows.id(at));
            }
            lists
        };
        let join = |mut all: Vec<Vec<u32>>, more: Vec<Vec<u32>>| {
            all.iter_mut().zip(more).for_each(|(list, more)| list.extend(more));
            all
        };
        (0..rows.len()).into_par_iter().step_by(SHARE).fold(empty, add_share).reduce(empty, join)
    }
}
