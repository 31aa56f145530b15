//! A stable counting sort on all cores, for up to a few thousand groups.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::column;
use super::error::Result;

const LEAST_SHARE: usize = 1 << 13;

/// `items` in the order of their groups, and the size of each group.
pub fn group_by<T: Copy + Zeroable + Send + Sync>(
    items: &[T],
    groups: usize,
    group_of: impl Fn(T) -> usize + Sync,
) -> Result<(Vec<T>, Vec<usize>)> {
    let share = items.len().div_ceil(2 * rayon::current_num_threads()).max(LEAST_SHARE);
    let count = |items: &[T]| {
        let mut counts = vec![0; groups];
        items.iter().for_each(|&item| counts[group_of(item)] += 1);
        counts
    };
    let counts: Vec<Vec<usize>> = items.par_chunks(share).map(count).collect();
    let of_group = |group: usize| counts.iter().map(move |counts| counts[group]);

    let mut grouped = column::zeroed(items.len())?;
    let mut rooms: Vec<Vec<_>> = counts.iter().map(|_| Vec::with_capacity(groups)).collect();
    let pieces = column::cut(&mut grouped, (0..groups).flat_map(of_group));
    for (number, piece) in pieces.into_iter().enumerate() {
        rooms[number % counts.len()].push(piece.iter_mut());
    }
    items.par_chunks(share).zip(rooms).for_each(|(items, mut rooms)| {
        for &item in items {
            *rooms[group_of(item)].next().expect("each item was counted") = item;
        }
    });
    Ok((grouped, (0..groups).map(|group| of_group(group).sum()).collect()))
}
