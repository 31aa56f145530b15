//! Sparse rows in the one form that the definition reads: by column, with no repeats and no zeros.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::base::error::{Error, Result};
use crate::base::{column, headroom};
use crate::data::sizes::Sizes;

/// Up to this magnitude no square or sum of the definition overflows.
const MOST_MAGNITUDE: f64 = 1e60;
/// If a row's largest weight is at least this, the product of two squared lengths cannot underflow.
const LEAST_LARGEST: f64 = 1e-60;
/// The sum of two sizes then fits the integers of a shader.
const MOST_ENTRIES: usize = 1 << 28;
/// The entries that one thread takes at a time.
const SHARE: usize = 1 << 15;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct Entry {
    pub column: u32,
    pub weight: f64,
}

pub struct SparseRows {
    /// A row that lost repeats or zeros leaves a gap before the next.
    entries: Vec<Entry>,
    starts: Vec<u64>,
    pub sizes: Sizes,
    /// Each row's sum of squares, as the definition has it.
    squares: Vec<f64>,
}

impl SparseRows {
    /// The `offsets` have been checked. `entry` gives what lies at a place that they span.
    /// `reweigh` sees each entry once its repeats have been added up.
    pub fn new(
        offsets: &[u64],
        entry: impl Fn(usize) -> Entry + Sync,
        reweigh: impl Fn(Entry) -> f64 + Sync,
    ) -> Result<Self> {
        let (len, first) = (offsets.len() - 1, offsets[0]);
        let starts = column::generate(len + 1, |row| offsets[row] - first)?;
        let mut entries: Vec<Entry> = column::zeroed(starts[len] as usize)?;
        let (mut sizes, mut squares) = (column::zeroed(len)?, column::zeroed(len)?);
        let step = (SHARE.saturating_mul(len) / entries.len().max(1)).clamp(1, SHARE);
        let entries_of = |row: usize| (starts[len.min(row + step)] - starts[row]) as usize;
        let rooms = column::cut(&mut entries, (0..len).step_by(step).map(entries_of));
        let fill =
            |share: usize, mut room: &mut [Entry], sizes: &mut [u32], squares: &mut [f64]| {
                for (row, (size, square)) in (share * step..).zip(sizes.iter_mut().zip(squares)) {
                    let places = offsets[row] as usize..offsets[row + 1] as usize;
                    let own = room.split_off_mut(..places.len()).expect("each entry has room");
                    own.iter_mut().zip(places).for_each(|(to, at)| *to = entry(at));
                    let own = tidy(own, &reweigh)?;
                    (*size, *square) = (own.len() as u32, checked_square(own, row)?);
                }
                Ok(())
            };
        let shares = (rooms, sizes.par_chunks_mut(step), squares.par_chunks_mut(step));
        let filled = (shares.into_par_iter().enumerate())
            .map(|(share, (room, sizes, squares))| fill(share, room, sizes, squares));
        // The first bad row is the one to name, whichever thread finds it.
        filled.find_first(Result::is_err).transpose()?;
        Ok(Self { entries, starts, sizes: Sizes::new(sizes), squares })
    }

    pub fn len(&self) -> usize {
        self.squares.len()
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[Entry] {
        &self.entries[self.starts[id as usize] as usize..][..self.sizes.of(id) as usize]
    }

    #[inline]
    pub fn square(&self, id: u32) -> f64 {
        self.squares[id as usize]
    }

    /// Where each row was given, with any gap after it.
    pub fn starts(&self) -> &[u64] {
        &self.starts
    }

    /// What lies at a place that [`starts`](Self::starts) span. A gap holds zeros.
    pub fn entry(&self, at: usize) -> Entry {
        self.entries[at]
    }
}

/// Sorts a row, adds repeats up in their order, and drops the zeros. Zeros fill the gap that this leaves.
fn tidy(row: &mut [Entry], reweigh: impl Fn(Entry) -> f64) -> Result<&[Entry]> {
    if !row.is_sorted_by_key(|it| it.column) {
        headroom::check_for::<Entry>(row.len())?;
        row.sort_by_key(|it| it.column);
    }
    let (mut next, mut kept) = (0, 0);
    while let Some(&Entry { column, mut weight }) = row.get(next) {
        next += 1;
        while let Some(repeat) = row.get(next).filter(|it| it.column == column) {
            (weight, next) = (weight + repeat.weight, next + 1);
        }
        if weight != 0.0 {
            row[kept] = Entry { column, weight: reweigh(Entry { column, weight }) };
            kept += 1;
        }
    }
    row[kept..].fill(Entry::zeroed());
    Ok(&row[..kept])
}

fn checked_square(entries: &[Entry], row: usize) -> Result<f64> {
    let weights = || entries.iter().map(|it| it.weight);
    let problem = match weights().find(|it| !(-MOST_MAGNITUDE..=MOST_MAGNITUDE).contains(it)) {
        Some(weight) if weight.is_finite() => {
            format!("{weight:e}, and a weight must be at most 1e60 in magnitude")
        }
        Some(weight) => format!("{weight}, and weights must be finite"),
        None if entries.len() > MOST_ENTRIES => {
            format!("{} entries, and may have 2^28", entries.len())
        }
        None if !entries.is_empty() && weights().all(|it| it.abs() < LEAST_LARGEST) => {
            "only values below 1e-60, which are too small for a cosine; scale the row up".into()
        }
        None => return Ok(weights().fold(0.0, |sum, weight| sum + weight * weight)),
    };
    Err(Error::in_row(row, problem))
}
