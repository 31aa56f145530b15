//! Two device blocks, and the kernels that walk a tree or a grid for each query's nearest.

use std::sync::Arc;

use bytemuck::Zeroable;

use super::index::{Effort, NearestIndex, ScratchBytes, query_spans};
use crate::base::error::Result;
use crate::candidates::vectors::arrangement::Order;
use crate::candidates::vectors::curve::Curve;
use crate::candidates::vectors::device::block::{BlockSource, DeviceBlock};
use crate::candidates::vectors::device::comparison::{BlocksUniform, RecordKernels};
use crate::candidates::vectors::device::grid_build::lookup_variant;
use crate::candidates::vectors::kd_order::LEAF;
use crate::data::vectors::frame::{INTERIOR, Precision};
use crate::data::vectors::norm::{Norm, Radii};
use crate::exec::{BlockPair, GpuSearch, Ledger, Stages, WorkItem};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, Kernel, Recorder, shader_struct};
use crate::measures::common::margin::Margin;

/// With more, the host's ranking takes most of the time, and a row might not fit a batch.
pub const MOST_K: usize = 4000;
/// Beyond this, the margins are too wide to be of use.
pub const MOST_DIMENSIONS: usize = 1 << 16;
/// The greatest k whose list is held in registers.
pub const MOST_HELD_K: usize = 32;
/// The entries that such a list keeps beyond k.
const HELD_SPARE: u32 = 3;
/// Above every distance in a frame, and with a square that f32 holds.
const FAR: f64 = 1e15;
/// The entries that the lists of a [thorough](Effort::Thorough) walk get on top. Ties on a lattice
/// come in shells of up to 48.
pub const LONGER_LISTS: usize = 48;

shader_struct! {
    pub struct Rounding as "Rounding" {
        growth: f32,
        exact_below: f32,
    }
}

shader_struct! {
    pub struct NearestUniform as "Nearest" {
        curve: Curve,
        rounding: Rounding,
        padding: [u32; 2],
        k: u32,
        kept: u32,
        slots: u32,
        slots_an_item: u32,
        threads_a_query: u32,
        padding_at_end: [u32; 3],
    }
}

/// A shader that includes `candidates/nearest/emit.wgsl`. With a `held_k` of 0, its lists are heaps.
fn emitting(variant: Variant, comparison: RecordKernels, held_k: u32, placed: bool) -> Variant {
    let held = if held_k > 0 { held_k + HELD_SPARE } else { 0 };
    comparison
        .specialise(variant)
        .with("HELD", held)
        .with("SPARE", HELD_SPARE)
        .with("PLACED", placed)
}

pub fn tree_variant(
    comparison: RecordKernels,
    held_k: u32,
    on_curve: bool,
    placed: bool,
) -> Variant {
    emitting(
        Variant::of("candidates/nearest/tree_walk.wgsl").with("ON_CURVE", on_curve),
        comparison,
        held_k,
        placed,
    )
    .with("LEAF", LEAF as u32)
}

pub fn grid_variant(comparison: RecordKernels, axes: usize) -> Variant {
    emitting(lookup_variant("candidates/nearest/grid_walk.wgsl", axes), comparison, 0, false)
}

/// The scratch memory of a walk, which all of its batches use in turn.
pub struct ListMemory {
    held_k: u32,
    kept: u32,
    slots: u32,
}

impl ListMemory {
    pub fn new(join: &NearestIndex, queries: u32, spare_bytes: u64) -> Self {
        let (k, words) = (join.k.min(MOST_K) as u32, join.layout.frame().record_words());
        let is_held = matches!(join.layout.method.order, Order::Tree { .. })
            && (1..=MOST_HELD_K).contains(&join.k)
            && join.effort == Effort::Usual;
        if is_held {
            return Self { held_k: k, kept: k + HELD_SPARE, slots: u32::MAX };
        }
        // Margins grow with the dimension, while the gaps between neighbours shrink.
        let longer = if join.effort == Effort::Thorough { LONGER_LISTS as u32 } else { 0 };
        let kept = k + longer + 4 + (words as u32 / 48).min(90);
        let slot_bytes = 8 * u64::from(kept);
        let room = (2 * words as u64 * u64::from(queries))
            .max((32 * slot_bytes).clamp(48 << 10, 192 << 10))
            .max(spare_bytes / 8 * 7)
            .min(96 << 20);
        let threads = join.teams.most_threads(queries);
        let slots = (room / slot_bytes).min(threads.next_multiple_of(GROUP_SIZE.into()));
        Self { held_k: 0, kept, slots: slots.max(1) as u32 }
    }

    fn heap_bytes(&self) -> u64 {
        if self.held_k > 0 { 0 } else { 8 * u64::from(self.kept) * u64::from(self.slots) }
    }

    pub fn bytes(&self) -> ScratchBytes {
        let uniforms = 2 * allocated_size(size_of::<NearestUniform>() as u64);
        ScratchBytes {
            total: allocated_size(self.heap_bytes()) + uniforms,
            largest_buffer: self.heap_bytes(),
        }
    }
}

/// The blocks of a search for the nearest, on a device.
pub struct DevicePair {
    left: Arc<DeviceBlock>,
    right: Arc<DeviceBlock>,
    uniform: Buffer,
    pub right_len: u32,
    pub rounding: Rounding,
}

