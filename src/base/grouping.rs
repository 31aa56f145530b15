//! Stable counting sorts on all cores.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::column;
use super::error::Result;

const LEAST_SHARE: usize = 1 << 13;
/// About so many items are sorted in the cache.
const STRETCH: usize = 1 << 15;
const MOST_STRETCHES: usize = 512;

/// `items` in the order of their groups, and the size of each group. For up to a few thousand groups.
pub fn group_by<T: Copy + Zeroable + Send + Sync>(
    items: &[T],
    groups: usize,
    group_of: impl Fn(T) -> usize + Sync,
) -> Result<(Vec<T>, Vec<usize>)> {
    group_each(items.len(), groups, |at| (group_of(items[at]), items[at]))
}

/// The same for `len` items, each of which `item` gives after its group.
pub fn group_each<T: Zeroable + Send>(
    len: usize,
    groups: usize,
    item: impl Fn(usize) -> (usize, T) + Sync,
) -> Result<(Vec<T>, Vec<usize>)> {
    let share = len.div_ceil(2 * rayon::current_num_threads()).max(LEAST_SHARE);
    let shares = (0..len).into_par_iter().step_by(share).map(|first| first..len.min(first + share));
    let count = |share: Range<usize>| {
        let mut counts = vec![0; groups];
        share.for_each(|at| counts[item(at).0] += 1);
        counts
    };
    let counts: Vec<Vec<usize>> = shares.clone().map(count).collect();
    let of_group = |group: usize| counts.iter().map(move |counts| counts[group]);

    let mut grouped = column::zeroed(len)?;
    let mut rooms: Vec<Vec<_>> = counts.iter().map(|_| Vec::with_capacity(groups)).collect();
    let pieces = column::cut(&mut grouped, (0..groups).flat_map(of_group));
    for (number, piece) in pieces.into_iter().enumerate() {
        rooms[number % counts.len()].push(piece.iter_mut());
    }
    shares.zip(rooms).for_each(|(share, mut rooms)| {
        for (group, item) in share.map(&item) {
            *rooms[group].next().expect("each item was counted") = item;
        }
    });
    Ok((grouped, (0..groups).map(|group| of_group(group).sum()).collect()))
}

/// Sorts `keyed` by its first word, the bucket, into `entries`. The zeroed `directory` gets the number
/// of each bucket's first entry, counted from `first_entry`, and of the entry after the last.
pub fn fill_buckets<E: Send>(
    keyed: Vec<[u32; 3]>,
    directory: &mut [u32],
    first_entry: u32,
    entries: &mut [E],
    entry: impl Fn([u32; 3]) -> E + Sync,
) -> Result<()> {
    let (end, directory) = directory.split_last_mut().expect("a directory has an end");
    *end = first_entry + entries.len() as u32;
    // Fills each bucket from its end, and so leaves the directory at its start.
    let fill = |keyed: &[[u32; 3]],
                first_bucket: usize,
                directory: &mut [u32],
                entries: &mut [E],
                first_entry: u32| {
        keyed.iter().for_each(|&[bucket, ..]| directory[bucket as usize - first_bucket] += 1);
        directory.iter_mut().fold(first_entry, |start, count| {
            *count += start;
            *count
        });
        for &item in keyed.iter().rev() {
            let next = &mut directory[item[0] as usize - first_bucket];
            *next -= 1;
            entries[(*next - first_entry) as usize] = entry(item);
        }
    };
    if keyed.len() <= 4 * STRETCH {
        fill(&keyed, 0, directory, entries, first_entry);
        return Ok(());
    }
    let shift = directory.len().div_ceil((keyed.len() / STRETCH).min(MOST_STRETCHES)).ilog2();
    let stretches = directory.len().div_ceil(1 << shift);
    let (mut grouped, sizes) =
        group_by(&keyed, stretches, |[bucket, ..]| bucket as usize >> shift)?;
    drop(keyed);
    let firsts: Vec<u32> = sizes
        .iter()
        .scan(first_entry, |next, &size| Some(std::mem::replace(next, *next + size as u32)))
        .collect();
    let parts = (
        column::cut(&mut grouped, sizes.clone()),
        directory.par_chunks_mut(1 << shift),
        column::cut(entries, sizes),
        firsts,
    );
    parts.into_par_iter().enumerate().with_max_len(1).for_each(
        |(stretch, (keyed, directory, entries, first))| {
            fill(keyed, stretch << shift, directory, entries, first);
        },
    );
    Ok(())
}
