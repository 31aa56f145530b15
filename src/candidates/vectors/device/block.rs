//! A block's copy on the device: its records in sorted order, and its cells, sketch or boxes.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::grid_build::{self, DeviceCells, GridBuild};
use super::{sketch, tiles, tree};
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::stats::Stage;
use crate::candidates::vectors::arrangement::Order;
use crate::candidates::vectors::curve::Curve;
use crate::candidates::vectors::kd_order::kd_order;
use crate::candidates::vectors::layout::Layout;
use crate::candidates::vectors::own_radii::OwnRadii;
use crate::candidates::vectors::panel::PANEL;
use crate::candidates::vectors::sketch::{Sketcher, SketchingUniform};
use crate::candidates::vectors::tiling::Tiling;
use crate::data::vectors::frame::Precision;
use crate::data::vectors::input::Points;
use crate::exec::{Block, BlockBytes, Rows, tile_costs};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::primitives::RadixSort;
use crate::gpu::transfer::Upload;

/// Each of the two staging buffers: the host fills one while the other is copied. Each turn wakes all
/// threads, so a large upload takes larger buffers, up to a sixteenth of its size.
const STAGING_BYTES: [u64; 2] = [16 << 20, 64 << 20];

/// A block, and what its records are made from.
#[derive(Clone, Copy)]
pub struct BlockSource<'s> {
    pub block: &'s Block,
    pub points: Points<'s>,
    pub layout: &'s Layout,
    /// If they are queries with radii of their own. `candidates/vectors/records.wgsl` says how those are stored.
    pub own_radii: Option<OwnRadii<'s>>,
}

pub struct DeviceBlock {
    pub records: Buffer,
    pub precision: Precision,
    pub index: DeviceIndex,
}

pub enum DeviceIndex {
    Grid(DeviceCells),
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
    pub fn bytes(layout: &Layout, len: u32, has_own_radii: bool) -> BlockBytes {
        let record_bytes = 4 * layout.frame().record_words() as u64;
        let records = record_bytes * u64::from(len);
        let (index, scratch, largest) = if let Some(shape) = layout.method.tiles {
            let sketch = sketch::bytes(shape, len);
            let panels = len.div_ceil(PANEL as u32);
            let panel_bytes = sketch::bytes(shape, PANEL as u32);
            let scratch = staging_bytes(record_bytes, len).max(staging_bytes(panel_bytes, panels));
            (allocated_size(sketch), scratch, sketch)
        } else if let Order::Tree { curve } = layout.method.order {
            let nodes = tree::node_bytes(len, record_bytes as u32 / 16);
            let sorting =
                curve.map_or(0, |_| allocated_size(records) + RadixSort::scratch_bytes(len.into()));
            (
                allocated_size(nodes),
                staging_bytes(record_bytes, len) + sorting + tree::UNIFORM_BYTES,
                nodes,
            )
        } else {
            let sorting = staging_bytes(record_bytes, len).max(GridBuild::scratch_bytes(len));
            let table = 4 * DeviceCells::table_words(&layout.grid, len);
            (GridBuild::resident_bytes(&layout.grid, len), allocated_size(records) + sorting, table)
        };
        let records = records + if has_own_radii { 16 * u64::from(len) } else { 0 };
        BlockBytes {
            resident: allocated_size(records) + index,
            scratch: scratch + tile_costs::scratch_bytes(len),
            largest_buffer: records.max(largest),
        }
    }

