//! The two sides of the join behind a neighbour list: each atom inside its cell, and every image that
//! may lie within the cutoff of one. `docs/exactness.md` shows that no image is missed.

use std::array::from_fn;
use std::ops::RangeInclusive;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::atoms::Atoms;
use super::cell::{Cell, Vector, length};
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::host_limit::HostLimit;
use crate::base::source::checked_rows;

/// A cutoff that reaches more images of a cell is in the wrong unit.
const MOST_IMAGES: f64 = 1e7;
/// The difference of two atoms' cells, with a shift on top, then fits 32 bits.
const MOST_CELLS_OUTSIDE: f64 = (1 << 29) as f64;
/// Bounds the rounding of a few sums, as a share of their greatest term.
const ROUNDING: f64 = 64.0 * f64::EPSILON;
/// Bounds the error of a cell's duals, as a share of the way that a shift goes.
const DUAL_ERROR: f64 = 1e-6;
/// The atoms that one thread takes at a time.
const SHARE: usize = 1 << 10;

#[derive(Clone, Copy, Zeroable)]
pub struct Image {
    pub atom: u32,
    /// From where the atom was given.
    pub shift: [i32; 3],
}

pub struct Images {
    /// Each atom, moved into its cell and with its system to a place of that system's own.
    pub atoms: Vec<Vector>,
    /// The shift that brought each into its cell.
    pub homeward: Vec<[i32; 3]>,
    /// The images in the order of their atoms and then of their shifts, and where each lies.
    pub sources: Vec<Image>,
    pub points: Vec<Vector>,
    /// No pair within the cutoff lies farther apart among these points.
    pub reach: f64,
}

/// The least and greatest value along each axis.
type Bounds = [[f64; 2]; 3];

/// Where the atoms of one system lie once they are in their cell.
#[derive(Clone, Copy)]
struct System {
    /// In cells: first of the atoms, and then of the images that they need.
    fractions: Bounds,
    coordinates: Bounds,
    /// No term of a sum that gives the position of an atom or an image is greater.
    magnitude: f64,
    /// What is added to all of its points.
    offset: Vector,
}

impl System {
    const EMPTY: Self = Self {
        fractions: [[f64::MAX, f64::MIN]; 3],
        coordinates: [[f64::MAX, f64::MIN]; 3],
        magnitude: 0.0,
        offset: [0.0; 3],
    };

    fn add(&mut self, cell: &Cell, position: Vector, homeward: [i32; 3]) {
        let widen = |bounds: &mut Bounds, point: Vector| {
            bounds
                .iter_mut()
                .zip(point)
                .for_each(|(ends, it)| *ends = [ends[0].min(it), ends[1].max(it)]);
        };
        let inside = moved(position, cell.translation(homeward));
        widen(&mut self.fractions, cell.fractions(inside));
        widen(&mut self.coordinates, inside);
        self.magnitude = self.magnitude.max(length(position) + way(cell, homeward.map(f64::from)));
    }

    fn is_empty(&self) -> bool {
        self.coordinates[0][0] > self.coordinates[0][1]
    }

    /// Widens the fractions to those of all images within the `cutoff` of an atom.
    fn surround(&mut self, cell: &Cell, cutoff: f64) -> Result<()> {
        let in_cells = |distance: f64| cell.duals.map(|dual| distance * length(dual));
        let farthest_shift = way(cell, in_cells(cutoff).map(|cells| cells + 2.0));
        self.magnitude += farthest_shift;
        let margins =
            in_cells(cutoff + DUAL_ERROR * farthest_shift + ROUNDING * (self.magnitude + cutoff));
        let images: f64 = margins.iter().map(|margin| 1.0 + 2.0 * margin).product();
        if images > MOST_IMAGES {
            return Err(Error::invalid_option(format!(
                "a cutoff of {cutoff} reaches about {images:.0e} images of a cell, and may reach ten million; \
                 check that it has the unit of the cell, and that the cell is not nearly flat"
            )));
        }
        for (ends, margin) in self.fractions.iter_mut().zip(margins) {
            *ends = [ends[0] - margin, ends[1] + margin];
        }
        Ok(())
    }

    /// The shifts that bring an atom at `inside` within those fractions. An open axis has only 0.
    fn shifts(&self, cell: &Cell, inside: Vector) -> [RangeInclusive<i32>; 3] {
        let own = cell.fractions(inside);
        from_fn(|axis| {
            let [low, high] = self.fractions[axis].map(|end| end - own[axis]);
            low.ceil() as i32..=high.floor() as i32
        })
    }
}

fn moved(position: Vector, by: Vector) -> Vector {
    from_fn(|axis| position[axis] + by[axis])
}

/// The length of a path that goes so many times along each of the cell's vectors in turn.
fn way(cell: &Cell, times: Vector) -> f64 {
    cell.vectors.iter().zip(times).map(|(&vector, times)| times.abs() * length(vector)).sum()
}

