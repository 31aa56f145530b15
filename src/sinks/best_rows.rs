//! The sink that keeps each query's k nearest among the matches of threshold joins.
//!
//! A query may have many runs in a batch, and a pair may come twice, so a join can simply be redone.

use std::ops::Range;

use rayon::prelude::*;

use super::ranking::{Ranked, Ranking, keep_first};
use super::rows::offsets_of;
use super::{Coverage, Detail, Found, Part, Sink, expand_rows};
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::grouping::group_by;
use crate::base::results::Neighbors;

/// Enough to even out rows of different lengths.
const SHARES_A_THREAD: usize = 32;
const ROWS_AT_ONCE: usize = 16;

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
        let places = places_of_runs(&found.parts)?;
        let rows = places.par_iter().map(|&[left_id, ..]| left_id.wrapping_sub(first_row) as usize);
        let (Some(first), Some(last)) = (rows.clone().min(), rows.max()) else { return Ok(()) };
        if last >= self.lens.len() {
            return Err(Error::device_fault("it answered a query that it was not given"));
        }
        // A counting sort has no serial start, and leaves each thread a share of the rows.
        let shift = ((last - first) / (SHARES_A_THREAD * rayon::current_num_threads()))
            .next_power_of_two()
            .ilog2();
        let share_of = |[left_id, ..]: RunPlace| ((left_id - first_row) as usize - first) >> shift;
        let (mut places, sizes) = group_by(&places, ((last - first) >> shift) + 1, share_of)?;
        let shares = (
            column::cut(&mut places, sizes),
            self.lens[first..].par_chunks_mut(1 << shift),
            self.ids[first * k..].par_chunks_mut(k << shift),
            self.ranks[first * k..].par_chunks_mut(k << shift),
        );
        let shares = shares.into_par_iter().enumerate().with_max_len(1);
        shares.for_each(|(number, (places, lens, ids, ranks))| {
            let first_id = first_row + (first + (number << shift)) as u32;
            Share { first_id, k, lens, ids, ranks }.merge(places, &found.parts, ranking);
        });
        Ok(())
    }
}

/// A run's left id, the number of its part, and its number in that.
type RunPlace = [u32; 3];

fn places_of_runs(parts: &[Part]) -> Result<Vec<RunPlace>> {
    let lens = parts.iter().map(|part| part.runs.len());
    let mut places = column::zeroed(lens.clone().sum())?;
    (column::cut(&mut places, lens), parts).into_par_iter().enumerate().for_each(
        |(number, (places, part))| {
            for ((place, run), at) in places.iter_mut().zip(part.runs).zip(0..) {
                *place = [run.left_id, number as u32, at];
            }
        },
    );
    Ok(places)
}

/// The consecutive rows that one thread merges runs into.
struct Share<'r> {
    first_id: u32,
    k: usize,
    lens: &'r mut [u32],
    ids: &'r mut [u32],
    ranks: &'r mut [f64],
}

impl Share<'_> {
    fn merge(&mut self, places: &mut [RunPlace], parts: &[Part], ranking: &dyn Ranking) {
        places.sort_unstable_by_key(|&[left_id, ..]| left_id);
        let (mut rows, mut ids) = (Vec::<(u32, Range<usize>)>::new(), Vec::new());
        for of_row in places.chunk_by(|a, b| a[0] == b[0]) {
            let start = ids.len();
            for &[_, part, at] in of_row {
                let part = &parts[part as usize];
                ids.extend_from_slice(part.ids_of(&part.runs[at as usize]));
            }
            rows.push((of_row[0][0], start..ids.len()));
        }
        let mut ranked = Vec::new();
        for rows in rows.chunks(ROWS_AT_ONCE) {
            // Apart from the rest, these overlap their cache misses.
            rows.iter().for_each(|(left_id, own)| ranking.prefetch(*left_id, &ids[own.clone()]));
            for (left_id, own) in rows {
                let row = (left_id - self.first_id) as usize;
                let known = row * self.k..row * self.k + self.lens[row] as usize;
                ranked.clear();
                ranked.extend(known.clone().map(|at| (self.ranks[at], self.ids[at])));
                ranking.rank(*left_id, &ids[own.clone()], &mut ranked);
                keep_first(&mut ranked, self.k);
                for (at, &entry) in (known.start..).zip(&ranked) {
                    (self.ranks[at], self.ids[at]) = entry;
                }
                self.lens[row] = ranked.len() as u32;
            }
        }
    }
}
