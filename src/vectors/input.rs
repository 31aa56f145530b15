//! One side of a join, where the join reads it: on the host, or in the caller's buffer.

use std::sync::Arc;

use super::Vectors;
use super::gpu::{DeviceSource, Facts};
use super::periodic::PeriodicBox;
use super::table::Table;
use super::view::Lens;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::stats::Meter;
use crate::gpu::Gpu;
use crate::gpu::memory::Allocator;

/// Enough device scratch to read a buffer back at nearly full speed.
const USEFUL_SCRATCH: u64 = 64 << 20;

/// Lends `work` device scratch from the budget, outside any join's lease.
pub fn with_scratch<T>(
    gpu: &Gpu,
    control: &Control,
    work: impl FnOnce(Allocator, u64) -> Result<T>,
) -> Result<T> {
    let lease = gpu.budget.lease(USEFUL_SCRATCH, false, control)?;
    work(Allocator::new(gpu, &Meter::default()), lease.bytes())
}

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
    /// can apply a lens.
    pub fn read(
        vectors: &Vectors<'a>,
        lens: &Lens,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Self> {
        let device = device.filter(|_| *lens == Lens::Plain);
        match vectors
            .device_source()
            .filter(|source| device.is_some_and(|gpu| Arc::ptr_eq(gpu, &source.gpu)))
        {
            Some(source) => {
                let facts =
                    with_scratch(&source.gpu, control, |allocator, _| source.inspect(allocator))?;
                Ok(Self::Device(source.clone(), facts))
            }
            None => vectors.on_host(control)?.seen_through(lens).map(Self::Host),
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

    /// The box that the points lie in, if searches have to visit its images.
    pub fn imaged_box(&self) -> Option<&'p PeriodicBox> {
        let Self::Host(table) = self else { return None };
        table.given.period.filter(|period| period.has_images())
    }

    /// As [`rows`](Self::rows), outside any join's lease.
    pub fn sample(&self, ids: &[u32], control: &Control) -> Result<Vec<f64>> {
        match self {
            Self::Host(_) => self.rows(ids, None),
            Self::Device(source, _) => with_scratch(&source.gpu, control, |allocator, bytes| {
                self.rows(ids, Some((allocator, bytes)))
            }),
        }
    }

    /// The rows `ids`, end to end. Rows on the device come through `scratch_bytes` of it.
    pub fn rows(&self, ids: &[u32], scratch: Option<(Allocator, u64)>) -> Result<Vec<f64>> {
        match (self, scratch) {
            (Self::Device(source, _), Some((allocator, bytes))) => {
                let values = source.download(Some(ids), allocator, bytes, &Control::default())?;
                column::generate(values.len(), |at| values[at].into())
            }
            _ => Ok(ids
                .iter()
                .flat_map(|&id| (0..self.dimensions()).map(move |axis| self.table().get(id, axis)))
                .collect()),
        }
    }
}
