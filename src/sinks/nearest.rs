//! The sink that keeps each query's k nearest.
//!
//! A run holds at least the k nearest points of one block, and the definition ranks them with what
//! the row has already. So a query may be answered twice, and a search can simply be redone.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use super::ranking::{Ranked, Ranking, keep_first};
use super::rows::offsets_of;
use super::{Coverage, Detail, Found, KthIds, Part, Run, Sink};
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::results::Neighbors;
use crate::base::runtime::lock;

/// In place of a run's start: the device could not tell the query's nearest.
pub const UNSETTLED: u32 = u32::MAX;
/// In place of a row's length while a thread writes it.
const CLAIMED: u32 = u32::MAX;
/// An atomic update waits for every store before it, so this many rows are claimed together.
const RUNS_AT_ONCE: usize = 32;
/// Points lie all over memory, and are asked for this many runs early.
const AHEAD: usize = 4;

/// The spare capacity of a column, for threads that have claimed disjoint rows of it.
struct Room<T>(Vec<T>, *mut T);

// SAFETY: the pointer is only used for rows that one thread alone has claimed.
unsafe impl<T: Send> Sync for Room<T> {}
// SAFETY: it points into the `Vec`, which moves with it.
unsafe impl<T: Send> Send for Room<T> {}

impl<T: bytemuck::Zeroable + Copy + Send + Sync> Room<T> {
    fn new(len: usize) -> Result<Self> {
        let mut column = column::with_room(len)?;
        let start = column.as_mut_ptr();
        Ok(Self(column, start))
    }

    /// A scattered row costs a walk of the page tables, and only walks that start together overlap.
    fn prefetch(&self, rows: impl Iterator<Item = usize> + Clone, k: usize) {
        let last = k.clamp(1, 32) - 1;
        for at in (0..last).step_by(64 / size_of::<T>()).chain([last]) {
            rows.clone().for_each(|row| column::prefetch(self.1.wrapping_add(row * k + at)));
        }
    }

    /// # Safety
    /// No other thread may read or write these entries meanwhile, and they must lie in the room.
    unsafe fn write(&self, start: usize, entries: &[T]) {
        // SAFETY: as the caller promises.
        unsafe { self.1.add(start).copy_from_nonoverlapping(entries.as_ptr(), entries.len()) };
    }

    /// The rows end to end.
    ///
    /// # Safety
    /// Row `i` must have been written, from `i * k` on, for as long as `offsets` says.
    unsafe fn into_rows(mut self, offsets: &[u64], k: usize) -> Result<Vec<T>> {
        let len = offsets[offsets.len() - 1] as usize;
        if len == (offsets.len() - 1) * k {
            // SAFETY: every row is full, so all of these are written.
            unsafe { self.0.set_len(len) };
            return Ok(self.0);
        }
        let room = &self;
        super::expand_rows(offsets, |row, entry| {
            // SAFETY: the entry lies in the written part of its row.
            unsafe { *room.1.add(row as usize * k + entry - offsets[row as usize] as usize) }
        })
    }
}

struct Scratch {
    ranked: Vec<Ranked>,
    values: Vec<f64>,
}

pub struct NearestRows<'s> {
    ranking: &'s dyn Ranking,
    first_row: u32,
    k: usize,
    lens: Vec<AtomicU32>,
    ids: Room<u32>,
    values: Option<Room<f64>>,
    unsettled: Mutex<Vec<u32>>,
}

