//! A column of rows that each have room for k entries, and that many threads fill at once.

use std::ops::Range;

use super::rows::expand_rows;
use crate::base::column;
use crate::base::error::Result;

/// The spare capacity of a column, for threads that have claimed disjoint rows of it.
pub struct RowColumn<T> {
    column: Vec<T>,
    start: *mut T,
}

// SAFETY: the pointer is only used for rows that one thread alone has claimed.
unsafe impl<T: Send> Sync for RowColumn<T> {}
// SAFETY: it points into the `Vec`, which moves with it.
unsafe impl<T: Send> Send for RowColumn<T> {}

impl<T: bytemuck::Zeroable + Copy + Send + Sync> RowColumn<T> {
    pub fn new(len: usize) -> Result<Self> {
        let mut column = column::with_room(len)?;
        let start = column.as_mut_ptr();
        Ok(Self { column, start })
    }

    /// A scattered row costs a walk of the page tables, and only walks that start together overlap.
    pub fn prefetch(&self, rows: impl Iterator<Item = usize> + Clone, k: usize) {
        let last = k.clamp(1, 32) - 1;
        for at in (0..last).step_by(64 / size_of::<T>()).chain([last]) {
            rows.clone().for_each(|row| column::prefetch(self.start.wrapping_add(row * k + at)));
        }
    }

    /// Starts loading the first and the last entry of a row.
    pub fn prefetch_ends(&self, row: usize, k: usize) {
        for at in [row * k, (row + 1) * k - 1] {
            column::prefetch(self.start.wrapping_add(at));
        }
    }

    /// # Safety
    /// No other thread may read or write these entries meanwhile, and they must lie in the room.
    pub unsafe fn write(&self, start: usize, entries: &[T]) {
        // SAFETY: as the caller promises.
        unsafe { self.start.add(start).copy_from_nonoverlapping(entries.as_ptr(), entries.len()) };
    }

    /// # Safety
    /// These entries must have been written, and no other thread may write them meanwhile.
    pub unsafe fn read(&self, start: usize, len: usize) -> &[T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.start.add(start), len) }
    }

    /// Puts `entry` first in `places`, whose entries move up by one and lose their last.
    ///
    /// # Safety
    /// As for [`write`](Self::write). All but the last of these entries must have been written.
    pub unsafe fn insert(&self, places: Range<usize>, entry: T) {
        // SAFETY: as the caller promises.
        unsafe {
            let first = self.start.add(places.start);
            first.add(1).copy_from(first, places.len() - 1);
            first.write(entry);
        }
    }

    /// The rows end to end.
    ///
    /// # Safety
    /// Row `i` must have been written, from `i * k` on, for as long as `offsets` says.
    pub unsafe fn into_rows(mut self, offsets: &[u64], k: usize) -> Result<Vec<T>> {
        let len = offsets[offsets.len() - 1] as usize;
        if len == (offsets.len() - 1) * k {
            // SAFETY: every row is full, so all of these are written.
            unsafe { self.column.set_len(len) };
            return Ok(self.column);
        }
        let room = &self;
        expand_rows(offsets, |row, entry| {
            // SAFETY: the entry lies in the written part of its row.
            unsafe { *room.start.add(row as usize * k + entry - offsets[row as usize] as usize) }
        })
    }
}
