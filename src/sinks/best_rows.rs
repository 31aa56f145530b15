//! The sink that keeps each query's k nearest among the matches of threshold joins.
//!
//! A query may have many runs in a batch, and a pair may come twice, so a join can simply be redone.

use std::ops::Range;

use rayon::prelude::*;

use super::nearest::{Ranked, Ranking, keep_first};
use super::rows::offsets_of;
use super::{Coverage, Detail, Found, Sink, expand_rows};
use crate::base::column;
use crate::base::error::Result;
use crate::base::results::Neighbors;

/// Rows that one thread merges at a time.
const SHARE: usize = 64;

pub struct BestRows<'s> {
    ranking: &'s dyn Ranking,
    rows: Range<u32>,
    /// The room of each row in `ids` and `ranks`.
    k: usize,
    lens: Vec<u32>,
    ids: Vec<u32>,
    ranks: Vec<f64>,
}

impl<'s> BestRows<'s> {
    pub fn new(ranking: &'s dyn Ranking, rows: Range<u32>, k: usize) -> Result<Self> {
        let room = rows.len().saturating_mul(k);
        let (lens, ids) = (column::zeroed(rows.len())?, column::zeroed(room)?);
        Ok(Self { ranking, rows, k, lens, ids, ranks: column::zeroed(room)? })
    }

    pub fn rows(&self) -> Range<u32> {
        self.rows.clone()
    }

    /// The last entry of a full row.
    pub fn kth(&self, left_id: u32) -> Option<Ranked> {
        let row = (left_id - self.rows.start) as usize;
        let last = (row + 1) * self.k - 1;
        (self.lens[row] as usize == self.k).then(|| (self.ranks[last], self.ids[last]))
    }

    pub fn finish(self, with_values: bool) -> Result<Neighbors> {
        let Self { ranking, rows, k, lens, mut ids, mut ranks } = self;
        let offsets = offsets_of(&lens)?;
        if offsets[lens.len()] < ids.len() as u64 {
            let at = |row: u32, entry| row as usize * k + entry - offsets[row as usize] as usize;
            ids = expand_rows(&offsets, |row, entry| ids[at(row, entry)])?;
            ranks = expand_rows(&offsets, |row, entry| ranks[at(row, entry)])?;
        }
        let distances = with_values.then(|| {
            let sign = ranking.sign();
            ranks.par_iter_mut().with_min_len(1 << 14).for_each(|rank| *rank *= sign);
            ranks
        });
        Ok(Neighbors { first_row: rows.start, offsets, ids, distances, stats: Default::default() })
    }
}

impl Sink for BestRows<'_> {
    fn demand(&self) -> (Coverage, Detail) {
        (Coverage::WholeRows, Detail::Ids)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        let (k, ranking, first_row) = (self.k, self.ranking, self.rows.start);
        let mut runs: Vec<(u32, &[u32])> = (found.parts.par_iter())
            .flat_map_iter(|part| part.runs.iter().map(|run| (run.left_id, part.ids_of(run))))
            .collect();
        runs.par_sort_unstable_by_key(|&(left_id, _)| left_id);
        let shares = (
            self.lens.par_chunks_mut(SHARE),
            self.ids.par_chunks_mut(SHARE * k),
            self.ranks.par_chunks_mut(SHARE * k),
        );
        let shares = shares.into_par_iter().enumerate();
        shares.for_each_init(Vec::new, |ranked, (share, (lens, ids, ranks))| {
            let first = first_row as usize + share * SHARE;
            let [start, end] = [first, first + lens.len()]
                .map(|row| runs.partition_point(|&(left_id, _)| (left_id as usize) < row));
            for of_row in runs[start..end].chunk_by(|a, b| a.0 == b.0) {
                let row = of_row[0].0 as usize - first;
                let (ids, ranks) = (&mut ids[row * k..], &mut ranks[row * k..]);
                ranked.clear();
                ranked.extend((0..lens[row] as usize).map(|at| (ranks[at], ids[at])));
                of_row.iter().for_each(|&(left_id, ids)| ranking.rank(left_id, ids, ranked));
                keep_first(ranked, k);
                for (at, &entry) in ranked.iter().enumerate() {
                    (ranks[at], ids[at]) = entry;
                }
                lens[row] = ranked.len() as u32;
            }
        });
        Ok(())
    }
}
