//! A block's copy on the device: its records in sorted order, and its cells, sketch or boxes.

use std::sync::{Arc, Mutex};

use super::grid_build::{self, Cells, GridBuild};
use super::{tiles, tree};
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::stats::Stage;
use crate::driver::{Block, BlockBytes, Rows, tile_costs};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::primitives::RadixSort;
use crate::vectors::frame::{Frame, Precision};
use crate::vectors::input::Points;
use crate::vectors::layout::Layout;
use crate::vectors::method::Order;
use crate::vectors::nearest::{Curve, kd_order};
use crate::vectors::table::Table;
use crate::vectors::tiles::{PANEL, Sketcher, Tiling};

/// Each of the two staging buffers: the host fills one while the other is copied.
const STAGING_BYTES: u64 = 16 << 20;

pub struct DeviceBlock {
    pub records: Buffer,
    pub precision: Precision,
    pub index: DeviceIndex,
}

pub enum DeviceIndex {
    Grid(Cells),
    Tiles { tiling: Tiling, sketch: Buffer },
    Tree(Buffer),
}

impl DeviceIndex {
    /// What a search binds of this right block's index, and of the `left` one's.
    pub fn buffers<'b>(&'b self, left: &'b Self) -> Vec<(&'static str, &'b Buffer)> {
        match (left, self) {
            (Self::Tiles { sketch: left, .. }, Self::Tiles { sketch, .. }) => {
                tiles::buffers([left, sketch]).into()
            }
            (_, Self::Grid(cells)) => vec![("grid", &cells.shape), ("table", &cells.table)],
            (_, Self::Tree(nodes)) => vec![("nodes", nodes)],
            (_, Self::Tiles { .. }) => unreachable!("both blocks have one layout"),
        }
    }
}

impl DeviceBlock {
    pub fn bytes(layout: &Layout, len: u32) -> BlockBytes {
        let record_bytes = 4 * layout.frame().record_words() as u64;
        let staging = |bytes, len| 2 * allocated_size(bytes * staged_len(bytes, len));
        let records = record_bytes * u64::from(len);
        let (index, scratch, largest) = if let Some(shape) = layout.method.tiles {
            let (panel_bytes, panels) =
                (4 * Sketcher::panel_words(shape) as u64, len.div_ceil(PANEL as u32));
            let sketch = panel_bytes * u64::from(panels);
            let scratch = staging(record_bytes, len).max(staging(panel_bytes, panels));
            (allocated_size(sketch), scratch, sketch)
        } else if let Order::Tree { curve } = layout.method.order {
            let nodes = record_bytes * tree::node_records(len);
            let sorting =
                curve.map_or(0, |_| allocated_size(records) + RadixSort::scratch_bytes(len.into()));
            (
                allocated_size(nodes),
                staging(record_bytes, len) + sorting + tree::UNIFORM_BYTES,
                nodes,
            )
        } else {
            let sorting = staging(record_bytes, len).max(GridBuild::scratch_bytes(len));
            let table = 4 * Cells::table_words(&layout.grid, len);
            (GridBuild::resident_bytes(&layout.grid, len), allocated_size(records) + sorting, table)
        };
        BlockBytes {
            resident: allocated_size(records) + index,
            scratch: scratch + tile_costs::scratch_bytes(len),
            largest_buffer: records.max(largest),
        }
    }

    /// Both blocks of a pair, made while the kernels of their search compile.
    pub fn of_both(
        sides: [(&Block, &Points); 2],
        layout: &Layout,
        allocator: Allocator,
        searching: impl IntoIterator<Item = Variant>,
    ) -> Result<[Arc<Self>; 2]> {
        let of = |(block, points)| Self::of(block, points, layout, allocator);
        allocator.gpu.while_compiling(searching, || Ok([of(sides[0])?, of(sides[1])?]))
    }

    pub fn of(
        block: &Block,
        points: &Points,
        layout: &Layout,
        allocator: Allocator,
    ) -> Result<Arc<Self>> {
        let (rows, gpu) = (&block.rows, allocator.gpu);
        allocator.resident(&block.device_copy, || match (&layout.sketcher, layout.method.order) {
            (Some(sketcher), _) => Self::tiled(rows, points.table(), (layout, sketcher), allocator),
            (None, Order::Tree { curve }) => {
                let [keys, gather, boxes] = tree::variants();
                let sorting = curve.map(|_| RadixSort::variants().chain([keys, gather]));
                gpu.while_compiling(sorting.into_iter().flatten().chain([boxes]), || {
                    Self::boxed(rows, points, (layout.frame(), curve), allocator)
                })
            }
            (None, _) => gpu
                .while_compiling(RadixSort::variants().chain(grid_build::variants()), || {
                    Self::gridded(rows, points, layout, allocator)
                }),
        })
    }

