//! The cell of a system of atoms.

use std::array::from_fn;

use crate::base::error::{Error, Result};

pub type Vector = [f64; 3];

/// Below this volume, for vectors of the length 1, rounding would blur which cell an atom is in.
const LEAST_VOLUME: f64 = 1e-8;

pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn length(vector: Vector) -> f64 {
    dot(vector, vector).sqrt()
}

fn cross(a: Vector, b: Vector) -> Vector {
    from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

fn unit(vector: Vector) -> Vector {
    vector.map(|it| it / length(vector))
}

/// The three vectors of a cell, and along which of them its system repeats. The default one is open space.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    /// An open axis has zeros in both.
    pub(super) vectors: [Vector; 3],
    /// The product of a position with one of these is its coordinate in cells along that vector.
    pub(super) duals: [Vector; 3],
}

impl Cell {
    /// A cell of any shape. The vector of an axis that is not `periodic` plays no part, and may be zero.
    ///
    /// # Errors
    /// If a periodic vector is not finite, has a length outside 1e-50 to 1e50, or depends on the others.
    pub fn new(vectors: [[f64; 3]; 3], periodic: [bool; 3]) -> Result<Self> {
        let vectors: [Vector; 3] =
            from_fn(|axis| if periodic[axis] { vectors[axis] } else { [0.0; 3] });
        let axes: Vec<usize> = (0..3).filter(|&axis| periodic[axis]).collect();
        if let Some(&axis) =
            axes.iter().find(|&&axis| !(1e-50..=1e50).contains(&length(vectors[axis])))
        {
            return Err(Error::invalid_input(format!(
                "the cell's vector {axis} is periodic, so it needs a length from 1e-50 to 1e50, and {:?} has none such",
                vectors[axis]
            )));
        }
        let mut basis: Vec<Vector> = axes.iter().map(|&axis| unit(vectors[axis])).collect();
        if let [only] = basis[..] {
            let across = if only[0].abs() < 0.5 { [1.0, 0.0, 0.0] } else { [0.0, 1.0, 0.0] };
            basis.push(unit(cross(only, across)));
        }
        if let [first, second] = basis[..] {
            basis.push(unit(cross(first, second)));
        }
        let mut duals = [[0.0; 3]; 3];
        for (at, &axis) in axes.iter().enumerate() {
            let normal = cross(basis[(at + 1) % 3], basis[(at + 2) % 3]);
            let volume = dot(normal, basis[at]);
            if volume.is_nan() || volume.abs() < LEAST_VOLUME {
                let message =
                    "the cell's periodic vectors are linearly dependent, or very nearly so";
                return Err(Error::invalid_input(message));
            }
            duals[axis] = normal.map(|it| it / (volume * length(vectors[axis])));
        }
        Ok(Self { vectors, duals })
    }

    /// shift · cell, as the definition has it: in f64, summed in the order of the vectors, unfused.
    #[inline(always)]
    pub(super) fn translation(&self, shift: [i32; 3]) -> Vector {
        let ([a, b, c], [first, second, third]) = (shift.map(f64::from), self.vectors);
        from_fn(|axis| a * first[axis] + b * second[axis] + c * third[axis])
    }

    pub(super) fn fractions(&self, position: Vector) -> Vector {
        self.duals.map(|dual| dot(dual, position))
    }
}
