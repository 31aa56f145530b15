//! The atoms of one system, or of many.

use std::sync::Arc;

use super::cell::{Cell, Vector};
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::data::vectors::items::Vectors;

/// The positions of atoms, which may lie outside their cell. An atom's id is its row number. They are one
/// system in open space, unless they are given a cell or systems. Cheap to clone.
#[derive(Clone)]
pub struct Atoms<'a> {
    positions: Source<'a, Vector>,
    /// Each atom's system, if there are several.
    systems: Option<Arc<Vec<u32>>>,
    cells: Arc<Vec<Cell>>,
}

impl<'a> Atoms<'a> {
    /// Borrows `positions`. A list of such atoms can be waited for, but not awaited.
    ///
    /// # Errors
    /// As [`Vectors::new`].
    pub fn new(positions: &'a [[f64; 3]]) -> Result<Self> {
        Self::validate(Source::Borrowed(positions))
    }

    /// The same atoms as one system in that `cell`.
    #[must_use]
    pub fn in_cell(self, cell: Cell) -> Self {
        Self { systems: None, cells: Arc::new(vec![cell]), ..self }
    }

    /// The same atoms as many systems, which do not see each other. `systems` has each atom's, in any order,
    /// as its number among the `cells`.
    ///
    /// ```
    /// use simjoin::{Atoms, Cell, Engine};
    ///
    /// let positions = [[0.0; 3], [0.0; 3], [0.7, 0.0, 0.0], [0.0, 0.0, 1.1]];
    /// let molecules = Atoms::new(&positions)?.in_systems(&[0, 1, 0, 1], &[Cell::default(); 2])?;
    /// let list = Engine::new().neighbor_list(&molecules, 2.0).wait()?;
    /// assert_eq!((list.left(), list.right()), (&[0, 1, 2, 3][..], &[2, 3, 0, 1][..]));
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless each atom has a system, and each system a cell.
    pub fn in_systems(self, systems: &[u32], cells: &[Cell]) -> Result<Self> {
        if systems.len() != self.len() {
            let message =
                format!("{} atoms have a system, and there are {}", systems.len(), self.len());
            return Err(Error::invalid_input(message));
        }
        if let Some(row) = systems.iter().position(|&system| system as usize >= cells.len()) {
            let problem =
                format!("the system {}, and there are {} cells", systems[row], cells.len());
            return Err(Error::in_row(row, problem));
        }
        let (systems, cells) =
            (column::collect(systems.iter().copied())?, column::collect(cells.iter().copied())?);
        Ok(Self { systems: Some(Arc::new(systems)), cells: Arc::new(cells), ..self })
    }

    /// The number of atoms.
    pub fn len(&self) -> usize {
        self.positions().len()
    }

    /// Whether there are no atoms.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn validate(positions: Source<'a, Vector>) -> Result<Self> {
        Vectors::new(positions.get().as_flattened(), 3)?;
        Ok(Self { positions, systems: None, cells: Arc::new(vec![Cell::default()]) })
    }

    pub(super) fn positions(&self) -> &[Vector] {
        self.positions.get()
    }

    pub(super) fn cells(&self) -> &[Cell] {
        &self.cells
    }

    #[inline(always)]
    pub(super) fn system_of(&self, atom: usize) -> usize {
        self.systems.as_ref().map_or(0, |systems| systems[atom] as usize)
    }
}

impl Atoms<'static> {
    /// Keeps `owner`, such as a `Vec`, alive for as long as it is needed. A list of such atoms can also be awaited.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn shared(owner: impl AsRef<[[f64; 3]]> + Send + Sync + 'static) -> Result<Self> {
        Self::validate(Source::owning(owner))
    }
}

impl std::fmt::Debug for Atoms<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Atoms({}, in {} systems)", self.len(), self.cells.len())
    }
}
