//! The sink that keeps each query's k nearest.
//!
//! A run holds at least the k nearest points of one block, and the definition ranks them with what
//! the row has already. So a query may be answered twice, and a search can simply be redone.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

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
/// Rows and points lie all over memory, and are asked for this many runs early.
const AHEAD: usize = 4;

/// A candidate's rank and id. The rank is its distance, or its similarity negated.
pub type Ranked = (f64, u32);

pub trait Ranking: Sync {
    /// Adds those of `ids` that are within any threshold.
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>);

    /// Starts loading what [`rank`](Self::rank) will read.
    fn prefetch(&self, _left_id: u32, _ids: &[u32]) {}

    /// What turns a rank into the value that a result holds: 1 or −1.
    fn sign(&self) -> f64;
}

/// Sorts candidates, and keeps the first `k` distinct ones.
pub fn keep_first(ranked: &mut Vec<Ranked>, k: usize) {
    let is_before = |a: &Ranked, b: &Ranked| a.0 < b.0 || (a.0 == b.0 && a.1 < b.1);
    if !ranked.is_sorted_by(is_before) {
        // Adding zero makes −0 equal to 0.
        ranked.sort_unstable_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0)).then(a.1.cmp(&b.1)));
        ranked.dedup_by_key(|&mut (_, id)| id);
    }
    ranked.truncate(k);
}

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

    fn prefetch(&self, row: usize, k: usize) {
        let (start, last) = (row.wrapping_mul(k), k.clamp(1, 32) - 1);
        for at in (0..last).step_by(64 / size_of::<T>()).chain([last]) {
            column::prefetch(self.1.wrapping_add(start.wrapping_add(at)));
        }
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

    fn prefetch(&self, part: &Part, number: usize) {
        let row_of = |run: &Run| run.left_id.wrapping_sub(self.first_row) as usize;
        if let Some(run) = part.runs.get(number + AHEAD).filter(|run| run.start != UNSETTLED) {
            self.ranking.prefetch(run.left_id, part.ids_of(run));
            self.ids.prefetch(row_of(run), self.k);
            self.values.iter().for_each(|values| values.prefetch(row_of(run), self.k));
        }
        if let Some(run) = part.runs.get(number + AHEAD + RUNS_AT_ONCE) {
            column::prefetch(self.lens.as_ptr().wrapping_add(row_of(run)));
        }
    }

    fn add(&self, part: &Part) -> Result<()> {
        let (mut ranked, mut unsettled, sign) = (Vec::new(), Vec::new(), self.ranking.sign());
        let length_of =
            |run: &Run| self.lens.get(run.left_id.wrapping_sub(self.first_row) as usize);
        let mut known_lens = [0; RUNS_AT_ONCE];
        for (first, runs) in (0..).step_by(RUNS_AT_ONCE).zip(part.runs.chunks(RUNS_AT_ONCE)) {
            for (claimed, run) in runs.iter().enumerate() {
                known_lens[claimed] =
                    length_of(run).map_or(CLAIMED, |len| len.swap(CLAIMED, Ordering::Acquire));
                if known_lens[claimed] == CLAIMED {
                    for (len, known) in runs[..claimed].iter().filter_map(length_of).zip(known_lens)
                    {
                        len.store(known, Ordering::Release);
                    }
                    return Err(Error::device_fault("it answered a query that it was not given"));
                }
            }
            for (number, (run, &known)) in (first..).zip(runs.iter().zip(&known_lens)) {
                self.prefetch(part, number);
                let row = (run.left_id - self.first_row) as usize;
                ranked.clear();
                if known > 0 {
                    // SAFETY: this thread has claimed the row, of which so much has been written.
                    let ids = unsafe {
                        std::slice::from_raw_parts(self.ids.1.add(row * self.k), known as usize)
                    };
                    self.ranking.rank(run.left_id, ids, &mut ranked);
                }
                match run.start {
                    UNSETTLED => unsettled.push(run.left_id),
                    _ => self.ranking.rank(run.left_id, part.ids_of(run), &mut ranked),
                }
                keep_first(&mut ranked, self.k);
                for (at, &(rank, id)) in (row * self.k..).zip(&ranked) {
                    // SAFETY: at most k entries go into the claimed row, which has room for k. Only
                    // `kth_id` reads it unclaimed, and atomically.
                    unsafe {
                        AtomicU32::from_ptr(self.ids.1.add(at)).store(id, Ordering::Relaxed);
                        self.values.iter().for_each(|values| values.1.add(at).write(rank * sign));
                    }
                }
                self.lens[row].store(ranked.len() as u32, Ordering::Release);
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