    fn gridded(
        rows: &Rows,
        points: &Points,
        layout: &Layout,
        allocator: Allocator,
    ) -> Result<Self> {
        let (frame, len) = (layout.frame(), rows.len() as u32);
        let (unsorted, precision) = records_of(rows, points, frame, allocator)?;
        allocator.meter.time(Stage::Index, || {
            let words = frame.record_words() as u32;
            let build = GridBuild::new(allocator, &layout.grid, len, words / 4)?;
            let records = allocator.words(len * words)?;
            allocator
                .run("the index build", |recorder| build.record(recorder, &unsorted, &records))?;
            Ok(Self { records, precision, index: DeviceIndex::Grid(build.cells) })
        })
    }

    fn boxed(
        rows: &Rows,
        points: &Points,
        (frame, curve): (&Frame, Option<Curve>),
        allocator: Allocator,
    ) -> Result<Self> {
        let (meter, len) = (allocator.meter, rows.len() as u32);
        let (records, precision) = if let Some(curve) = curve {
            let (unsorted, precision) = records_of(rows, points, frame, allocator)?;
            (
                meter.time(Stage::Index, || tree::sort_along(curve, &unsorted, len, allocator))?,
                precision,
            )
        } else {
            let ordered = meter.time(Stage::Index, || kd_order(rows, points.table()))?;
            records_of(&Rows::List(ordered), points, frame, allocator)?
        };
        let quads = frame.record_words() as u32 / 4;
        let nodes = meter.time(Stage::Index, || {
            tree::build_nodes(&records, (len, quads), curve.unwrap_or_default(), allocator)
        })?;
        Ok(Self { records, precision, index: DeviceIndex::Tree(nodes) })
    }

    fn tiled(
        rows: &Rows,
        table: &Table,
        (layout, sketcher): (&Layout, &Sketcher),
        allocator: Allocator,
    ) -> Result<Self> {
        let tiling = allocator.meter.time(Stage::Index, || Tiling::new(rows, table, layout))?;
        allocator.meter.time(Stage::Upload, || {
            let (records, precision) =
                upload_records(&tiling.rows, table, layout.frame(), allocator)?;
            let (panels, words) =
                (rows.len().div_ceil(PANEL), Sketcher::panel_words(sketcher.shape));
            let staged_len = staged_len(4 * words as u64, panels as u32) as usize;
            let sketch = allocator.upload((panels, words), staged_len, |panels, mut room| {
                tiling.sketch((table, sketcher), panels, |panel| {
                    let room = room.split_off_mut(..words).expect("each panel has room");
                    Sketcher::store(sketcher.shape.filter, panel, room);
                });
            })?;
            Ok(Self { records, precision, index: DeviceIndex::Tiles { tiling, sketch } })
        })
    }
}

fn records_of(
    rows: &Rows,
    points: &Points,
    frame: &Frame,
    allocator: Allocator,
) -> Result<(Buffer, Precision)> {
    allocator.meter.time(Stage::Upload, || match points {
        Points::Host(table) => upload_records(rows, table, frame, allocator),
        Points::Device(source, facts) => {
            let precision = facts.precision_in(frame).expect("the survey checked the frame");
            Ok((
                source.pack(rows.id(0)..rows.id(0) + rows.len() as u32, frame, allocator)?,
                precision,
            ))
        }
    })
}

fn upload_records(
    rows: &Rows,
    table: &Table,
    frame: &Frame,
    allocator: Allocator,
) -> Result<(Buffer, Precision)> {
    let (words, worst) = (frame.record_words(), Mutex::new(Precision::Lattice));
    let staged_len = staged_len(4 * words as u64, rows.len() as u32) as usize;
    let records = allocator.upload((rows.len(), words), staged_len, |range, records| {
        let precision = frame.pack(table, rows, range, records);
        let mut worst = lock(&worst);
        *worst = precision.max(*worst);
    })?;
    Ok((records, *lock(&worst)))
}

fn staged_len(record_bytes: u64, len: u32) -> u64 {
    u64::from(len.div_ceil(2)).min(STAGING_BYTES / record_bytes).max(1)
}
