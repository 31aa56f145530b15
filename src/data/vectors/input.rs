//! One side of a join, where the join reads it: on the host, or in the caller's buffer.

use std::sync::Arc;

use rayon::prelude::*;

use super::device_source::{DeviceSource, Facts};
use super::items::Vectors;
use super::periodic::PeriodicBox;
use super::table::Table;
use super::transform::Transform;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::exec::Queries;
use crate::gpu::Gpu;
use crate::gpu::memory::Scratch;

/// Fewer values are not worth waking a thread for.
const READ_BY_A_THREAD: usize = 1 << 15;

pub enum Input<'a> {
    Host(Vectors<'a>),
    /// Only a join whose result stays on the same device reads its input there.
    Device(Arc<DeviceSource>, Facts),
}

#[derive(Clone, Copy)]
pub enum Points<'p> {
    Host(Table<'p>),
    Device(&'p DeviceSource, &'p Facts),
}

impl<'a> Input<'a> {
    /// Leaves vectors that are on `device` there, and brings any others to the host, which alone
    /// can apply a transform.
    pub fn read(
        vectors: &Vectors<'a>,
        transform: &Transform,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Self> {
        let device = device.filter(|_| *transform == Transform::Plain);
        match vectors
            .device_source()
            .filter(|source| device.is_some_and(|gpu| Arc::ptr_eq(gpu, &source.gpu)))
        {
            Some(source) => {
                let facts = Scratch::lend(&source.gpu, control, |scratch| {
                    source.inspect(scratch.allocator)
                })?;
                Ok(Self::Device(source.clone(), facts))
            }
            None => vectors.on_host(control)?.transformed_by(transform).map(Self::Host),
        }
    }

    pub fn points(&self) -> Points<'_> {
        match self {
            Self::Host(vectors) => Points::Host(vectors.table()),
            Self::Device(source, facts) => Points::Device(source, facts),
        }
    }
}

impl<'p> Points<'p> {
    pub fn len(&self) -> u32 {
        match self {
            Self::Host(table) => table.len,
            Self::Device(source, _) => source.rows.len,
        }
    }

    pub fn dimensions(&self) -> usize {
        match self {
            Self::Host(table) => table.dimensions,
            Self::Device(source, _) => source.dimensions(),
        }
    }

    /// The coordinates, for the CPU engine and for results on the host.
    pub fn table(&self) -> &Table<'p> {
        match self {
            Self::Host(table) => table,
            Self::Device(..) => unreachable!("a join that involves the host reads its input there"),
        }
    }

    /// The points whose rows are those that the blocks of `queries` list.
    pub fn of_queries(self, queries: &'p Queries) -> Self {
        match self {
            Self::Host(table) => Self::Host(table.of_queries(queries)),
            Self::Device(..) => self,
        }
    }

    /// The box that the points lie in, if searches have to visit its images.
    pub fn imaged_box(&self) -> Option<&'p PeriodicBox> {
        let Self::Host(table) = self else { return None };
        table.period.filter(|period| period.has_images())
    }

    /// As [`rows`](Self::rows), outside any join's lease.
    pub fn sample(&self, ids: &[u32], control: &Control) -> Result<Vec<f64>> {
        match self {
            Self::Host(_) => self.rows(ids, None),
            Self::Device(source, _) => {
                Scratch::lend(&source.gpu, control, |scratch| self.rows(ids, Some(scratch)))
            }
        }
    }

    /// The rows `ids`, end to end. Rows on the device come through `scratch`.
    pub fn rows(&self, ids: &[u32], scratch: Option<Scratch>) -> Result<Vec<f64>> {
        match (self, scratch) {
            (Self::Device(source, _), Some(scratch)) => {
                let values = source.download(Some(ids), scratch, &Control::default())?;
                column::generate(values.len(), |at| values[at].into())
            }
            _ => {
                let (table, dimensions) = (self.table(), self.dimensions());
                let mut rows: Vec<f64> = column::zeroed(ids.len() * dimensions)?;
                let each = rows.par_chunks_mut(dimensions).zip(ids);
                each.with_min_len(READ_BY_A_THREAD.div_ceil(dimensions))
                    .for_each(|(row, &id)| table.read(id, row));
                Ok(rows)
            }
        }
    }
}

/// The left side, unless a join is with itself, and the right.
pub trait Sides {
    fn points(&self) -> (Option<Points<'_>>, Points<'_>);

    /// From now on, the points are a copy on the host of any that were on the device.
    fn bring_to_host(&self, control: &Control) -> Result<()>;
}
