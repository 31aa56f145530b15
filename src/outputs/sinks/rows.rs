//! The sink that puts each run in its row, once the rows' lengths are known.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::pieces;
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::exec::sink::{Coverage, Demand, Detail, Found, Part, Sink};

/// Runs whose cache misses are taken together.
const RUNS_AT_ONCE: usize = 64;
/// Rows or entries that one thread takes at a time.
const SHARE: usize = 1 << 14;

/// Compressed sparse rows.
#[derive(PartialEq)]
pub struct RowIds {
    pub offsets: Vec<u64>,
    pub ids: Vec<u32>,
}

pub struct RowSink {
    first_row: u32,
    offsets: Vec<u64>,
    /// How much of each row, from its start, is still unclaimed.
    vacant: Vec<AtomicU32>,
    ids: Vec<u32>,
    filled: u64,
    /// Rows that came in several runs, and so have to be sorted at the end.
    pieced: Vec<u32>,
    coverage: Coverage,
    sorted: bool,
}

/// The spare capacity of the ids, for threads that have claimed disjoint parts of it.
struct SharedIds(*mut u32);

// SAFETY: the pointer is only used for parts that one thread alone has claimed.
unsafe impl Sync for SharedIds {}

impl RowSink {
    pub fn new(
        first_row: u32,
        lengths: Vec<u32>,
        coverage: Coverage,
        sorted: bool,
    ) -> Result<Self> {
        let offsets = offsets_of(&lengths)?;
        let ids = column::with_room(usize::try_from(offsets[lengths.len()]).unwrap_or(usize::MAX))?;
        let vacant = lengths.into_iter().map(AtomicU32::new).collect();
        Ok(Self {
            first_row,
            offsets,
            vacant,
            ids,
            filled: 0,
            pieced: Vec::new(),
            coverage,
            sorted,
        })
    }

    pub fn finish(mut self) -> Result<RowIds> {
        if Some(&self.filled) != self.offsets.last() {
            return Err(miscounted());
        }
        // SAFETY: claims are disjoint and inside their rows, each was written, and they add up to
        // the length of all rows.
        unsafe { self.ids.set_len(self.filled as usize) };
        pieces::sort_rows(&self.offsets, &mut self.ids, self.pieced);
        Ok(RowIds { offsets: self.offsets, ids: self.ids })
    }

    /// Copies a part's runs to their rows, and returns the rows that it completed from pieces.
    fn place(&self, part: &Part, longest_sorted: u32, room: &SharedIds) -> Result<Vec<u32>> {
        let mut pieced = Vec::new();
        let mut places = [0; RUNS_AT_ONCE];
        for runs in part.runs.chunks(RUNS_AT_ONCE) {
            let rows = runs.iter().map(|run| (run.left_id - self.first_row) as usize);
            // Plain loads overlap their cache misses, and an atomic update waits for every store
            // before it. So: all loads, then all claims, then all copies.
            black_box(rows.clone().fold(0, |all, row| {
                all ^ self.offsets[row] ^ u64::from(self.vacant[row].load(Relaxed))
            }));
            for ((run, row), place) in runs.iter().zip(rows).zip(&mut places) {
                let claim = self.vacant[row]
                    .fetch_update(Relaxed, Relaxed, |vacant| vacant.checked_sub(run.len));
                let vacant = claim.map_err(|_| miscounted())? - run.len;
                *place = (self.offsets[row] + u64::from(vacant)) as usize;
                let is_piece =
                    run.len > 0 && u64::from(run.len) < self.offsets[row + 1] - self.offsets[row];
                if self.sorted && is_piece && vacant == 0 {
                    pieced.push(row as u32);
                }
            }
            for (run, &place) in runs.iter().zip(&places) {
                let ids = part.ids_of(run);
                // SAFETY: the claim gave this thread alone `run.len` elements at `place`, inside
                // a row and so inside the capacity. The copy initialises them.
                let placed = unsafe {
                    room.0.add(place).copy_from_nonoverlapping(ids.as_ptr(), ids.len());
                    std::slice::from_raw_parts_mut(room.0.add(place), ids.len())
                };
                if self.sorted && run.len > longest_sorted {
                    placed.sort_unstable();
                }
            }
        }
        Ok(pieced)
    }
}

impl Sink for RowSink {
    fn demand(&self) -> Demand {
        Demand {
            coverage: self.coverage,
            detail: if self.sorted { Detail::SortedIds } else { Detail::Ids },
        }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        let room = SharedIds(self.ids.as_mut_ptr());
        let place =
            |part: &Part| Ok((part.matches(), self.place(part, found.longest_sorted, &room)?));
        for (matches, pieced) in found.parts.par_iter().map(place).collect::<Result<Vec<_>>>()? {
            self.filled += matches as u64;
            column::grow(&mut self.pieced, pieced.len())?;
            self.pieced.extend(pieced);
        }
        Ok(())
    }
}

fn miscounted() -> Error {
    Error::device_fault("a row's matches differ from its count")
}

pub(super) fn offsets_of(lengths: &[u32]) -> Result<Vec<u64>> {
    let sum = |lengths: &[u32]| lengths.iter().map(|&len| u64::from(len)).sum::<u64>();
    let mut starts: Vec<u64> = lengths.par_chunks(SHARE).map(sum).collect();
    starts.iter_mut().fold(0, |total, start| total + std::mem::replace(start, total));
    let mut offsets = column::zeroed(lengths.len() + 1)?;
    (offsets[1..].par_chunks_mut(SHARE), lengths.par_chunks(SHARE), starts)
        .into_par_iter()
        .for_each(|(ends, lengths, mut total)| {
            for (end, &len) in ends.iter_mut().zip(lengths) {
                total += u64::from(len);
                *end = total;
            }
        });
    Ok(offsets)
}

/// A column with `element(row, entry)` for each entry of each row.
pub fn expand_rows<T: Zeroable + Send>(
    offsets: &[u64],
    element: impl Fn(u32, usize) -> T + Sync,
) -> Result<Vec<T>> {
    let len = offsets[offsets.len() - 1] as usize;
    let mut column = column::with_room(len)?;
    let fill = |(share, room): (usize, &mut [MaybeUninit<T>])| {
        let (first, mut at) = (share * SHARE, 0);
        let mut row = offsets.partition_point(|&offset| offset <= first as u64) - 1;
        while at < room.len() {
            let end = room.len().min(offsets[row + 1] as usize - first);
            for (entry, slot) in (first + at..).zip(&mut room[at..end]) {
                slot.write(element(row as u32, entry));
            }
            (row, at) = (row + 1, end);
        }
    };
    column.spare_capacity_mut()[..len].par_chunks_mut(SHARE).enumerate().for_each(fill);
    // SAFETY: `fill` writes every element of its share, and the shares cover `len`.
    unsafe { column.set_len(len) };
    Ok(column)
}
