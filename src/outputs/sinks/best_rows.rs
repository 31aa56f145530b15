//! The sink that keeps each query's k best.
//!
//! The definition ranks a run's ids together with what the row has already. So an item may come
//! twice, and a pass can simply be redone.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use rayon::prelude::*;

use super::coalesce::coalesce;
use super::insertion::{Insertion, ShortRows};
use super::row_column::RowColumn;
use super::rows::offsets_of;
use crate::base::error::{Error, Result};
use crate::base::results::Neighbors;
use crate::base::runtime::lock;
use crate::base::{column, headroom};
use crate::candidates::ranking::{Ranked, Ranking, keep_first};
use crate::candidates::{RowsSoFar, RunsARow, UNSETTLED};
use crate::exec::sink::{
    Coverage, Demand, Detail, Found, LEAST_MEASURED_PART, Part, Run, RunContents, Sink,
};

/// In place of a row's length while a thread has it to itself.
const CLAIMED: u32 = u32::MAX;
/// An atomic update waits for every store before it, so this many rows are claimed together.
const RUNS_AT_ONCE: usize = 32;
/// Points lie all over memory, and are asked for this many runs early.
const AHEAD: usize = 4;

struct RankingRoom {
    ranked: Vec<Ranked>,
    values: Vec<f64>,
}

pub struct BestRows<'s> {
    ranking: &'s dyn Ranking,
    first_row: u32,
    k: usize,
    lens: Vec<AtomicU32>,
    ids: RowColumn<u32>,
    values: Option<RowColumn<f64>>,
    unsettled: Mutex<Vec<u32>>,
    /// From the first batch that is inserted on.
    insertion: Mutex<Option<Insertion>>,
    /// The bits of the greatest rank that the last entry of a full row has had.
    worst_kth: AtomicU64,
}

impl<'s> BestRows<'s> {
    pub fn new(
        ranking: &'s dyn Ranking,
        rows: Range<u32>,
        k: usize,
        with_values: bool,
    ) -> Result<Self> {
        let len = rows.len().saturating_mul(k);
        Ok(Self {
            ranking,
            first_row: rows.start,
            k,
            lens: column::zeroed(rows.len())?,
            ids: RowColumn::new(len)?,
            values: with_values.then(|| RowColumn::new(len)).transpose()?,
            unsettled: Mutex::default(),
            insertion: Mutex::default(),
            worst_kth: AtomicU64::new(f64::NEG_INFINITY.to_bits()),
        })
    }