impl<'s> NearestRows<'s> {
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
            ids: Room::new(len)?,
            values: with_values.then(|| Room::new(len)).transpose()?,
            unsettled: Mutex::default(),
        })
    }

    /// The queries that a device has given up on since the last call, in order.
    pub fn take_unsettled(&self) -> Vec<u32> {
        let mut rows = std::mem::take(&mut *lock(&self.unsettled));
        rows.par_sort_unstable();
        rows.dedup();
        rows
    }

    /// The last id of a row that is full.
    pub fn kth_id(&self, left_id: u32) -> Option<u32> {
        let row = (left_id - self.first_row) as usize;
        let is_full = self.k > 0 && self.lens[row].load(Ordering::Acquire) as usize == self.k;
        // SAFETY: all k of the row have been written, and any later write to it is atomic.
        let last = || unsafe { AtomicU32::from_ptr(self.ids.1.add((row + 1) * self.k - 1)) };
        is_full.then(|| last().load(Ordering::Relaxed))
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

    /// Ranks `ids` with what a row has, and returns its new length.
    ///
    /// # Safety
    /// This thread must have claimed the row when its length was `known`.
    unsafe fn merge(&self, left_id: u32, known: u32, ids: &[u32], scratch: &mut Scratch) -> usize {
        let (Scratch { ranked, values }, ranking) = (scratch, self.ranking);
        let start = (left_id - self.first_row) as usize * self.k;
        if known == 0 && ids.len() == self.k && ranking.confirm(left_id, ids, values) {
            // SAFETY: k entries go into the claimed row. It has never been full, so `kth_id` is not reading it.
            unsafe {
                self.ids.write(start, ids);
                self.values.iter().for_each(|column| column.write(start, &values[..self.k]));
            }
            return self.k;
        }
        ranked.clear();
        if known > 0 {
            // SAFETY: so much of the claimed row has been written.
            let ids = unsafe { std::slice::from_raw_parts(self.ids.1.add(start), known as usize) };
            ranking.rank(left_id, ids, ranked);
        }
        ranking.rank(left_id, ids, ranked);
        keep_first(ranked, self.k);
        let sign = ranking.sign();
        for (at, &(rank, id)) in (start..).zip(&*ranked) {
            // SAFETY: at most k entries go into the claimed row, which has room for k. Only
            // `kth_id` reads it unclaimed, and atomically.
            unsafe {
                AtomicU32::from_ptr(self.ids.1.add(at)).store(id, Ordering::Relaxed);
                self.values.iter().for_each(|column| column.write(at, &[rank * sign]));
            }
        }
        ranked.len()
    }

    fn add(&self, part: &Part) -> Result<()> {
        let mut scratch = Scratch { ranked: Vec::new(), values: vec![0.0; self.k] };
        let mut unsettled = Vec::new();
        for (first, runs) in (0..).step_by(RUNS_AT_ONCE).zip(part.runs.chunks(RUNS_AT_ONCE)) {
            let known_lens = self.claim(runs)?;
            self.prefetch(runs, &part.runs[first + runs.len()..]);
            for (ahead, (run, known)) in (first + AHEAD..).zip(runs.iter().zip(known_lens)) {
                if let Some(run) = part.runs.get(ahead).filter(|run| run.start != UNSETTLED) {
                    self.ranking.prefetch(run.left_id, part.ids_of(run));
                }
                let len = if run.start == UNSETTLED {
                    unsettled.push(run.left_id);
                    known
                } else {
                    // SAFETY: `claim` has just given this thread the row, and its length.
                    unsafe { self.merge(run.left_id, known, part.ids_of(run), &mut scratch) as u32 }
                };
                self.lens[self.row_of(run)].store(len, Ordering::Release);
            }
        }
        if !unsettled.is_empty() {
            lock(&self.unsettled).extend(unsettled);
        }
        Ok(())
    }
}

impl Sink for &NearestRows<'_> {
    fn demand(&self) -> (Coverage, Detail) {
        (Coverage::WholeRows, Detail::Ids)
    }

    fn least_part(&self) -> usize {
        super::LEAST_MEASURED_PART
    }

    fn kth_ids(&self) -> Box<KthIds<'_>> {
        Box::new(|left_id| self.kth_id(left_id))
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        found.parts.par_iter().try_for_each(|part| self.add(part))
    }
}