/// Gives each system a cube of its own, with the systems of one size in one lattice. Two systems may
/// still overlap, which costs only time. Returns the greatest offset.
fn set_apart(systems: &mut [System], cutoff: f64) -> Result<f64> {
    let side_of = |system: &System| {
        let extent =
            system.coordinates.iter().fold(0.0, |most, [low, high]| f64::max(most, high - low));
        libm::scalbn(1.0, libm::ilogb((extent + 3.0 * cutoff).clamp(1e-50, 1e50)) + 1)
    };
    let mut order = column::collect(
        systems.iter_mut().filter(|it| !it.is_empty()).map(|it| (side_of(it), it)),
    )?;
    if order.len() < 2 {
        return Ok(0.0);
    }
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut start, mut greatest) = (0.0, 0.0f64);
    for alike in order.chunk_by_mut(|a, b| a.0 == b.0) {
        let (side, row) = (alike[0].0, (alike.len() as f64).cbrt().ceil() as usize);
        for (number, (_, system)) in alike.iter_mut().enumerate() {
            let corner =
                [number / row / row, number / row % row, number % row].map(|it| it as f64 * side);
            system.offset = from_fn(|axis| {
                [start, 0.0, 0.0][axis] + corner[axis] - system.coordinates[axis][0]
            });
            greatest = greatest.max(length(system.offset));
        }
        start += row as f64 * side;
    }
    Ok(greatest)
}

impl Images {
    pub fn of(atoms: &Atoms, cutoff: f64, limit: &HostLimit) -> Result<Self> {
        if !(0.0..=1e50).contains(&cutoff) {
            return Err(Error::invalid_option(format!(
                "the cutoff lies from 0 to 1e50, and {cutoff} does not"
            )));
        }
        let (positions, cells) = (atoms.positions(), atoms.cells());
        let cell_of = |atom: usize| &cells[atoms.system_of(atom)];
        let cells_outside = |atom: usize| cell_of(atom).fractions(positions[atom]).map(f64::floor);
        let is_lost =
            |&atom: &usize| cells_outside(atom).iter().any(|it| it.abs() > MOST_CELLS_OUTSIDE);
        if let Some(atom) =
            (0..atoms.len()).into_par_iter().with_min_len(4 * SHARE).find_first(is_lost)
        {
            return Err(Error::in_row(atom, "a position more than 2^29 cells outside its own"));
        }
        let homeward =
            column::generate(atoms.len(), |atom| cells_outside(atom).map(|it| -it as i32))?;
        let inside =
            |atom: usize| moved(positions[atom], cell_of(atom).translation(homeward[atom]));

        let mut systems = column::filled(System::EMPTY, cells.len())?;
        for (atom, (&position, &homeward)) in positions.iter().zip(&homeward).enumerate() {
            systems[atoms.system_of(atom)].add(cell_of(atom), position, homeward);
        }
        let mut used = systems.iter_mut().zip(cells).filter(|(system, _)| !system.is_empty());
        used.try_for_each(|(system, cell)| system.surround(cell, cutoff))?;
        let magnitude = systems.iter().fold(0.0, |most, system| system.magnitude.max(most));
        let reach = cutoff + ROUNDING * (magnitude + set_apart(&mut systems, cutoff)? + cutoff);

        let system_of = |atom: usize| &systems[atoms.system_of(atom)];
        let shifts = |atom: usize| system_of(atom).shifts(cell_of(atom), inside(atom));
        let shares = (0..atoms.len())
            .into_par_iter()
            .step_by(SHARE)
            .map(|first| first..atoms.len().min(first + SHARE));
        let count = |atom: usize| shifts(atom).map(Iterator::count).iter().product::<usize>();
        let counts: Vec<usize> = shares.clone().map(|share| share.map(count).sum()).collect();
        let len = counts.iter().sum();
        limit.check(
            (len as u64).saturating_mul((size_of::<Image>() + size_of::<Vector>()) as u64),
        )?;
        let len = checked_rows(len)? as usize;

        let placed =
            column::generate(atoms.len(), |atom| moved(inside(atom), system_of(atom).offset))?;
        let (mut sources, mut points) =
            (column::zeroed::<Image>(len)?, column::zeroed::<Vector>(len)?);
        let rooms =
            (shares, column::cut(&mut sources, counts.clone()), column::cut(&mut points, counts));
        rooms.into_par_iter().for_each(|(share, sources, points)| {
            let mut room = sources.iter_mut().zip(points);
            for atom in share {
                let [along_first, along_second, along_third] = shifts(atom);
                let planes = along_first.flat_map(|a| along_second.clone().map(move |b| (a, b)));
                let all = planes.flat_map(|(a, b)| along_third.clone().map(move |c| [a, b, c]));
                for (shift, (source, point)) in all.zip(&mut room) {
                    *source = Image {
                        atom: atom as u32,
                        shift: from_fn(|axis| homeward[atom][axis] + shift[axis]),
                    };
                    *point = moved(placed[atom], cell_of(atom).translation(shift));
                }
            }
        });
        Ok(Self { atoms: placed, homeward, sources, points, reach })
    }
}
