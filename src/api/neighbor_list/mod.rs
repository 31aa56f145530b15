//! Neighbour lists for simulation: a radius join between atoms and their periodic images, whose pairs
//! the definition then settles.

mod atoms;
mod cell;
mod entries;
mod images;
mod scan;

use super::engine::Engine;
use super::join::Task;
use crate::base::control::Cancellation;
use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::stats::{Meter, Stage};
use crate::data::vectors::items::Vectors;
use crate::exec::Delivery;
use crate::measures::euclidean::Euclidean;
use crate::outputs::Format;
pub use atoms::Atoms;
pub use cell::Cell;
pub use entries::{NeighborList, NeighborListParts};
use images::Images;
use scan::{MOST_SCANNED_ATOMS, by_scanning};

impl Engine {
    /// An entry for each atom `left` and each image of an atom `right` of its system that lies within
    /// `cutoff`: ‖x\[right\] − x\[left\] + shift · cell‖ ≤ cutoff. So each pair is there in both directions,
    /// and an atom's own images count, but for the unshifted one. That is ASE's list, which however leaves
    /// out a pair at exactly the cutoff.
    ///
    /// ```
    /// use simjoin::{Atoms, Cell, Engine};
    ///
    /// // Copper has one atom in its primitive cell, and twelve nearest neighbours.
    /// let cell = Cell::new([[0.0, 1.8, 1.8], [1.8, 0.0, 1.8], [1.8, 1.8, 0.0]], [true; 3])?;
    /// let copper = Atoms::new(&[[0.0; 3]])?.in_cell(cell);
    /// let list = Engine::new().neighbor_list(&copper, 3.0).wait()?;
    /// assert_eq!((list.len(), list.shifts()[0]), (12, [-1, 0, 0]));
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// The task fails if the cutoff is negative or not finite, if it reaches more than ten million images
    /// of a cell, or if an atom lies more than 2²⁹ cells outside its own.
    pub fn neighbor_list<'a>(&self, atoms: &Atoms<'a>, cutoff: f64) -> Task<'a, NeighborList> {
        let (engine, atoms) = (self.clone(), atoms.clone());
        let few = (atoms.len() <= MOST_SCANNED_ATOMS && !self.0.needs_gpu()).then(|| atoms.clone());
        let host_limit = self.0.host_limit;
        let task = Task::new(self, |abandoned| async move {
            engine.list_neighbors(&atoms, cutoff, &abandoned).await
        });
        task.with_shortcut(move || by_scanning(&few?, cutoff, host_limit).map(Ok))
    }

    async fn list_neighbors(
        &self,
        atoms: &Atoms<'_>,
        cutoff: f64,
        abandoned: &Cancellation,
    ) -> Result<NeighborList> {
        let (meter, limit) = (Meter::default(), || HostLimit::new(self.0.host_limit));
        let images = meter.time(Stage::Index, || Images::of(atoms, cutoff, &limit()))?;
        let left = Vectors::new(images.atoms.as_flattened(), 3)?;
        let right = Vectors::new(images.points.as_flattened(), 3)?;
        let (join, of_rows) = (self.join(&left, &right, Euclidean.within(images.reach)), limit());
        let rows = (join.cancel_on(abandoned))
            .run(Delivery::Collected, meter.clone(), |it| {
                Box::pin(it.neighbors(Format::default(), of_rows))
            })
            .await?;
        let list = meter.time(Stage::Settle, || {
            NeighborList::settle(atoms, &images, &rows, cutoff, &limit())
        })?;
        Ok(NeighborList { stats: meter.snapshot(), ..list })
    }
}
