//! A block's inverted lists. A posting is a word: a place, above a byte that bounds the weight there.
//! A list is in the order of its places.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::candidates::packed::{Packed, Space};
use crate::candidates::sized_space::SparseSpace;
use crate::data::records::Quad;
use crate::data::sparse::columns::ColumnNumbers;
use crate::data::sparse::packing::entries_of;
use crate::exec::Side;

pub const WEIGHT_BITS: u32 = 8;
pub const MOST_PLACES: u32 = 1 << (32 - WEIGHT_BITS);

/// The byte c stands for a magnitude of at most ((c + 1) ÷ 256)², which suits small weights too.
#[inline(always)]
fn posting(place: u32, weight: f32) -> u32 {
    place << WEIGHT_BITS | ((256.0 * weight.abs().sqrt()) as u32).min(255)
}

/// More than `factor`, which is below 2¹⁶, times the weight of a posting.
#[inline(always)]
pub fn times_weight(factor: u32, posting: u32) -> u32 {
    let root = (posting & 255) + 1;
    ((factor * root * root) >> 16) + 1
}

/// Packs the vectors `ids` and lists their entries. The host tables are the columns and where their lists start.
pub fn index(space: &SparseSpace, ids: &[u32]) -> Result<Packed> {
    let records = space.pack(Side::Right, ids)?;
    let entries = |place: usize| entries_of(&records, place as u32);
    let columns = ColumnNumbers::of(ids.len(), |place| entries(place).map(|(column, _)| column))?;
    let list_of = |column: u32| columns.number(column).expect("each column was numbered");
    let len: usize = records.heads().iter().map(|head| head[1] as usize).sum();
    let share = columns.share_of(ids.len(), len);
    let places_from = |first: usize| first..ids.len().min(first + share);
    let firsts = (0..ids.len()).into_par_iter().step_by(share);

    let count = |first: usize| {
        let mut counts = column::filled(0u32, columns.len())?;
        for place in places_from(first) {
            entries(place).for_each(|(column, _)| counts[list_of(column)] += 1);
        }
        Ok(counts)
    };
    // Each thread's counts become the places of its next posting in each list.
    let mut cursors: Vec<Vec<u32>> = firsts.clone().map(count).collect::<Result<_>>()?;
    let mut starts: Vec<u32> = column::zeroed(columns.len() + 1)?;
    for list in 0..columns.len() {
        starts[list + 1] = (cursors.iter_mut())
            .fold(starts[list], |start, own| start + std::mem::replace(&mut own[list], start));
    }

    let mut table: Vec<Quad> = column::zeroed(len.div_ceil(4))?;
    // SAFETY: `AtomicU32` has the layout of `u32` on every supported target, and the words are
    // borrowed exclusively for as long as the atomics are.
    let postings =
        unsafe { &*(std::ptr::from_mut(table.as_flattened_mut()) as *const [AtomicU32]) };
    firsts.zip(cursors).for_each(|(first, mut cursors)| {
        for place in places_from(first) {
            for (column, weight) in entries(place) {
                let cursor = &mut cursors[list_of(column)];
                postings[*cursor as usize].store(posting(place as u32, weight), Relaxed);
                *cursor += 1;
            }
        }
    });
    Ok(Packed {
        table: table.into(),
        host_tables: vec![columns.0, starts],
        ..Packed::plain(records)
    })
}

/// Where the list of a column lies among a block's postings.
#[inline(always)]
pub fn list_of(block: &Packed, column: u32) -> Range<u32> {
    let (columns, starts) = (ColumnNumbers(&block.host_tables[0]), &block.host_tables[1]);
    columns.number(column).map_or(0..0, |list| starts[list]..starts[list + 1])
}
