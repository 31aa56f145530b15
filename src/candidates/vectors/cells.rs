//! Sorts a block by cell, in the order that the GPU's stable sort gives, and finds cells in it.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::Grid;
use crate::base::column;
use crate::base::error::Result;

/// Entries that one thread deals out, and about how many a bucket gets.
const SHARE: usize = 1 << 15;
const MOST_BUCKET_BITS: u32 = 10;

pub fn entry(key: u32, at: usize) -> u64 {
    u64::from(key) << 32 | at as u64
}

/// Sorts [`entry`]s. One pass deals them into buckets by their top bits, and each bucket is then
/// sorted in a core's cache.
pub fn sort(mut entries: Vec<u64>, key_bits: u32) -> Result<Vec<u64>> {
    let bucket_bits =
        (entries.len() / (SHARE / 16)).max(1).ilog2().min(MOST_BUCKET_BITS).min(key_bits);
    if bucket_bits == 0 {
        entries.sort_unstable();
        return Ok(entries);
    }
    let (buckets, bucket_of) =
        (1 << bucket_bits, |entry: u64| (entry >> (32 + key_bits - bucket_bits)) as usize);
    let share = SHARE.max(entries.len() / (4 * rayon::current_num_threads()));
    let count = |share: &[u64]| {
        let mut counts = vec![0; buckets];
        share.iter().for_each(|&entry| counts[bucket_of(entry)] += 1);
        counts
    };
    let counts: Vec<Vec<usize>> = entries.par_chunks(share).map(count).collect();
    let of_bucket = |bucket: usize| counts.iter().map(move |counts| counts[bucket]);

    let mut dealt = column::zeroed(entries.len())?;
    let mut places: Vec<Vec<_>> = counts.iter().map(|_| Vec::with_capacity(buckets)).collect();
    for (at, piece) in
        column::cut(&mut dealt, (0..buckets).flat_map(of_bucket)).into_iter().enumerate()
    {
        places[at % counts.len()].push(piece.iter_mut());
    }
    entries.par_chunks(share).zip(places).for_each(|(share, mut places)| {
        for &entry in share {
            *places[bucket_of(entry)].next().expect("each entry was counted") = entry;
        }
    });
    let buckets = column::cut(&mut dealt, (0..buckets).map(|bucket| of_bucket(bucket).sum()));
    buckets.into_par_iter().for_each(|bucket| {
        if bucket.len() > 4 * SHARE { bucket.par_sort_unstable() } else { bucket.sort_unstable() }
    });
    Ok(dealt)
}

/// The sorted keys of a block, and a directory into them.
pub struct Cells {
    pub keys: Vec<u32>,
    bucket_shift: u32,
    /// The first point of each bucket of keys.
    directory: Vec<u32>,
}

impl Cells {
    pub fn new(grid: &Grid, sorted: &[u64]) -> Result<Self> {
        let keys = column::generate(sorted.len(), |at| (sorted[at] >> 32) as u32)?;
        let size = grid.directory(keys.len() as u32);
        let mut directory = column::zeroed(size.len as usize)?;
        directory.par_chunks_mut(SHARE).enumerate().for_each(|(share, firsts)| {
            let mut at = 0;
            for (bucket, first) in ((share * SHARE) as u32..).zip(firsts) {
                let is_before = |key: &u32| key >> size.bucket_shift < bucket;
                let nearby = &keys[at..keys.len().min(at + 32)];
                let searched =
                    if nearby.last().is_some_and(is_before) { &keys[at..] } else { nearby };
                at += searched.partition_point(is_before);
                *first = at as u32;
            }
        });
        Ok(Self { keys, bucket_shift: size.bucket_shift, directory })
    }

    /// The points that have these `keys`.
    #[inline]
    pub fn points(&self, keys: &Range<u32>) -> Range<u32> {
        self.first_point(keys.start)..self.first_point(keys.end)
    }

    /// The first point whose key is at least `key`.
    #[inline]
    pub fn first_point(&self, key: u32) -> u32 {
        let bucket = (key >> self.bucket_shift) as usize;
        let first = self.directory[bucket];
        if self.bucket_shift == 0 {
            return first;
        }
        let keys = &self.keys[first as usize..self.directory[bucket + 1] as usize];
        first + keys.partition_point(|&other| other < key) as u32
    }
}
