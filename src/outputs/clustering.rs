//! Connected components and DBSCAN, as passes over a mutual self-join.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::matches::Matches;
use super::sinks::forest::{BothWays, Forest, OUTSIDE};
use crate::base::column;
use crate::base::error::Result;
use crate::base::stats::Stage;

/// With more matches of border items than this, and than there are items, one more pass takes
/// the place of a list of them.
const MOST_BORDER_PAIRS: u64 = 1 << 20;

/// What DBSCAN makes of each item.
pub struct Membership {
    /// The lowest core of its cluster; [`OUTSIDE`] for noise.
    pub roots: Vec<u32>,
    pub is_core: Vec<bool>,
}

impl Matches<'_> {
    /// The lowest id of each item's component.
    pub async fn components(&mut self) -> Result<Vec<u32>> {
        let mut forest = Forest::new(self.left_len, |_| true)?;
        self.find(0.0..1.0, &mut forest).await?;
        self.executor.meter.time(Stage::Collect, || forest.roots())
    }

    /// An item stands for as many as its weight, or for one.
    pub async fn dbscan(&mut self, least: u64, weights: Option<Vec<u32>>) -> Result<Membership> {
        let (len, meter) = (self.left_len, self.executor.meter);
        let weight = |id: u32| weights.as_ref().map_or(1, |weights| weights[id as usize]);
        if least <= 2 {
            // Any match makes both of its items cores, so nothing needs counting.
            let mut roots = self.components().await?;
            let mut is_core =
                column::generate(len as usize, |id| u64::from(weight(id as u32)) >= least)?;
            for (id, &root) in roots.iter().enumerate().filter(|(id, root)| **root as usize != *id)
            {
                (is_core[id], is_core[root as usize]) = (true, true);
            }
            roots
                .par_iter_mut()
                .zip(&is_core)
                .filter(|(_, it)| !**it)
                .for_each(|(root, _)| *root = OUTSIDE);
            return Ok(Membership { roots, is_core });
        }

        let around = self.weights_around(weights.as_deref(), 0.0..0.4).await?;
        let is_core = column::generate(len as usize, |id| {
            u64::from(around[id]) + u64::from(weight(id as u32)) >= least
        })?;
        let outside = around.par_iter().zip(&is_core).filter(|(_, is_core)| !**is_core);
        let border_pairs: u64 = outside.map(|(&around, _)| u64::from(around)).sum();
        drop(around);
        if !is_core.contains(&true) {
            return Ok(Membership { roots: column::generate(len as usize, |_| OUTSIDE)?, is_core });
        }

        let mut forest =
            meter.time(Stage::Collect, || Forest::new(len, |id| is_core[id as usize]))?;
        let lists_them = border_pairs <= MOST_BORDER_PAIRS.max(len.into());
        forest.border_pairs = lists_them.then(Vec::new);
        let uniting = 0.4..if lists_them { 1.0 } else { 0.7 };
        self.find(uniting, &mut forest).await?;
        let roots = meter.time(Stage::Collect, || forest.roots())?;
        let roots: Vec<AtomicU32> = roots.into_iter().map(AtomicU32::new).collect();
        let join = |border: u32, core: u32| {
            if !is_core[border as usize] && is_core[core as usize] {
                roots[border as usize].fetch_min(roots[core as usize].load(Relaxed), Relaxed);
            }
        };
        match &forest.border_pairs {
            Some(pairs) => pairs.par_iter().for_each(|&[border, core]| join(border, core)),
            None => self.find(0.7..1.0, &mut BothWays(join)).await?,
        }
        Ok(Membership { roots: roots.into_iter().map(AtomicU32::into_inner).collect(), is_core })
    }

    /// For each item, what its matches weigh.
    async fn weights_around(
        &mut self,
        weights: Option<&[u32]>,
        progress: Range<f64>,
    ) -> Result<Vec<u32>> {
        // Whole rows compare each pair twice, and spare the host their ids.
        if weights.is_none() && !self.collects_once {
            return self.whole_row_lengths(progress).await;
        }
        let sums: Vec<AtomicU32> = column::zeroed(self.left_len as usize)?;
        let add = |own: u32, other: u32| {
            sums[own as usize]
                .fetch_add(weights.map_or(1, |weights| weights[other as usize]), Relaxed);
        };
        self.find(progress, &mut BothWays(add)).await?;
        Ok(sums.into_iter().map(AtomicU32::into_inner).collect())
    }
}
