//! Adds a batch to short rows of the k best, one match at a time.
//!
//! All cores rank the matches and deal them out by row, and then each core serves some of the rows.
//! The scratch lasts from round to round, because fresh pages would cost more than the work.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::candidates::RunsARow;
use crate::candidates::ranking::{Ranked, Ranking};
use crate::exec::sink::Part;

/// The rows are dealt out to so many shares, a cache line of their lengths at a time.
const SHARES: usize = 64;
const ROWS_TOGETHER: usize = 16;
/// A batch is taken in waves of about so many matches, which bounds the scratch.
const WAVE: usize = 1 << 20;
/// Fewer matches than this are not worth a second thread.
const LEAST_SHARED: usize = 1 << 12;
/// Items and rows lie all over memory, and are asked for this many steps early.
const AHEAD: usize = 8;

pub trait ShortRows: Sync {
    /// Starts loading what [`insert`](Self::insert) will need.
    fn prefetch_row(&self, left_id: u32);

    /// Puts a match in its place, unless the row has it already or has k better ones. No other
    /// thread may have the row meanwhile. Returns the k-th rank of a row that is full.
    fn insert(&self, left_id: u32, entry: Ranked) -> Result<Option<f64>>;
}

/// Each row's k-th rank in f32, which is small enough for the cache. It turns most of the matches
/// that a row would refuse away before they are dealt. Rounding keeps the order, so it loses none.
struct Bounds {
    first_row: u32,
    ranks: Vec<AtomicU32>,
}

impl Bounds {
    fn of(&self, left_id: u32) -> Option<&AtomicU32> {
        self.ranks.get(left_id.wrapping_sub(self.first_row) as usize)
    }

    fn prefetch(&self, left_id: u32) {
        self.of(left_id).inspect(|&bound| column::prefetch(bound));
    }

    /// A query that has no row passes, so that the rows report it.
    fn admits(&self, entry: &Entry) -> bool {
        self.of(entry.left_id)
            .is_none_or(|it| entry.rank as f32 <= f32::from_bits(it.load(Relaxed)))
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    rank: f64,
    left_id: u32,
    right_id: u32,
}

impl Entry {
    fn share(&self) -> usize {
        self.left_id as usize / ROWS_TOGETHER % SHARES
    }
}

/// What one task makes of a part. Threads write to neighbouring ones, so each has its own cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Hand {
    ranked: Vec<Ranked>,
    entries: Vec<Entry>,
    /// The same entries by share, and where each share starts and ends.
    dealt: Vec<Entry>,
    starts: Vec<usize>,
}

impl Hand {
    fn rank(&mut self, ranking: &dyn Ranking, part: Part, runs: RunsARow) -> Result<()> {
        self.entries.clear();
        for (at, run) in part.runs.iter().enumerate() {
            if let Some(later) = part.runs.get(at + AHEAD) {
                ranking.prefetch(later.left_id, part.ids_of(later));
            }
            self.ranked.clear();
            column::grow(&mut self.ranked, run.len as usize)?;
            ranking.rank(run.left_id, part.ids_of(run), &mut self.ranked);
            column::grow(&mut self.entries, 2 * self.ranked.len())?;
            for &(rank, id) in &self.ranked {
                self.entries.push(Entry { rank, left_id: run.left_id, right_id: id });
                if runs == RunsARow::Mirrored {
                    self.entries.push(Entry { rank, left_id: id, right_id: run.left_id });
                }
            }
        }
        Ok(())
    }

    fn keep_admitted(&mut self, bounds: &Bounds) {
        let mut kept = 0;
        for at in 0..self.entries.len() {
            self.entries.get(at + 4 * AHEAD).inspect(|later| bounds.prefetch(later.left_id));
            // About half of the entries pass, so this has no branch on that.
            self.entries[kept] = self.entries[at];
            kept += usize::from(bounds.admits(&self.entries[at]));
        }
        self.entries.truncate(kept);
    }

    fn deal(&mut self) -> Result<()> {
        let mut ends = [0; SHARES + 1];
        self.entries.iter().for_each(|entry| ends[entry.share()] += 1);
        (1..=SHARES).for_each(|share| ends[share] += ends[share - 1]);
        let lacking = self.entries.len().saturating_sub(self.dealt.len());
        column::grow(&mut self.dealt, lacking)?;
        self.dealt.resize(self.dealt.len() + lacking, Entry::default());
        for entry in &self.entries {
            ends[entry.share()] -= 1;
            self.dealt[ends[entry.share()]] = *entry;
        }
        self.starts.clear();
        self.starts.extend(ends);
        Ok(())
    }

    fn insert(&self, share: usize, rows: &impl ShortRows, bounds: &Bounds) -> Result<()> {
        let entries = &self.dealt[self.starts[share]..self.starts[share + 1]];
        let prefetch = |entry: &Entry| {
            rows.prefetch_row(entry.left_id);
            bounds.prefetch(entry.left_id);
        };
        entries.iter().take(AHEAD).for_each(prefetch);
        for (at, entry) in entries.iter().enumerate() {
            entries.get(at + AHEAD).into_iter().for_each(prefetch);
            let kth = rows.insert(entry.left_id, (entry.rank, entry.right_id))?;
            if let Some((kth, bound)) = kth.zip(bounds.of(entry.left_id)) {
                bound.store((kth as f32).to_bits(), Relaxed);
            }
        }
        Ok(())
    }
}

pub struct Insertion {
    hands: Vec<Hand>,
    bounds: Bounds,
}

impl Insertion {
    pub fn new(rows: Range<u32>) -> Result<Self> {
        let ranks = column::generate(rows.len(), |_| AtomicU32::new(f32::INFINITY.to_bits()))?;
        Ok(Self { hands: Vec::new(), bounds: Bounds { first_row: rows.start, ranks } })
    }

    pub fn add(
        &mut self,
        rows: &impl ShortRows,
        ranking: &dyn Ranking,
        parts: &[Part],
        runs: RunsARow,
    ) -> Result<()> {
        let Self { hands, bounds } = self;
        hands.resize_with(hands.len().max(parts.len()), Hand::default);
        let (hands, bounds) = (&mut hands[..parts.len()], &*bounds);
        let matches: usize = parts.par_iter().map(Part::matches).sum();
        let waves = matches.div_ceil(WAVE);
        for wave in 0..waves {
            hands.par_iter_mut().zip(parts).with_max_len(1).try_for_each(|(hand, part)| {
                let [start, end] = [wave, wave + 1].map(|it| part.runs.len() * it / waves);
                hand.rank(ranking, Part { runs: &part.runs[start..end], ..*part }, runs)?;
                hand.keep_admitted(bounds);
                hand.deal()
            })?;
            let shares = (0..SHARES).into_par_iter();
            shares.with_min_len(if matches < LEAST_SHARED { SHARES } else { 1 }).try_for_each(
                |share| hands.iter().try_for_each(|hand| hand.insert(share, rows, bounds)),
            )?;
        }
        Ok(())
    }
}
