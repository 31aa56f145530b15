//! The places at which many items of a length are alike, such as a common prefix or padding. A
//! segment that lay only there would give them all one key.
//!
//! Any cut finds every match, so a sample may choose it. The sample depends on the right side alone,
//! as the tables of an index do.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::candidates::packed::Space;
use crate::candidates::sized_space::EditSpace;
use crate::data::packer::{Probe, Segment};
use crate::data::records::Records;
use crate::exec::Side;

/// The items from which each common length draws its sample, and the size of that.
const DRAWN: usize = 1024;
const SAMPLED: Range<usize> = 12..32;
/// With fewer items, all pairs take less time than the sample would.
const LEAST_ITEMS: u32 = 1 << 10;
const MOST_LEN: u32 = 1 << 12;
/// A window is dull if one pair in so many has it in common.
const PAIRS_A_COLLISION: usize = 8;

/// Each sampled length, in order, with its dull ranges. Those are in order too, and do not touch.
#[derive(Default)]
pub struct Profile(Vec<(u32, Vec<Range<u32>>)>);

impl Profile {
    pub fn of(space: &EditSpace) -> Result<Self> {
        let (sizes, items) = (space.sizes(Side::Right), space.len(Side::Right));
        if items < LEAST_ITEMS {
            return Ok(Self::default());
        }
        // Windows of this width are seldom equal by chance, even in a script of four letters.
        let width = if space.comparer.measure.shifts() { 8 } else { 16 };
        let mut ids = sampled_ids(items, DRAWN);
        ids.retain(|&id| (width..=MOST_LEN).contains(&sizes.of(id)));
        ids.sort_by_key(|&id| sizes.of(id));
        let mut lengths: Vec<_> = ids.chunk_by(|&a, &b| sizes.of(a) == sizes.of(b)).collect();
        lengths.retain(|ids| ids.len() >= SAMPLED.start);
        let of_length = |ids: &[u32]| {
            let drawn = sampled_ids(ids.len() as u32, SAMPLED.end);
            let ids: Vec<u32> = drawn.into_iter().map(|at| ids[at as usize]).collect();
            let records = space.pack(Side::Right, &ids)?;
            Ok((sizes.of(ids[0]), dull_ranges(space, &records, width)))
        };
        lengths.into_par_iter().map(of_length).collect::<Result<_>>().map(Self)
    }

    /// The places of an item of `len` that tell items apart. A rare length is like the nearest
    /// sampled one, and a dull range at the end of that stays at the end.
    pub fn telling(&self, len: u32) -> Vec<Range<u32>> {
        let nearest = self.0.iter().min_by_key(|(sampled, _)| sampled.abs_diff(len));
        let (mut telling, mut start) = (Vec::new(), 0);
        if let Some((sampled, dull)) = nearest {
            for range in dull {
                let range = match range.end == *sampled {
                    true if range.start == 0 => 0..len,
                    true => len.saturating_sub(range.len() as u32)..len,
                    false => range.clone(),
                };
                telling.push(start..range.start.min(len));
                start = range.end;
            }
        }
        telling.push(start..len);
        telling.retain(|range| !range.is_empty());
        telling
    }
}

/// The records are all of one length.
fn dull_ranges(space: &EditSpace, records: &Records, width: u32) -> Vec<Range<u32>> {
    let (packer, last) = (space.comparer.counter.packer(), records.head(0)[1] - width);
    let is_dull = |&start: &u32| {
        let mut probe = Probe { segment_count: 1, ..Probe::zeroed() };
        probe.segments[0] = Segment { in_query: start, len: width, ..Segment::zeroed() };
        let mut keys: Vec<u32> =
            (0..records.len as u32).map(|at| packer.key(records, at, &probe)).collect();
        keys.sort_unstable();
        let pairs = |items: usize| items * (items - 1) / 2;
        let collisions: usize = keys.chunk_by(u32::eq).map(|alike| pairs(alike.len())).sum();
        PAIRS_A_COLLISION * collisions >= pairs(keys.len())
    };
    let mut ranges: Vec<Range<u32>> = Vec::new();
    // Most inputs have no dull window, which a few of them show.
    if (0..last).step_by(width as usize).chain([last]).any(|start| is_dull(&start)) {
        for start in (0..=last).filter(is_dull) {
            match ranges.last_mut() {
                Some(range) if start <= range.end => range.end = start + width,
                _ => ranges.push(start..start + width),
            }
        }
    }
    ranges
}