    /// The sink for one pass. Passes on different queries may run at once.
    pub fn sink(&self, runs: RunsARow) -> impl Sink + '_ {
        BestRowSink { rows: self, runs }
    }

    pub fn finish(self) -> Result<Neighbors> {
        let offsets =
            offsets_of(&self.lens.into_iter().map(AtomicU32::into_inner).collect::<Vec<_>>())?;
        // SAFETY: a row's length is stored only once so much of it has been written in each column.
        let (ids, values) = unsafe {
            (
                self.ids.into_rows(&offsets, self.k)?,
                self.values.map(|values| values.into_rows(&offsets, self.k)),
            )
        };
        let (first_row, distances) = (self.first_row, values.transpose()?);
        Ok(Neighbors { first_row, offsets, ids, distances, stats: Default::default() })
    }

    /// Out of range for a query that has no row here.
    fn row_of(&self, run: &Run) -> usize {
        run.left_id.wrapping_sub(self.first_row) as usize
    }

    /// Starts loading the rows of `claimed` runs, and the lengths of the `next`.
    fn prefetch(&self, claimed: &[Run], next: &[Run]) {
        for run in next.iter().take(RUNS_AT_ONCE) {
            column::prefetch(self.lens.as_ptr().wrapping_add(self.row_of(run)));
        }
        let rows = claimed.iter().map(|run| self.row_of(run));
        self.ids.prefetch(rows.clone(), self.k);
        self.values.iter().for_each(|values| values.prefetch(rows.clone(), self.k));
    }

    /// Claims the rows of all `runs` or of none, and returns their lengths.
    fn claim(&self, runs: &[Run]) -> Result<[u32; RUNS_AT_ONCE]> {
        let length_of = |run: &Run| self.lens.get(self.row_of(run));
        let mut known_lens = [0; RUNS_AT_ONCE];
        for (claimed, run) in runs.iter().enumerate() {
            known_lens[claimed] =
                length_of(run).map_or(CLAIMED, |len| len.swap(CLAIMED, Ordering::Acquire));
            if known_lens[claimed] == CLAIMED {
                for (len, known) in runs[..claimed].iter().filter_map(length_of).zip(known_lens) {
                    len.store(known, Ordering::Release);
                }
                return Err(Error::device_fault("it answered a query that it was not given"));
            }
        }
        Ok(known_lens)
    }

    /// Nearly every call only reads, so threads do not contend.
    fn note_kth(&self, rank: f64) {
        let raised = |worst| (rank > f64::from_bits(worst)).then_some(rank.to_bits());
        _ = self.worst_kth.fetch_update(Ordering::Relaxed, Ordering::Relaxed, raised);
    }

    /// Ranks the ids of a `run` with what its row has, and returns its new length.
    ///
    /// # Safety
    /// This thread must have claimed the row when its length was `known`.
    unsafe fn merge(&self, part: &Part, run: &Run, known: u32, scratch: &mut RankingRoom) -> usize {
        let (left_id, ids) = (run.left_id, part.ids_of(run));
        let (RankingRoom { ranked, values }, ranking) = (scratch, self.ranking);
        let start = (left_id - self.first_row) as usize * self.k;
        if known == 0 && ids.len() == self.k && ranking.confirm(left_id, ids, values) {
            // SAFETY: k entries go into the claimed row, which has room for k.
            unsafe {
                self.ids.write(start, ids);
                self.values.iter().for_each(|column| column.write(start, &values[..self.k]));
            }
            self.note_kth(values[self.k - 1] * ranking.sign());
            return self.k;
        }
        ranked.clear();
        let (known, sign) = (known as usize, ranking.sign());
        // SAFETY: so much of the claimed row has been written in each column.
        let (known_ids, known_values) = unsafe {
            (self.ids.read(start, known), self.values.as_ref().map(|it| it.read(start, known)))
        };
        match known_values {
            Some(values) => {
                ranked.extend(values.iter().zip(known_ids).map(|(it, &id)| (it * sign, id)))
            }
            None if known > 0 => ranking.rank(left_id, known_ids, ranked),
            None => {}
        }
        match part.contents {
            RunContents::Ids => ranking.rank(left_id, ids, ranked),
            RunContents::IdsAndSums => {
                ranking.rank_by_sums(left_id, ids, part.sums_of(run), ranked)
            }
        }
        keep_first(ranked, self.k);
        if let Some(&(rank, _)) = ranked.get(self.k - 1) {
            self.note_kth(rank);
        }
        for (at, &(rank, id)) in (start..).zip(&*ranked) {
            // SAFETY: at most k entries go into the claimed row, which has room for k.
            unsafe {
                self.ids.write(at, &[id]);
                self.values.iter().for_each(|column| column.write(at, &[rank * sign]));
            }
        }
        ranked.len()
    }

    fn add(&self, part: &Part) -> Result<()> {
        // A row's new entries are ranked together with those that it has.
        headroom::check_for::<Ranked>(4 * self.k)?;
        let mut scratch = RankingRoom { ranked: Vec::new(), values: vec![0.0; self.k] };
        let mut unsettled = Vec::new();
        for (first, runs) in (0..).step_by(RUNS_AT_ONCE).zip(part.runs.chunks(RUNS_AT_ONCE)) {
            let known_lens = self.claim(runs)?;
            self.prefetch(runs, &part.runs[first + runs.len()..]);
            for (ahead, (run, known)) in (first + AHEAD..).zip(runs.iter().zip(known_lens)) {
                if part.contents == RunContents::Ids
                    && let Some(run) = part.runs.get(ahead).filter(|run| run.start != UNSETTLED)
                {
                    self.ranking.prefetch(run.left_id, part.ids_of(run));
                }
                let len = if run.start == UNSETTLED {
                    unsettled.push(run.left_id);
                    known
                } else {
                    // SAFETY: `claim` has just given this thread the row, and its length.
                    unsafe { self.merge(part, run, known, &mut scratch) as u32 }
                };
                self.lens[self.row_of(run)].store(len, Ordering::Release);
            }
        }
        if !unsettled.is_empty() {
            let mut all = lock(&self.unsettled);
            column::grow(&mut all, unsettled.len())?;
            all.extend(unsettled);
        }
        Ok(())
    }
}

