//! A few queries of an index of strings, bits or sets, answered on the host with no survey and no pass.
//!
//! The items lie in blocks, drawn by a hash of their ids. Each block has three times as many as all
//! before it, so a search for the k best meets most items with a tight bound.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::prices;
use crate::base::column;
use crate::base::error::Result;
use crate::base::sampling::scramble;
use crate::candidates::packed::rounds::Rankable;
use crate::candidates::packed::{Method, Packed, PackedPair};
use crate::candidates::ranking::{Ranked, keep_first};
use crate::candidates::{Effort, LookedUp, Workload};
use crate::exec::Side;

/// A planned join does better with more queries.
const MOST_QUERIES: usize = 32;
/// What the calling thread does alone.
const MOST_QUERIES_HERE: usize = 2;
/// The first block has at least about so many items.
const FIRST_ITEMS: u32 = 32;
/// The blocks are one more copy of the items, which a larger index does without.
const MOST_BYTES: u64 = 256 << 20;
/// An index of up to so many bytes gets its blocks at once. A larger one waits until its small joins
/// have lost as much time as the build takes, which is that of one join for each `BYTES_A_JOIN`.
const MOST_BYTES_AT_ONCE: u64 = 32 << 20;
const BYTES_A_JOIN: u64 = 1 << 19;
/// A lookup that proves too costly starts a pause, in which joins are planned straight away. Each such
/// lookup in a row doubles the pause, up to so many joins.
const LONGEST_PAUSE: u32 = 32;

/// What an index keeps for lookups.
#[derive(Default)]
pub struct LookupCache {
    built: OnceLock<Blocks>,
    small_joins: AtomicU32,
    /// The length of the last pause, or 0 once a lookup has succeeded; and the joins that are left of it.
    pause: AtomicU32,
    paused_joins: AtomicU32,
}

struct Blocks {
    /// The text of the method that built them.
    method: String,
    blocks: Vec<Arc<Packed>>,
}

impl LookupCache {
    /// Whether to try a lookup of so many queries. Each join that is planned in a pause shortens it.
    pub fn admits(&self, queries: usize, effort: Effort) -> bool {
        match effort {
            Effort::Here => {
                (1..=MOST_QUERIES_HERE).contains(&queries)
                    && self.built.get().is_some()
                    && self.paused_joins.load(Relaxed) == 0
            }
            Effort::OnWorkers => {
                let shorter = |joins: u32| joins.checked_sub(1);
                (1..=MOST_QUERIES).contains(&queries)
                    && self.paused_joins.fetch_update(Relaxed, Relaxed, shorter).is_err()
            }
        }
    }
}

/// A lookup that the `cache` has [admitted](LookupCache::admits).
pub struct Lookup<'l> {
    pub cache: &'l LookupCache,
    pub k: Option<usize>,
    pub effort: Effort,
}

