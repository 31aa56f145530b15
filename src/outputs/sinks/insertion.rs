//! Adds a batch to short rows of the k best, one match at a time.
//!
//! All cores rank the matches and deal them out by row, and then each core serves some of the rows.
//! The scratch lasts from batch to batch, because fresh pages would cost more than the work.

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
    /// thread may have the row meanwhile.
    fn insert(&self, left_id: u32, entry: Ranked) -> Result<()>;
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

    fn insert(&self, share: usize, rows: &impl ShortRows) -> Result<()> {
        let entries = &self.dealt[self.starts[share]..self.starts[share + 1]];
        entries.iter().take(AHEAD).for_each(|entry| rows.prefetch_row(entry.left_id));
        for (at, entry) in entries.iter().enumerate() {
            entries.get(at + AHEAD).inspect(|later| rows.prefetch_row(later.left_id));
            rows.insert(entry.left_id, (entry.rank, entry.right_id))?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Insertion(Vec<Hand>);

impl Insertion {
    pub fn add(
        &mut self,
        rows: &impl ShortRows,
        ranking: &dyn Ranking,
        parts: &[Part],
        runs: RunsARow,
    ) -> Result<()> {
        self.0.resize_with(self.0.len().max(parts.len()), Hand::default);
        let (hands, matches) =
            (&mut self.0[..parts.len()], parts.iter().map(Part::matches).sum::<usize>());
        let waves = matches.div_ceil(WAVE);
        for wave in 0..waves {
            hands.par_iter_mut().zip(parts).with_max_len(1).try_for_each(|(hand, part)| {
                let [start, end] = [wave, wave + 1].map(|it| part.runs.len() * it / waves);
                hand.rank(ranking, Part { runs: &part.runs[start..end], ..*part }, runs)?;
                hand.deal()
            })?;
            let shares = (0..SHARES).into_par_iter();
            shares
                .with_min_len(if matches < LEAST_SHARED { SHARES } else { 1 })
                .try_for_each(|share| hands.iter().try_for_each(|hand| hand.insert(share, rows)))?;
        }
        Ok(())
    }
}
