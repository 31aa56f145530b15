//! The hybrid's parameters: its radius, and which queries are dense enough for the GPU's grid.

use std::f64::consts::PI;
use std::ops::Range;

use rayon::prelude::*;

use crate::base::column;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sampling::sampled_ids;
use crate::base::tuning::Tuning;
use crate::candidates::vectors::cells;
use crate::candidates::vectors::profile::Profile;
use crate::data::vectors::input::Points;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::gpu::GROUP_SIZE;

/// A histogram's bins are the top bits of a distance: 32 for each power of two.
const BIN_SHIFT: u32 = 47;
const SAMPLED_QUERIES: usize = 1024;

/// How many GPU threads share a query.
#[derive(Clone, Copy, PartialEq)]
pub enum Teams {
    Of(usize),
    /// As many as make this many in all.
    AddingUpTo(usize),
}

impl Teams {
    /// In all, for so many queries or fewer.
    pub fn most_threads(self, queries: u32) -> u64 {
        let threads = match self {
            Self::Of(size) => u64::from(queries) * size as u64,
            Self::AddingUpTo(threads) => u64::from(queries).saturating_add(threads as u64),
        };
        threads.min(u64::from(queries) * u64::from(GROUP_SIZE))
    }

    pub fn size(self, queries: u32) -> u32 {
        let size = match self {
            Self::Of(size) => size,
            Self::AddingUpTo(threads) => threads.div_ceil(queries as usize),
        };
        size.clamp(1, GROUP_SIZE as usize) as u32
    }
}

#[derive(Clone, Copy)]
pub struct Hybrid {
    beta: f64,
    gamma: f64,
    rho: f64,
    pub teams: Teams,
    pub indexed_axes: usize,
    query_stride: u32,
}

impl Hybrid {
    pub fn new(tuning: &Tuning, indexed_axes: usize) -> Result<Self> {
        let Tuning { beta, gamma, rho, threads_a_query, least_threads, .. } = *tuning;
        let [beta, gamma, rho] = [beta.unwrap_or(0.025), gamma.unwrap_or(0.0), rho.unwrap_or(0.0)];
        let invalid = |message| Err(Error::new(ErrorKind::InvalidOption, message));
        if ![beta, gamma, rho].iter().all(|value| (0.0..=1.0).contains(value)) {
            return invalid(format!(
                "the hybrid's β, γ and ρ lie from 0 to 1, and are {beta}, {gamma} and {rho}"
            ));
        }
        if let Some(threads) =
            threads_a_query.filter(|threads| !(1..=GROUP_SIZE as usize).contains(threads))
        {
            return invalid(format!("1 to {GROUP_SIZE} threads can share a query, not {threads}"));
        }
        if threads_a_query.and(least_threads).is_some() {
            return invalid(
                "the hybrid takes its threads a query or its least in all, not both".into(),
            );
        }
        let teams =
            threads_a_query.map_or(Teams::AddingUpTo(least_threads.unwrap_or(1 << 14)), Teams::Of);
        Ok(Self {
            beta,
            gamma,
            rho,
            teams,
            indexed_axes,
            query_stride: tuning.query_stride.unwrap_or(1),
        })
    }

    pub fn is_trial(&self) -> bool {
        self.query_stride > 1
    }

    /// The side of a cell: twice the distance within which a query has k + 99kβ points on average.
    pub fn side(
        &self,
        [left, right]: [Points; 2],
        norm: Norm,
        k: usize,
        control: &Control,
    ) -> Result<f64> {
        let (dimensions, wanted) = (left.dimensions(), k as f64 * (1.0 + 99.0 * self.beta));
        let most = ((1 << 23) / dimensions).max(2);
        let query_ids = sampled_ids(left.len(), SAMPLED_QUERIES.min(most));
        // Enough for some dozens of pairs to lie within that distance.
        let len = 64.0 * f64::from(right.len()) / wanted / query_ids.len().max(1) as f64;
        let ids = sampled_ids(right.len(), (len as usize).clamp(257, 16_384).min(most));
        let (queries, points) = (left.sample(&query_ids, control)?, right.sample(&ids, control)?);
        let add_query = |mut bins: Vec<u32>, query: &[f64]| {
            for point in points.chunks(dimensions) {
                let distance = norm.of(query.iter().zip(point).map(|(a, b)| a - b));
                bins[(distance.to_bits() >> BIN_SHIFT) as usize] += 1;
            }
            bins
        };
        let empty = || vec![0; 1 << (63 - BIN_SHIFT)];
        let add = |a: Vec<u32>, b: Vec<u32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let bins = queries
            .par_chunks(dimensions)
            .with_min_len(64)
            .fold(empty, add_query)
            .reduce(empty, add);
        let mut missing = wanted * (query_ids.len() * ids.len()) as f64 / f64::from(right.len());
        let mut last = 0;
        for (bin, &count) in (0u64..).zip(&bins).filter(|(_, count)| **count > 0) {
            (last, missing) = (bin, missing - f64::from(count));
            if missing <= 0.0 {
                break;
            }
        }
        Ok(if last == 0 { 0.0 } else { 2.0 * f64::from_bits((last + 1) << BIN_SHIFT) })
    }

    /// The GPU's queries among `rows`, and the CPU's.
    pub fn split(
        &self,
        rows: Range<u32>,
        [left, right]: [&Table; 2],
        profile: &Profile,
        k: usize,
    ) -> Result<[Vec<u32>; 2]> {
        let (grid, frame) = (profile.grid(self.indexed_axes, false), &profile.frame);
        let key = |table: &Table, id: u32| {
            grid.key(
                frame
                    .axes
                    .iter()
                    .enumerate()
                    .map(|(at, &(axis, _))| frame.place(at, table.get(id, axis)) as f32),
            )
        };
        let entries =
            column::generate(right.len as usize, |id| cells::entry(key(right, id as u32), id))?;
        let cells = cells::Cells::new(&grid, &cells::sort(entries, grid.key_bits())?)?;
        // The population of each query's cell, above its id.
        let mut queries =
            column::generate(rows.len().div_ceil(self.query_stride as usize), |at| {
                let id = rows.start + at as u32 * self.query_stride;
                let key = key(left, id);
                cells::entry(cells.first_point(key + 1) - cells.first_point(key), id as usize)
            })?;

        let least = k as f64 * cube_to_ball(self.indexed_axes) * (1.0 + 9.0 * self.gamma);
        let sparse = queries.par_iter().filter(|&&query| ((query >> 32) as f64) < least).count();
        let for_cpu = sparse.max((self.rho * queries.len() as f64).ceil() as usize);
        if for_cpu < queries.len() {
            queries.select_nth_unstable(for_cpu);
        }
        let ids = |queries: &[u64]| column::collect(queries.iter().map(|&query| query as u32));
        Ok([ids(&queries[for_cpu..])?, ids(&queries[..for_cpu])?])
    }
}

/// The volume of a cube, over that of the ball inside it.
fn cube_to_ball(axes: usize) -> f64 {
    if axes <= 1 { 1.0 } else { cube_to_ball(axes - 2) * 2.0 * axes as f64 / PI }
}

#[cfg(test)]
mod tests {
    #[test]
    fn cubes_over_balls() {
        let pi = std::f64::consts::PI;
        approx::assert_relative_eq!(
            [1, 2, 3, 4].map(super::cube_to_ball)[..],
            [1.0, 4.0 / pi, 6.0 / pi, 32.0 / (pi * pi)][..]
        );
    }
}