impl ShortRows for BestRows<'_> {
    fn prefetch_row(&self, left_id: u32) {
        let row = left_id.wrapping_sub(self.first_row) as usize;
        column::prefetch(self.lens.as_ptr().wrapping_add(row));
        self.ids.prefetch_ends(row, self.k);
        self.values.iter().for_each(|values| values.prefetch_ends(row, self.k));
    }

    fn insert(&self, left_id: u32, entry @ (rank, id): Ranked) -> Result<Option<f64>> {
        let values = self.values.as_ref().expect("a search that inserts keeps its ranks");
        let run = Run { left_id, start: 0, len: 0 };
        let [known, ..] = self.claim(&[run])?;
        let (row, sign, mut len) = (self.row_of(&run), self.ranking.sign(), known as usize);
        let start = row * self.k;
        // SAFETY: this thread has claimed the row, so much of which has been written in each column.
        let (ids, ranks) = unsafe { (self.ids.read(start, len), values.read(start, len)) };
        let last_before = (0..len).rev().find(|&at| (ranks[at] * sign, ids[at]) <= entry);
        let at = last_before.map_or(0, |at| at + 1);
        if at < self.k && last_before.is_none_or(|at| ids[at] != id) {
            len = self.k.min(len + 1);
            // SAFETY: these places lie in the claimed row, and all but the last have been written.
            unsafe {
                self.ids.insert(start + at..start + len, id);
                values.insert(start + at..start + len, rank * sign);
            }
        }
        // SAFETY: the row is still claimed, and a full one has been written to its end.
        let kth = (len == self.k).then(|| unsafe { values.read(start + len - 1, 1)[0] } * sign);
        kth.inspect(|&rank| self.note_kth(rank));
        self.lens[row].store(len as u32, Ordering::Release);
        Ok(kth)
    }
}

impl RowsSoFar for BestRows<'_> {
    fn rows(&self) -> Range<u32> {
        self.first_row..self.first_row + self.lens.len() as u32
    }

    fn kth(&self, left_id: u32) -> Option<Ranked> {
        self.entry(left_id, self.k.checked_sub(1)?)
    }

    fn entry(&self, left_id: u32, before: usize) -> Option<Ranked> {
        let row = (left_id - self.first_row) as usize;
        // Only a row that is long enough is claimed here, and only another reader can have it meanwhile.
        let claim = |len| (len != CLAIMED && len as usize > before).then_some(CLAIMED);
        let len = loop {
            match self.lens[row].fetch_update(Ordering::Acquire, Ordering::Relaxed, claim) {
                Ok(len) => break len,
                Err(CLAIMED) => std::hint::spin_loop(),
                Err(_) => return None,
            }
        };
        let at = row * self.k + before;
        // SAFETY: this thread has claimed the row, which has been written past that entry.
        let (id, value) =
            unsafe { (self.ids.read(at, 1)[0], self.values.as_ref().map(|it| it.read(at, 1)[0])) };
        self.lens[row].store(len, Ordering::Release);
        let stored = value.map(|value| value * self.ranking.sign());
        Some((stored.unwrap_or_else(|| self.ranking.rank_of(left_id, id)), id))
    }

    fn worst_kth(&self) -> Option<f64> {
        let is_full = |len: &AtomicU32| len.load(Ordering::Acquire) as usize == self.k;
        let are_full = self.lens.par_chunks(1 << 14).all(|lens| lens.iter().all(is_full));
        are_full.then(|| f64::from_bits(self.worst_kth.load(Ordering::Relaxed)))
    }

    fn take_unsettled(&self) -> Vec<u32> {
        let mut rows = std::mem::take(&mut *lock(&self.unsettled));
        rows.par_sort_unstable();
        rows.dedup();
        rows
    }
}

struct BestRowSink<'s> {
    rows: &'s BestRows<'s>,
    runs: RunsARow,
}

impl Sink for BestRowSink<'_> {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::WholeRows, detail: Detail::Ids }
    }

    fn least_part(&self) -> usize {
        LEAST_MEASURED_PART
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        match self.runs {
            RunsARow::One => found.parts.par_iter().try_for_each(|part| self.rows.add(part)),
            RunsARow::Many => coalesce(&found.parts, |part| self.rows.add(part)),
            RunsARow::Short | RunsARow::Mirrored => {
                let (rows, kept) = (self.rows, lock(&self.rows.insertion).take());
                let mut insertion = kept.map_or_else(|| Insertion::new(rows.rows()), Ok)?;
                insertion.add(rows, rows.ranking, &found.parts, self.runs)?;
                *lock(&rows.insertion) = Some(insertion);
                Ok(())
            }
        }
    }
}
