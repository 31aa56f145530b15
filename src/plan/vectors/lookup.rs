//! A few queries of an index, answered from a tree on the host with no survey and no pass.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::candidates::Effort;
use crate::candidates::ranking::Ranked;
use crate::candidates::vectors::nearest::list::NearestList;
use crate::candidates::vectors::nearest::tree::{Tree, Walk};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::transform::Transform;
use crate::exec::Rows;
use crate::measures::common::condition::{Condition, Repeats};
use crate::measures::common::criterion::Criterion;

/// In more dimensions a tree prunes too little to beat a planned search.
const MOST_DIMENSIONS: usize = 8;
/// Each periodic axis is folded in half, which doubles the candidates.
const MOST_PERIODIC_DIMENSIONS: usize = 4;
/// A planned join does better with more queries, or with longer rows.
const MOST_QUERIES: usize = 1 << 12;
const MOST_ENTRIES: usize = 1 << 20;
/// What the calling thread does alone.
const MOST_QUERIES_HERE: usize = 32;
const MOST_ENTRIES_HERE: usize = 1 << 14;
/// An index of up to so many items gets its tree at once. A larger one waits until its small joins
/// have lost as much time as the build takes, which is that of one join for each `ITEMS_A_JOIN`.
const MOST_ITEMS_AT_ONCE: usize = 1 << 20;
const ITEMS_A_JOIN: usize = 1 << 13;

/// What an index keeps for lookups. One tree serves every radius and every k.
#[derive(Default)]
pub struct LookupCache {
    built: Mutex<Option<Arc<Built>>>,
    small_joins: AtomicUsize,
}

struct Built {
    period: Option<Arc<[f64]>>,
    /// Where it is a sphere, which of its axes is the latitude.
    latitude_axis: Option<usize>,
    transform: Transform,
    vectors: Vectors<'static>,
    tree: Tree,
}

pub struct Lookup<'l> {
    pub queries: &'l Vectors<'l>,
    pub indexed: &'l Vectors<'static>,
    pub cache: &'l LookupCache,
    pub condition: &'l Condition,
    pub k: Option<usize>,
}

impl Lookup<'_> {
    /// Each query's matches, the best first; or `None` if the join has to be planned.
    pub fn rows(&self, effort: Effort, control: &Control) -> Result<Option<Vec<Vec<Ranked>>>> {
        let (queries, condition) = (self.queries.len(), self.condition);
        let [most_queries, most_entries] = match effort {
            Effort::Here => [MOST_QUERIES_HERE, MOST_ENTRIES_HERE],
            Effort::OnWorkers => {
                [(self.indexed.len() / 32).clamp(MOST_QUERIES_HERE, MOST_QUERIES), MOST_ENTRIES]
            }
        };
        let longest_row = most_entries / queries.max(1);
        let most_dimensions =
            if condition.period.is_some() { MOST_PERIODIC_DIMENSIONS } else { MOST_DIMENSIONS };
        if !(1..=most_queries).contains(&queries)
            || self.k.is_some_and(|k| k.min(self.indexed.len()) > longest_row)
            || self.indexed.is_empty()
            || self.indexed.dimensions() > most_dimensions
            || self.queries.device_source().is_some()
            || matches!(condition.criterion, Criterion::Product(..))
        {
            return Ok(None);
        }
        let Some(built) = self.built(effort, control)? else { return Ok(None) };
        let queries = self.queries.clone().transformed_by(&built.transform)?;
        let (left, right) = (queries.table(), built.vectors.table());
        let criterion = condition.criterion_under(&built.transform);
        let row = |id: u32| {
            let own_radius = condition.own_radii.as_ref().map(|radii| radii[id as usize]);
            let criterion = own_radius.map_or(criterion, |radius| criterion.at_rank(radius));
            let k = self.k.unwrap_or(usize::MAX).min(longest_row + 1);
            let (mut best, mut point) =
                (NearestList::new(criterion, left.dimensions, k), [0.0; MOST_DIMENSIONS]);
            left.read(id, &mut point[..left.dimensions]);
            let rank = |other| criterion.sign() * criterion.value_of_rows(&left, id, &right, other);
            let (point, rank_of) = (&point[..left.dimensions], left.is_derived.then_some(rank));
            built.tree.search(
                criterion.norm(),
                &mut Walk { point, left_out: u32::MAX, rank_of, best: &mut best },
            );
            Some(best.into_ranked()).filter(|row| row.len() <= longest_row)
        };
        Ok(match effort {
            Effort::Here => (0..left.len).map(row).collect(),
            Effort::OnWorkers => {
                (0..left.len).into_par_iter().with_min_len(MOST_QUERIES_HERE).map(row).collect()
            }
        })
    }

    fn built(&self, effort: Effort, control: &Control) -> Result<Option<Arc<Built>>> {
        let (Condition { period, criterion, .. }, len) = (self.condition, self.indexed.len());
        let latitude_axis = criterion.sphere().map(|sphere| sphere.latitude_axis);
        let kept = lock(&self.cache.built).clone();
        // An index that is asked about several boxes keeps the tree of the first.
        if let Some(built) = kept {
            return Ok(
                (built.period == *period && built.latitude_axis == latitude_axis).then_some(built)
            );
        }
        let is_due = || {
            len <= MOST_ITEMS_AT_ONCE
                || self.cache.small_joins.fetch_add(1, Relaxed) >= len / ITEMS_A_JOIN
        };
        if effort == Effort::Here || !is_due() {
            return Ok(None);
        }
        let transform = self.condition.transform(Repeats::Impossible);
        let vectors = self.indexed.clone().transformed_by(&transform)?;
        let tree = Tree::new(&Rows::Range(0..len as u32), &vectors.table(), control)?;
        let built =
            Arc::new(Built { period: period.clone(), latitude_axis, transform, vectors, tree });
        *lock(&self.cache.built) = Some(built.clone());
        Ok(Some(built))
    }
}
