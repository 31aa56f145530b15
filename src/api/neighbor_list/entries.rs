//! A neighbour list, and the definition that decides its entries.

use std::array::from_fn;

use rayon::prelude::*;

use super::atoms::Atoms;
use super::cell::length;
use super::images::{Image, Images};
use crate::base::column;
use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::results::Neighbors;
use crate::base::stats::Stats;

const ENTRY_BYTES: u64 = 28;
/// The candidates that one thread settles at a time.
const SHARE: usize = 1 << 14;

/// The neighbours of each atom as columns, sorted by left id, then by right id, and then by shift.
#[derive(Clone, Debug)]
pub struct NeighborList {
    pub(super) parts: NeighborListParts,
    pub(super) stats: Stats,
}

/// The columns of a [`NeighborList`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NeighborListParts {
    /// As [`NeighborList::left`].
    pub left: Vec<u32>,
    /// As [`NeighborList::right`].
    pub right: Vec<u32>,
    /// As [`NeighborList::shifts`].
    pub shifts: Vec<[i32; 3]>,
    /// As [`NeighborList::distances`].
    pub distances: Vec<f64>,
}

impl NeighborList {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.parts.left.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The atom whose neighbour each entry is.
    pub fn left(&self) -> &[u32] {
        &self.parts.left
    }

    /// The atom of which that neighbour is an image.
    pub fn right(&self) -> &[u32] {
        &self.parts.right
    }

    /// How many times each of the cell's vectors is added to the right atom's position.
    pub fn shifts(&self) -> &[[i32; 3]] {
        &self.parts.shifts
    }

    /// ‖(x\[right\] − x\[left\]) + shift · cell‖, in f64, with each sum in the order of its axes, unfused.
    pub fn distances(&self) -> &[f64] {
        &self.parts.distances
    }

    /// Gives up the columns without a copy.
    pub fn into_parts(self) -> NeighborListParts {
        self.parts
    }

    /// What the join behind the list did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    /// Keeps those of the images in each atom's row that the definition accepts.
    pub(super) fn settle(
        atoms: &Atoms,
        images: &Images,
        rows: &Neighbors,
        cutoff: f64,
        limit: &HostLimit,
    ) -> Result<Self> {
        let step = (SHARE.saturating_mul(atoms.len()) / rows.ids.len().max(1)).clamp(1, SHARE);
        let shares = (0..atoms.len()).into_par_iter().step_by(step);
        let entries_from = |first: usize| {
            (first..atoms.len().min(first + step))
                .flat_map(|atom| entries_of(atoms, images, rows, atom, cutoff))
        };
        // Each row holds its own atom, which is no entry. Nearly always, all of the others are.
        let room_of = |first: usize| {
            let end = atoms.len().min(first + step);
            (rows.offsets[end] - rows.offsets[first]) as usize - (end - first)
        };
        let rooms: Vec<usize> = (0..atoms.len()).step_by(step).map(room_of).collect();
        let len: usize = rooms.iter().sum();
        limit.check(ENTRY_BYTES * len as u64)?;
        let mut parts = NeighborListParts {
            left: column::zeroed(len)?,
            right: column::zeroed(len)?,
            shifts: column::zeroed(len)?,
            distances: column::zeroed(len)?,
        };
        let NeighborListParts { left, right, shifts, distances } = &mut parts;
        let lens = || rooms.iter().copied();
        let all = (
            shares,
            column::cut(left, lens()),
            column::cut(right, lens()),
            column::cut(shifts, lens()),
            column::cut(distances, lens()),
        );
        let filled = all.into_par_iter().map(|(first, left, right, shifts, distances)| {
            entries_from(first).fold(0, |at, entry| {
                (left[at], right[at]) = (entry.left, entry.right);
                (shifts[at], distances[at]) = (entry.shift, entry.distance);
                at + 1
            })
        });
        let filled: Vec<usize> = filled.collect();
        close_gaps(left, &rooms, &filled);
        close_gaps(right, &rooms, &filled);
        close_gaps(shifts, &rooms, &filled);
        close_gaps(distances, &rooms, &filled);
        Ok(Self { parts, stats: Stats::default() })
    }
}

/// Keeps the start of each of a column's `rooms`, as far as it was `filled`.
fn close_gaps<T: Copy>(column: &mut Vec<T>, rooms: &[usize], filled: &[usize]) {
    let (mut from, mut to) = (0, 0);
    for (room, &len) in rooms.iter().zip(filled) {
        if from != to {
            column.copy_within(from..from + len, to);
        }
        (from, to) = (from + room, to + len);
    }
    column.truncate(to);
}

struct Entry {
    left: u32,
    right: u32,
    shift: [i32; 3],
    distance: f64,
}

/// The definition, on the images in one atom's row.
#[inline(always)]
fn entries_of<'e>(
    atoms: &'e Atoms,
    images: &'e Images,
    rows: &'e Neighbors,
    atom: usize,
    cutoff: f64,
) -> impl Iterator<Item = Entry> + 'e {
    let (positions, system, left) = (atoms.positions(), atoms.system_of(atom), atom as u32);
    let (cell, own, homeward) = (&atoms.cells()[system], positions[atom], images.homeward[atom]);
    rows.row(left).iter().filter_map(move |&image| {
        let Image { atom: right, shift } = images.sources[image as usize];
        let shift: [i32; 3] = from_fn(|axis| shift[axis].wrapping_sub(homeward[axis]));
        let (other, translation) = (positions[right as usize], cell.translation(shift));
        let distance = length(from_fn(|axis| other[axis] - own[axis] + translation[axis]));
        let is_another = right != left || shift != [0; 3];
        (distance <= cutoff && is_another && atoms.system_of(right as usize) == system)
            .then_some(Entry { left, right, shift, distance })
    })
}
