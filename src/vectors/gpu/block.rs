//! A block's copy on the device: its records, in grid order if there is a grid.

use std::sync::{Arc, Mutex};

use super::grid_build::{Cells, GridBuild};
use super::search::DeviceSearch;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::stats::Stage;
use crate::driver::{Block, BlockBytes, Rows};
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::vectors::frame::Precision;
use crate::vectors::input::Points;
use crate::vectors::job::Layout;
use crate::vectors::table::Table;

/// Each of the two staging buffers: the host fills one while the other is copied.
const STAGING_BYTES: u64 = 16 << 20;

pub struct DeviceBlock {
    pub(super) records: Buffer,
    pub(super) cells: Option<Cells>,
    pub(super) precision: Precision,
}

impl DeviceBlock {
    pub fn bytes(layout: &Layout, len: u32) -> BlockBytes {
        let record_bytes = 4 * layout.frame().record_words() as u64;
        let records = record_bytes * u64::from(len);
        let staging = 2 * allocated_size(record_bytes * staged_len(record_bytes, len));
        let (mut resident, mut scratch) = (allocated_size(records), staging);
        if !layout.grid.axes.is_empty() {
            scratch = resident + staging.max(GridBuild::scratch_bytes(len));
            resident += GridBuild::resident_bytes(&layout.grid, len);
        }
        let largest_buffer = records.max(4 * Cells::table_words(&layout.grid, len));
        BlockBytes { resident, scratch: scratch + DeviceSearch::scratch_bytes(len), largest_buffer }
    }

    pub fn of(
        block: &Block,
        points: &Points,
        layout: &Layout,
        allocator: Allocator,
    ) -> Result<Arc<Self>> {
        allocator.resident(&block.device_copy, || {
            let unsorted = allocator.meter.time(Stage::Upload, || match points {
                Points::Host(table) => Self::upload(&block.rows, table, layout, allocator),
                Points::Device(source, facts) => {
                    let range = block.rows.id(0)..block.rows.id(0) + block.rows.len() as u32;
                    let precision =
                        facts.precision_in(layout.frame()).expect("the survey checked the frame");
                    Ok(Self {
                        records: source.pack(range, layout.frame(), allocator)?,
                        cells: None,
                        precision,
                    })
                }
            })?;
            if layout.grid.axes.is_empty() {
                return Ok(unsorted);
            }
            allocator
                .meter
                .time(Stage::Index, || unsorted.sorted(block.rows.len() as u32, layout, allocator))
        })
    }

    fn upload(rows: &Rows, table: &Table, layout: &Layout, allocator: Allocator) -> Result<Self> {
        let (frame, worst) = (layout.frame(), Mutex::new(Precision::Lattice));
        let staged_len = staged_len(4 * frame.record_words() as u64, rows.len() as u32);
        let records = allocator.upload(
            (rows.len(), frame.record_words()),
            staged_len as usize,
            |range, records| {
                let precision = frame.pack(table, rows, range, records);
                let mut worst = lock(&worst);
                *worst = precision.max(*worst);
            },
        )?;
        Ok(Self { records, cells: None, precision: *lock(&worst) })
    }

    fn sorted(self, len: u32, layout: &Layout, allocator: Allocator) -> Result<Self> {
        let words = layout.frame().record_words() as u32;
        let build = GridBuild::new(allocator, &layout.grid, len, words / 4)?;
        let records = allocator.words(len * words)?;
        allocator
            .run("the index build", |recorder| build.record(recorder, &self.records, &records))?;
        Ok(Self { records, cells: Some(build.cells), precision: self.precision })
    }
}

fn staged_len(record_bytes: u64, len: u32) -> u64 {
    u64::from(len.div_ceil(2)).min(STAGING_BYTES / record_bytes).max(1)
}