    /// Both blocks of a pair, made while the kernels of their search compile.
    pub async fn of_both(
        [left, right]: [BlockSource<'_>; 2],
        allocator: Allocator<'_>,
        searching: Vec<Variant>,
    ) -> Result<[Arc<Self>; 2]> {
        let both =
            async { Ok([Self::of(left, allocator).await?, Self::of(right, allocator).await?]) };
        allocator.gpu.while_compiling(searching, Box::pin(both)).await
    }

    pub async fn of(source: BlockSource<'_>, allocator: Allocator<'_>) -> Result<Arc<Self>> {
        let (layout, gpu) = (source.layout, allocator.gpu);
        let build = async {
            match (&layout.sketcher, layout.method.order) {
                (Some(sketcher), _) => {
                    let variants = vec![sketch::variant(sketcher.norm, sketcher.shape)];
                    gpu.while_compiling(
                        variants,
                        Box::pin(Self::tiled(source, sketcher, allocator)),
                    )
                    .await
                }
                (None, Order::Tree { curve }) => {
                    let [keys, gather, boxes] = tree::variants();
                    let mut variants = vec![boxes];
                    if curve.is_some() {
                        variants.extend(RadixSort::variants().chain([keys, gather]));
                    }
                    gpu.while_compiling(variants, Box::pin(Self::boxed(source, curve, allocator)))
                        .await
                }
                (None, _) => {
                    let variants = RadixSort::variants().chain(grid_build::variants()).collect();
                    gpu.while_compiling(variants, Box::pin(Self::gridded(source, allocator))).await
                }
            }
        };
        allocator.resident(&source.block.device_copy, build).await
    }

    async fn gridded(source: BlockSource<'_>, allocator: Allocator<'_>) -> Result<Self> {
        let (rows, layout) = (&source.block.rows, source.layout);
        let unsorted = allocator.words((rows.len() * layout.frame().record_words()) as u64)?;
        let precision = source.write_records(rows, &unsorted, allocator).await?;
        let records = source.new_records(rows, allocator).await?;
        let build = async {
            let quads = layout.frame().record_words() as u32 / 4;
            let build = GridBuild::new(allocator, &layout.grid, rows.len() as u32, quads)?;
            allocator.run("the index build", |it| build.record(it, &unsorted, &records)).await?;
            Result::Ok(DeviceIndex::Grid(build.cells))
        };
        let index = allocator.meter.timed(Stage::Index, build).await?;
        Ok(Self { records, precision, index })
    }

    async fn boxed(
        source: BlockSource<'_>,
        curve: Option<Curve>,
        allocator: Allocator<'_>,
    ) -> Result<Self> {
        let (meter, rows) = (allocator.meter, &source.block.rows);
        let (len, quads) = (rows.len() as u32, source.layout.frame().record_words() as u32 / 4);
        let mut records = source.new_records(rows, allocator).await?;
        let precision = match curve {
            Some(curve) => {
                let precision = source.write_records(rows, &records, allocator).await?;
                records = meter
                    .timed(Stage::Index, tree::sort_along(curve, &records, len, quads, allocator))
                    .await?;
                precision
            }
            None => {
                let ordered = meter.time(Stage::Index, || {
                    kd_order(rows, source.points.table(), allocator.control)
                })?;
                source.write_records(&Rows::List(ordered), &records, allocator).await?
            }
        };
        let nodes = tree::build_nodes(&records, len, quads, curve.unwrap_or_default(), allocator);
        let index = DeviceIndex::Tree(meter.timed(Stage::Index, nodes).await?);
        Ok(Self { records, precision, index })
    }

    async fn tiled(
        source: BlockSource<'_>,
        sketcher: &Sketcher,
        allocator: Allocator<'_>,
    ) -> Result<Self> {
        let (meter, table) = (allocator.meter, source.points.table());
        let tiling =
            meter.time(Stage::Index, || Tiling::new(&source.block.rows, table, source.layout))?;
        let records = source.new_records(&tiling.rows, allocator).await?;
        let precision = source.write_records(&tiling.rows, &records, allocator).await?;
        let sketch = if sketch::suits(sketcher.shape, tiling.rows.len()) {
            let uniform = SketchingUniform {
                len: tiling.rows.len() as u32,
                has_own_radii: source.own_radii.is_some().into(),
                ..sketcher.sketching(precision)
            };
            meter.timed(Stage::Index, sketch::build(sketcher, uniform, &records, allocator)).await?
        } else {
            meter.timed(Stage::Upload, source.upload_sketch(&tiling, sketcher, allocator)).await?
        };
        Ok(Self { records, precision, index: DeviceIndex::Tiles { tiling, sketch } })
    }
}

impl BlockSource<'_> {
    /// A sketch that the host makes.
    async fn upload_sketch(
        &self,
        tiling: &Tiling,
        sketcher: &Sketcher,
        allocator: Allocator<'_>,
    ) -> Result<Buffer> {
        let (table, words) = (self.points.table(), Sketcher::panel_words(sketcher.shape));
        let fill = |panels: Range<usize>, mut room: &mut [u32]| {
            let mut places = panels.start * PANEL..tiling.rows.len();
            tiling.sketch(table, sketcher, panels, |panel| {
                if let Some(own_radii) = self.own_radii {
                    // A filter adds one reach to every query's term. Here that is 0, and each term holds its own.
                    for (term, place) in panel[0].iter_mut().zip(&mut places) {
                        *term += sketcher.reach(own_radii.of(table.id_of(tiling.rows.id(place))));
                    }
                }
                let room = room.split_off_mut(..words).expect("each panel has room");
                Sketcher::store(sketcher.shape.filter, panel, room);
            });
        };
        allocator.upload(upload_of(tiling.rows.len().div_ceil(PANEL), words), fill).await
    }

