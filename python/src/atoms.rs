//! The atoms of a neighbour list.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use simjoin::Cell;

use crate::arrays::Held;
use crate::errors::OrRaise;
use crate::memory;

/// The fields of the package's `Atoms`, which are flat arrays whose lengths it has checked.
#[derive(FromPyObject)]
pub struct Atoms<'py> {
    positions: Bound<'py, PyAny>,
    systems: Option<Bound<'py, PyAny>>,
    cells: Bound<'py, PyAny>,
    periodic: Bound<'py, PyAny>,
}

struct Positions(Held<f64>);

impl AsRef<[[f64; 3]]> for Positions {
    fn as_ref(&self) -> &[[f64; 3]] {
        self.0.as_ref().as_chunks().0
    }
}

impl Atoms<'_> {
    pub fn validate(&self) -> PyResult<simjoin::Atoms<'static>> {
        let (vectors, periodic) =
            (Held::<f64>::new(&self.cells)?, Held::<bool>::new(&self.periodic)?);
        let vectors: &[[[f64; 3]; 3]] = vectors.as_ref().as_chunks().0.as_chunks().0;
        let mut cells = memory::with_room_for(vectors.len())?;
        for (system, (&vectors, &periodic)) in
            vectors.iter().zip(periodic.as_ref().as_chunks().0).enumerate()
        {
            cells.push(Cell::new(vectors, periodic).or_raise().map_err(
                |error| match self.systems {
                    Some(_) => PyValueError::new_err(format!(
                        "in system {system}: {}",
                        error.value(self.cells.py())
                    )),
                    None => error,
                },
            )?);
        }
        let atoms = simjoin::Atoms::shared(Positions(Held::new(&self.positions)?)).or_raise()?;
        match &self.systems {
            Some(systems) => {
                atoms.in_systems(Held::<u32>::new(systems)?.as_ref(), &cells).or_raise()
            }
            None => Ok(atoms.in_cell(cells.pop().unwrap_or_default())),
        }
    }
}
