//! A neighbour list, and the definition that decides its entries.

use std::array::from_fn;
use std::mem::MaybeUninit;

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
        let counts: Vec<usize> = shares.clone().map(|first| entries_from(first).count()).collect();
        let len: usize = counts.iter().sum();
        limit.check(ENTRY_BYTES * len as u64)?;
        let mut parts = NeighborListParts {
            left: column::with_room(len)?,
            right: column::with_room(len)?,
            shifts: column::with_room(len)?,
            distances: column::with_room(len)?,
        };
        fn rooms<'c, T>(all: &'c mut Vec<T>, counts: &[usize]) -> Vec<&'c mut [MaybeUninit<T>]> {
            column::cut(all.spare_capacity_mut(), counts.iter().copied())
        }
        let NeighborListParts { left, right, shifts, distances } = &mut parts;
        let all = (
            shares,
            rooms(left, &counts),
            rooms(right, &counts),
            rooms(shifts, &counts),
            rooms(distances, &counts),
        );
        all.into_par_iter().for_each(|(first, left, right, shifts, distances)| {
            let written = entries_from(first).fold(0, |at, entry| {
                left[at].write(entry.left);
                right[at].write(entry.right);
                shifts[at].write(entry.shift);
                distances[at].write(entry.distance);
                at + 1
            });
            assert_eq!(written, left.len());
        });
        // SAFETY: the rooms cover the first `len` elements of each column, and each was filled to its end.
        unsafe {
            left.set_len(len);
            right.set_len(len);
            shifts.set_len(len);
            distances.set_len(len);
        }
        Ok(Self { parts, stats: Stats::default() })
    }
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