impl DevicePair {
    /// The kernels for `searching` compile meanwhile.
    pub async fn new(
        join: &NearestIndex<'_>,
        pair: BlockPair<'_>,
        allocator: Allocator<'_>,
        searching: Vec<Variant>,
    ) -> Result<Self> {
        let (layout, [queries, points]) = (&join.layout, join.points());
        let source = |block, points| BlockSource { block, points, layout, own_radii: None };
        let sources =
            [source(pair.left, queries.of_queries(pair.queries)), source(pair.right, points)];
        let [left, right] = DeviceBlock::of_both(sources, allocator, searching).await?;
        let precision = left.precision.max(right.precision);
        let [left_len, right_len] = [pair.left, pair.right].map(|block| block.rows.len() as u32);
        let (margin, quads) = (margin(join, precision), join.record_kernels().quads);
        let blocks = BlocksUniform { margin, left_len, right_len, quads, ..Zeroable::zeroed() };
        let rounding = Rounding {
            growth: Norm::error_factor(queries.dimensions()) as f32,
            exact_below: if precision == Precision::Lattice { 16.0 } else { 0.0 },
        };
        Ok(Self { left, right, uniform: allocator.uniform(&blocks)?, right_len, rounding })
    }

    pub fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let mut buffers = self.right.index.buffers(&self.left.index);
        buffers.extend([("left", &self.left.records), ("right", &self.right.records)]);
        buffers.push(("blocks", &self.uniform));
        buffers
    }
}

pub struct WalkOnGpu {
    pair: DevicePair,
    own: Vec<(&'static str, Buffer)>,
    kernel: Kernel,
    most_items: u32,
}

impl WalkOnGpu {
    pub async fn open(
        join: &NearestIndex<'_>,
        blocks: BlockPair<'_>,
        allocator: Allocator<'_>,
        spare_bytes: u64,
    ) -> Result<(Box<dyn GpuSearch>, Ledger)> {
        let (layout, gpu, queries) = (&join.layout, allocator.gpu, blocks.left.rows.len() as u32);
        let scratch = ListMemory::new(join, queries, spare_bytes.min(gpu.binding_limit));
        let comparison = join.record_kernels();
        let variant = if let Order::Tree { curve } = layout.method.order {
            tree_variant(comparison, scratch.held_k, curve.is_some(), join.placed_in.is_some())
        } else {
            let comparison = RecordKernels { short_circuit: join.short_circuit, ..comparison };
            grid_variant(comparison, layout.grid.axes.len())
        };
        let pair = DevicePair::new(join, blocks, allocator, vec![variant.clone()]).await?;

        let threads_a_query = join.teams.size(queries).min(scratch.slots);
        let queries_an_item = GROUP_SIZE.min(scratch.slots) / threads_a_query;
        let slots_an_item = queries_an_item * threads_a_query;
        let nearest = NearestUniform {
            curve: layout.method.order.curve().unwrap_or_default(),
            rounding: pair.rounding,
            k: join.k as u32,
            kept: scratch.kept,
            slots: scratch.slots,
            slots_an_item,
            threads_a_query,
            ..Zeroable::zeroed()
        };
        let mut own = vec![
            ("nearest", allocator.uniform(&nearest)?),
            ("heaps", allocator.words(scratch.heap_bytes() / 4)?),
        ];
        own.extend(join.placed_in.as_ref().map(|ids| ("row_ids", ids.share())));
        let spans = query_spans(queries, join.candidates_a_query(pair.right_len));
        let (kernel, most_items) = (gpu.kernel(variant)?, scratch.slots / slots_an_item);
        Ok((Box::new(Self { pair, own, kernel, most_items }), Ledger::new(spans, queries_an_item)))
    }
}

/// Its `possible` is the caller's threshold, and its `sure` is as far as the search sees every point.
fn margin(join: &NearestIndex, precision: Precision) -> Margin {
    let (layout, dimensions) = (&join.layout, join.layout.frame().axes.len());
    let scale = layout.frame().scale;
    // A folded point seems nearer than it is, but never within this of a query in the inner half.
    let half = INTERIOR / 2.0 - 8.0;
    let seen = if layout.grid.axes.is_empty() { half } else { layout.profile.reach * scale };
    let radii =
        Radii { inner: seen, outer: (join.criterion.radii(dimensions).outer * scale).min(FAR) };
    let mut margin =
        Margin::new(join.criterion.norm(), radii, dimensions, precision.max(Precision::Lossless));
    margin.interior = half as f32;
    margin.base += (2.0 * join.criterion.rank_blur(dimensions) * scale) as f32;
    margin
}

impl GpuSearch for WalkOnGpu {
    fn stages(&self) -> Stages {
        Stages::Own { most_items: self.most_items, ids_an_item: 1 }
    }

    fn record(&self, recorder: &mut Recorder, items: &[WorkItem], buffers: &[(&str, &Buffer)]) {
        recorder.dispatch(&self.kernel, items.len() as u32, buffers);
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let own = self.own.iter().map(|(name, buffer)| (*name, buffer));
        self.pair.buffers().into_iter().chain(own).collect()
    }

    /// These kernels doubt whole rows, and never pairs.
    fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        doubts.to_vec()
    }
}