impl Lookup<'_> {
    /// Gives `None` if the join has to be planned. `build` makes the method's block of some items.
    pub fn rows<S: Rankable>(
        &self,
        space: &S,
        method: &dyn Method<S>,
        build: impl Fn(&[u32]) -> Result<Packed>,
    ) -> Result<Option<LookedUp>> {
        let Some(blocks) = self.blocks(space, method, build)? else { return Ok(None) };
        let row = |id| self.row(space, method, blocks, id);
        let queries = 0..space.len(Side::Left);
        let rows: Option<Vec<_>> = match self.effort {
            Effort::Here => queries.map(row).collect::<Result<_>>()?,
            Effort::OnWorkers => queries.into_par_iter().map(row).collect::<Result<_>>()?,
        };
        let LookupCache { pause, paused_joins, .. } = self.cache;
        let joins = match rows {
            Some(_) => 0,
            None => (2 * pause.load(Relaxed)).clamp(1, LONGEST_PAUSE),
        };
        pause.store(joins, Relaxed);
        paused_joins.store(joins, Relaxed);
        Ok(rows.map(|rows| LookedUp { algorithm: method.algorithm(), rows }))
    }

    /// The matches of a query, the best first; or `None` if they cost more than one thread should spend.
    fn row<S: Rankable>(
        &self,
        space: &S,
        method: &dyn Method<S>,
        blocks: &[Arc<Packed>],
        id: u32,
    ) -> Result<Option<Vec<Ranked>>> {
        if space.missing(Side::Left).binary_search(&id).is_ok() {
            return Ok(Some(Vec::new()));
        }
        let left = Arc::new(Packed::plain(space.pack(Side::Left, &[id])?));
        let (k, steps) = (self.k.unwrap_or(usize::MAX), space.steps(left.records.head(0)));
        let is_too_much = |work: &Workload| !prices::suits_a_lookup(work, method.algorithm());
        let (mut row, mut work, mut found) = (Vec::new(), Workload::default(), Vec::new());
        for right in blocks {
            let kth: Option<Ranked> = row.get(k - 1).copied();
            let bounded = kth.map(|_| space.bounded_by(id..id + 1, |_| kth)).transpose()?;
            let space = bounded.as_ref().unwrap_or(space);
            let pair = PackedPair { left: left.clone(), right: right.clone(), later_only: false };
            let search = method.search(space, pair.clone())?;
            for span in search.spans() {
                work.candidates += span.candidates as f64;
                if is_too_much(&work) {
                    return Ok(None);
                }
                found.clear();
                search.find(0, span.first..span.first + span.len, &mut found);
                work.steps += found.len() as f64 * prices::edit_steps(steps);
                if is_too_much(&work) {
                    return Ok(None);
                }
                space.retain_matches(&pair, 0, &mut found);
                search.retain_once(0, &mut found);
                let ids: Vec<u32> =
                    found.iter().map(|it| right.records.head(it.place)[0]).collect();
                space.rank(id, &ids, &mut row);
            }
            keep_first(&mut row, k);
        }
        Ok(Some(row))
    }

    fn blocks<S: Rankable>(
        &self,
        space: &S,
        method: &dyn Method<S>,
        build: impl Fn(&[u32]) -> Result<Packed>,
    ) -> Result<Option<&[Arc<Packed>]>> {
        if self.cache.built.get().is_none() && self.is_due(space, method) {
            let blocks = drawn_ids(space)?.into_iter().map(|ids| build(&ids).map(Arc::new));
            let blocks = blocks.collect::<Result<_>>()?;
            _ = self.cache.built.set(Blocks { method: method.to_string(), blocks });
        }
        // Prefixes suit one threshold, and an index that is asked for several keeps those of the first.
        let built = self.cache.built.get().filter(|built| built.method == method.to_string());
        Ok(built.map(|built| &built.blocks[..]))
    }

    fn is_due<S: Rankable>(&self, space: &S, method: &dyn Method<S>) -> bool {
        let len = space.len(Side::Right);
        let bytes = space.record_bytes(len) + method.bytes(space, len).index;
        let has_waited =
            || u64::from(self.cache.small_joins.fetch_add(1, Relaxed)) >= bytes / BYTES_A_JOIN;
        len <= method.most_block_len()
            && bytes <= MOST_BYTES
            && (bytes <= MOST_BYTES_AT_ONCE || has_waited())
    }
}

/// The items of each block in the space's order, the smallest block first. None is empty.
fn drawn_ids(space: &impl Rankable) -> Result<Vec<Vec<u32>>> {
    let len = space.len(Side::Right);
    let quarterings = (len / FIRST_ITEMS).max(1).ilog(4);
    let of_block = |block: u32| {
        let is_drawn = |&id: &u32| (scramble(id).leading_zeros() / 2).min(quarterings) == block;
        let mut ids = column::collect((0..len).filter(is_drawn))?;
        space.retain_present(Side::Right, &mut ids);
        space.order(Side::Right, ids)
    };
    let mut blocks: Vec<_> = (0..=quarterings).rev().map(of_block).collect::<Result<_>>()?;
    blocks.retain(|ids| !ids.is_empty());
    Ok(blocks)
}