    /// Room for the records of `rows`, and after it any radii of their own.
    async fn new_records(&self, rows: &Rows, allocator: Allocator<'_>) -> Result<Buffer> {
        let words = rows.len() * self.layout.frame().record_words();
        let Some(own_radii) = self.own_radii else { return allocator.words(words as u64) };
        let records = allocator.words((words + 4 * rows.len()) as u64)?;
        let fill = |places: Range<usize>, room: &mut [u32]| {
            for (place, room) in places.zip(room.as_chunks_mut().0) {
                let id = self.points.table().id_of(rows.id(place));
                let margin = own_radii.margin(id, Precision::Lattice);
                *room =
                    [id, margin.outer.to_bits(), margin.inner.to_bits(), margin.exact.to_bits()];
            }
        };
        let upload = allocator.upload_into(&records, words, upload_of(rows.len(), 4), fill);
        allocator.meter.timed(Stage::Upload, upload).await.map(|()| records)
    }

    /// Writes the records of `rows` to the start of `records`, and returns what they have lost.
    async fn write_records(
        &self,
        rows: &Rows,
        records: &Buffer,
        allocator: Allocator<'_>,
    ) -> Result<Precision> {
        let (frame, meter) = (self.layout.frame(), allocator.meter);
        let table = match &self.points {
            Points::Host(table) => table,
            Points::Device(source, facts) => {
                let range = rows.id(0)..rows.id(0) + rows.len() as u32;
                meter.timed(Stage::Upload, source.pack(range, frame, records, allocator)).await?;
                return Ok(facts.precision_in(frame).expect("the survey checked the frame"));
            }
        };
        let (words, worst) = (frame.record_words(), Mutex::new(Precision::Lattice));
        let fill = |places: Range<usize>, records: &mut [u32]| {
            let precision = frame.pack(table, rows, places.clone(), records);
            if self.own_radii.is_some() {
                let last_words = records.iter_mut().skip(words - 1).step_by(words);
                last_words.zip(places).for_each(|(word, place)| *word = place as u32);
            }
            let mut worst = lock(&worst);
            *worst = precision.max(*worst);
        };
        let upload = allocator.upload_into(records, 0, upload_of(rows.len(), words), fill);
        meter.timed(Stage::Upload, upload).await?;
        Ok(*lock(&worst))
    }
}

/// Of the two buffers that an upload of `len` records goes through.
pub fn staging_bytes(record_bytes: u64, len: u32) -> u64 {
    2 * allocated_size(record_bytes * staged_len(record_bytes, len))
}

pub fn upload_of(len: usize, record_words: usize) -> Upload {
    Upload {
        len,
        record_words,
        staged_len: staged_len(4 * record_words as u64, len as u32) as usize,
    }
}

fn staged_len(record_bytes: u64, len: u32) -> u64 {
    let [least, most] = STAGING_BYTES;
    let bytes = (record_bytes * u64::from(len) / 16).clamp(least, most);
    u64::from(len.div_ceil(2)).min(bytes / record_bytes).max(1)
}
