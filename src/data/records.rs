//! The items of a block, in the one form that both engines read.
//!
//! It is stored column by column, so that threads that take adjacent items read adjacent memory:
//! the heads, each column of the measure's data, each column of 64-bit signatures, and then the
//! tails of the items that are longer than their columns.

use std::ops::Range;

use rayon::prelude::*;

use crate::base::column::{self, prefetch};
use crate::base::error::Result;
use crate::exec::Side;

/// A head is an id, a length, where the tail starts, and a word of the measure's.
pub type Quad = [u32; 4];

/// A GPU leaves a longer comparison to the host. One has to end well within the 65,535 loop
/// iterations that old lavapipe allows.
pub const MOST_STEPS: u32 = 24_000;

/// Signatures are read this many at a time, so each column is padded.
const SIGNATURE_STEP: usize = 32;
/// Items lie all over memory, so each is asked for this many steps early.
pub const AHEAD: usize = 4;
/// What one thread packs at a time stays in its cache.
const CHUNK_QUADS: usize = 1 << 13;

/// A record on the right that a filter has passed.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub place: u32,
    /// The algorithm's note of how it was found.
    pub tag: u32,
}

impl Candidate {
    pub fn at(place: u32) -> Self {
        Self { place, tag: 0 }
    }
}

/// The columns that each record has after its head.
#[derive(Clone, Copy)]
pub struct Shape {
    pub columns: usize,
    pub signature_columns: usize,
}

impl Shape {
    /// The bytes of `len` records, without their tails.
    pub fn bytes(self, len: u64) -> u64 {
        16 * (1 + self.columns as u64) * len
            + 8 * self.signature_columns as u64 * (len + SIGNATURE_STEP as u64)
    }
}

/// Zeroed room for some items, one after another.
pub struct Chunk<'c> {
    pub places: Range<usize>,
    /// Each item has its head here, and then its columns.
    pub rows: &'c mut [Quad],
    pub signatures: &'c mut [u64],
    pub tails: &'c mut [Quad],
    pub tails_at: usize,
}

pub struct Records {
    pub side: Side,
    pub shape: Shape,
    pub len: usize,
    /// The greatest grade that any chunk reported.
    pub grade: u8,
    /// The quads have this type for the signatures' alignment.
    quads: Vec<[u64; 2]>,
}

impl Records {
    /// `tail_quads` tells how many some items need. `fill` returns its chunk's grade.
    pub fn build(
        side: Side,
        shape: Shape,
        len: usize,
        tail_quads: impl Fn(Range<usize>) -> usize + Sync,
        fill: impl Fn(Chunk) -> u8 + Sync,
    ) -> Result<Self> {
        let (width, signature_width) = (1 + shape.columns, shape.signature_columns);
        let step = column::share_of(len, CHUNK_QUADS / width).next_multiple_of(SIGNATURE_STEP);
        let places = |chunk: usize| chunk * step..len.min((chunk + 1) * step);
        let tail_lens: Vec<usize> = (0..len.div_ceil(step))
            .into_par_iter()
            .map(|chunk| tail_quads(places(chunk)))
            .collect();
        let padded = len.next_multiple_of(SIGNATURE_STEP);
        let mut tails_at = width * len + signature_width * padded / 2;
        let mut quads: Vec<[u64; 2]> = column::zeroed(tails_at + tail_lens.iter().sum::<usize>())?;

        let (columns, tails) = quads.split_at_mut(tails_at);
        let (columns, signatures) = columns.split_at_mut(width * len);
        let columns: &mut [Quad] = bytemuck::cast_slice_mut(columns);
        let mut columns: Vec<_> =
            columns.chunks_mut(len.max(1)).map(|column| column.chunks_mut(step)).collect();
        let mut signatures: Vec<_> = (signatures.as_flattened_mut().chunks_mut(padded.max(1)))
            .map(|column| column.chunks_mut(step))
            .collect();
        let rooms =
            column::cut(bytemuck::cast_slice_mut(tails), tail_lens).into_iter().map(|tails| {
                let columns: Vec<_> = columns.iter_mut().filter_map(Iterator::next).collect();
                let signatures: Vec<_> = signatures.iter_mut().filter_map(Iterator::next).collect();
                tails_at += tails.len();
                (columns, signatures, tails_at - tails.len(), tails)
            });
        let rooms = rooms.collect::<Vec<_>>().into_par_iter().enumerate();
        let grades = rooms.map(|(chunk, (columns, signature_columns, tails_at, tails))| {
            let places = places(chunk);
            let mut rows = column::filled([0; 4], places.len() * width)?;
            let mut signatures = column::filled(0, places.len() * signature_width)?;
            let grade = fill(Chunk {
                places,
                rows: &mut rows,
                signatures: &mut signatures,
                tails,
                tails_at,
            });
            transpose(&rows, columns);
            transpose(&signatures, signature_columns);
            Ok(grade)
        });
        let grade = grades.try_reduce(|| 0, |a, b| Ok(a.max(b)))?;
        Ok(Self { side, shape, len, grade, quads })
    }

    #[inline(always)]
    pub fn quads(&self) -> &[Quad] {
        bytemuck::cast_slice(&self.quads)
    }

    #[inline(always)]
    pub fn heads(&self) -> &[Quad] {
        &self.quads()[..self.len]
    }

    #[inline(always)]
    pub fn head(&self, at: u32) -> Quad {
        self.quads()[at as usize]
    }

    #[inline(always)]
    pub fn quad(&self, at: u32, column: usize) -> Quad {
        self.quads()[(column + 1) * self.len + at as usize]
    }

    /// The quad at which the signatures start.
    pub fn signatures_at(&self) -> usize {
        (1 + self.shape.columns) * self.len
    }

    /// One column of signatures, with its padding.
    #[inline(always)]
    pub fn signatures(&self, column: usize) -> &[u64] {
        let padded = self.len.next_multiple_of(SIGNATURE_STEP);
        &self.quads[self.signatures_at()..].as_flattened()[column * padded..][..padded]
    }
}

/// Keeps the candidates that `is_kept`, which reads their tails.
#[inline(always)]
pub fn retain_prefetched(
    records: &Records,
    candidates: &mut Vec<Candidate>,
    is_kept: impl Fn(Candidate) -> bool,
) {
    let mut kept = 0;
    for step in 0..candidates.len() + 2 * AHEAD {
        let behind = |distance: usize| candidates.get(step.wrapping_sub(distance)).copied();
        behind(0).inspect(|it| prefetch(&records.heads()[it.place as usize]));
        behind(AHEAD).inspect(|it| {
            prefetch(records.quads().as_ptr().wrapping_add(records.head(it.place)[2] as usize))
        });
        if let Some(candidate) = behind(2 * AHEAD) {
            candidates[kept] = candidate;
            kept += usize::from(is_kept(candidate));
        }
    }
    candidates.truncate(kept);
}

fn transpose<T: Copy>(rows: &[T], columns: Vec<&mut [T]>) {
    let width = columns.len();
    for (number, column) in columns.into_iter().enumerate() {
        column.iter_mut().zip(rows.chunks_exact(width)).for_each(|(to, row)| *to = row[number]);
    }
}
