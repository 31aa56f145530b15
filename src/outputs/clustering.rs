//! Connected components and DBSCAN, as passes over a mutual self-join.
//!
//! A crowd has quadratically many pairs. So where the index allows, each step begins with a glance that
//! settles most of a crowd, and only what that leaves open is then searched in full.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::matches::Matches;
use super::sinks::LengthSink;
use super::sinks::forest::{BothWays, Forest, OUTSIDE, RowByRow};
use crate::base::column;
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::candidates::{Need, ThresholdSearch};
use crate::exec::between;
use crate::exec::sink::{Coverage, Sink};
use crate::plan;

/// With more matches of border items than this, and than there are items, one more pass takes
/// the place of a list of them.
const MOST_BORDER_PAIRS: u64 = 1 << 20;
/// About how much of a step's time its glance takes.
const GLANCING: f64 = 0.4;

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
        self.unite(0.0..1.0, &mut forest).await?;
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

        let around = self.weights_up_to(least, weights.as_deref(), 0.0..0.4).await?;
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
        self.unite(uniting, &mut forest).await?;
        let roots = meter.time(Stage::Collect, || forest.roots())?;
        let roots: Vec<AtomicU32> = roots.into_iter().map(AtomicU32::new).collect();
        let join = |border: u32, core: u32| {
            if !is_core[border as usize] && is_core[core as usize] {
                roots[border as usize].fetch_min(roots[core as usize].load(Relaxed), Relaxed);
            }
        };
        match &forest.border_pairs {
            Some(pairs) => pairs.par_iter().for_each(|&[border, core]| join(border, core)),
            None => {
                let labels = meter.time(Stage::Collect, || forest.labels())?;
                self.find_between(&labels, 0.7..1.0, &mut BothWays(join)).await?;
            }
        }
        Ok(Membership { roots: roots.into_iter().map(AtomicU32::into_inner).collect(), is_core })
    }

    /// Unites all the cores that match.
    async fn unite(&mut self, progress: Range<f64>, forest: &mut Forest) -> Result<()> {
        let (search, len) = (self.search, self.left_len);
        let Some(glance) = search.sparing(Need::Glance { enough: 1 }) else {
            return self.find(progress, forest).await;
        };
        // The second pass lists the matches of border items again.
        let (border_pairs, middle) = (forest.border_pairs.take(), between(&progress, GLANCING));
        self.find_by(&*glance, 0..len, progress.start..middle, forest).await?;
        forest.border_pairs = border_pairs;
        if !plan::repays_sparing(forest.matches, len) {
            return self.find(middle..progress.end, forest).await;
        }
        let labels = self.executor.meter.time(Stage::Collect, || forest.labels())?;
        self.find_between(&labels, middle..progress.end, forest).await
    }

    /// Gives `sink` at least one match for each two different `labels` whose items have any.
    async fn find_between(
        &mut self,
        labels: &[u32],
        progress: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let search = self.search;
        let sparing = search.sparing(Need::Between { labels });
        self.find_by(sparing.as_deref().unwrap_or(search), 0..self.left_len, progress, sink).await
    }

    /// For each item, what its matches weigh; or perhaps less, if that still brings it to `least`.
    async fn weights_up_to(
        &mut self,
        least: u64,
        weights: Option<&[u32]>,
        progress: Range<f64>,
    ) -> Result<Vec<u32>> {
        let (search, len) = (self.search, self.left_len);
        let enough = u32::try_from(least - 1).unwrap_or(u32::MAX);
        let Some(glance) = search.sparing(Need::Glance { enough }) else {
            return self.weights_around(weights, progress).await;
        };
        let middle = between(&progress, GLANCING);
        let mut around = self.weights_by(&*glance, weights, progress.start..middle).await?;
        let is_open = |&id: &u32| {
            let own = weights.map_or(1, |weights| weights[id as usize]);
            u64::from(around[id as usize]) + u64::from(own) < least
        };
        let open_count = (0..len).into_par_iter().filter(is_open).count();
        if !plan::repays_sparing(u64::from(len) - open_count as u64, len) {
            return self.weights_around(weights, middle..progress.end).await;
        }
        let mut ids = column::with_room(open_count)?;
        ids.extend((0..len).filter(is_open));
        let of_open = search.sparing(Need::Rows { ids: &ids }).expect("it could glance");
        let whole = self.weights_by(&*of_open, weights, middle..progress.end).await?;
        around.par_iter_mut().zip(whole).for_each(|(seen, whole)| *seen = whole.max(*seen));
        Ok(around)
    }

    /// For each item, what the matches weigh that `search` finds in its row.
    async fn weights_by(
        &mut self,
        search: &dyn ThresholdSearch,
        weights: Option<&[u32]>,
        progress: Range<f64>,
    ) -> Result<Vec<u32>> {
        let len = self.left_len;
        let Some(weights) = weights else {
            let mut sink = LengthSink::new(len, Coverage::WholeRows, &|_| Ok(()))?;
            self.find_by(search, 0..len, progress, &mut sink).await?;
            return Ok(sink.into_lengths());
        };
        let sums: Vec<AtomicU32> = column::zeroed(len as usize)?;
        let add = |own: u32, other: u32| {
            sums[own as usize].fetch_add(weights[other as usize], Relaxed);
        };
        self.find_by(search, 0..len, progress, &mut RowByRow(add)).await?;
        Ok(sums.into_iter().map(AtomicU32::into_inner).collect())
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
