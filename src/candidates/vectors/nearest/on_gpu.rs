//! Two device blocks, and the kernels that select each query's nearest between them.

use std::sync::Arc;

use bytemuck::Zeroable;

use super::index::{NearestIndex, query_spans};
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::arrangement::Order;
use crate::candidates::vectors::curve::Curve;
use crate::candidates::vectors::device::block::{BlockSource, DeviceBlock};
use crate::candidates::vectors::device::comparison::{BlocksUniform, RecordKernels};
use crate::candidates::vectors::device::grid_build::lookup_variant;
use crate::candidates::vectors::device::tiles::{self, SketchesUniform};
use crate::candidates::vectors::kd_order::LEAF;
use crate::data::vectors::frame::{INTERIOR, Precision};
use crate::data::vectors::norm::{Norm, Radii};
use crate::exec::{BlockPair, GpuSearch, Ledger, Stages};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, Gpu, Kernel, Recorder, shader_struct};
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
/// Each round of tiles takes the points seen so far to this many times as many.
const GROWTH: u64 = 3;

shader_struct! {
    pub struct NearestUniform as "Nearest" {
        curve: Curve,
        k: u32,
        kept: u32,
        slots: u32,
        slots_an_item: u32,
        growth: f32,
        exact_below: f32,
        product_scale: f32,
        pending_capacity: u32,
        survivors_an_item: u32,
        threads_a_query: u32,
        padding: [u32; 2],
    }
}

shader_struct! {
    pub struct RoundUniform as "Round" {
        first: u32,
        len: u32,
        window: u32,
        slots_an_item: u32,
        survivors_an_item: u32,
    }
}

shader_struct! {
    pub struct QueryBound as "Bound" {
        reach: f32,
        worst_sum: f32,
        worst_id: u32,
        pending: u32,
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

/// The refinement, and the merges before the first round, between two and after the last.
pub fn round_variants(comparison: RecordKernels) -> [Variant; 4] {
    let merging = RecordKernels { quads: u32::MAX, short_circuit: false, ..comparison };
    let merge = |first, last| {
        emitting(Variant::of("candidates/nearest/tile_merge.wgsl"), merging, 0, false)
            .with("FIRST", first)
            .with("LAST", last)
    };
    let refine = RecordKernels { short_circuit: true, ..comparison }
        .specialise(Variant::of("candidates/nearest/tile_refine.wgsl"));
    [refine, merge(true, false), merge(false, false), merge(false, true)]
}

/// The scratch memory of a search, which all of its batches use in turn.
pub struct ListMemory {
    held_k: u32,
    kept: u32,
    /// For each slot.
    pending: u32,
    survivors: u32,
    slots: u32,
}

impl ListMemory {
    pub fn new(join: &NearestIndex, queries: u32, spare_bytes: u64) -> Self {
        let (k, method, words) =
            (join.k.min(MOST_K) as u32, join.layout.method, join.layout.frame().record_words());
        let is_held = matches!(method.order, Order::Tree { .. })
            && (1..=MOST_HELD_K).contains(&join.k)
            && join.extra_entries == 0;
        // Margins grow with the dimension, while the gaps between neighbours shrink.
        let kept = k
            + join.extra_entries as u32
            + if is_held { HELD_SPARE } else { 4 + (words as u32 / 48).min(90) };
        // A round brings twice as many as are kept on average, with a variance of six times as many.
        let (pending, survivors) = match method.tiles {
            Some(_) => {
                ((2 * kept + 10 * (6 * kept).isqrt() + 32).next_multiple_of(32), 4 * kept + 16)
            }
            None => (0, 0),
        };
        let mut scratch =
            Self { held_k: if is_held { k } else { 0 }, kept, pending, survivors, slots: 0 };
        let slot_bytes: u64 = scratch.slot_bytes().iter().sum();
        let room = (2 * words as u64 * u64::from(queries))
            .max((32 * slot_bytes).clamp(48 << 10, 192 << 10))
            .max(spare_bytes / 8 * 7)
            .min(96 << 20);
        let threads = join.teams.most_threads(queries);
        let slots = (room / slot_bytes).min(threads.next_multiple_of(GROUP_SIZE.into()));
        scratch.slots = if is_held { u32::MAX } else { slots.max(1) as u32 };
        scratch
    }

    /// Of the heaps, the survivors and the bounds.
    fn slot_bytes(&self) -> [u64; 3] {
        [8 * (self.kept + self.pending), 12 * self.survivors, size_of::<QueryBound>() as u32]
            .map(u64::from)
    }

    fn buffer_bytes(&self) -> [u64; 3] {
        self.slot_bytes()
            .map(|bytes| if self.held_k > 0 { 0 } else { bytes * u64::from(self.slots) })
    }

    /// In all, with the rounds' uniforms; and of the largest buffer.
    pub fn bytes(&self) -> [u64; 2] {
        let buffers = self.buffer_bytes();
        [
            buffers.map(allocated_size).iter().sum::<u64>() + 24 * allocated_size(1),
            buffers[0].max(buffers[1]),
        ]
    }
}

struct TileRounds {
    filter: Kernel,
    /// As [`round_variants`].
    kernels: [Kernel; 4],
    /// The uniform of each, and its windows.
    each: Vec<(Buffer, u32)>,
    survivors_an_item: u32,
}

enum Selection {
    Walk(Kernel),
    TileRounds(TileRounds),
}

pub struct NearestSearchOnGpu {
    left: Arc<DeviceBlock>,
    right: Arc<DeviceBlock>,
    own: Vec<(&'static str, Buffer)>,
    program: Selection,
    most_items: u32,
}

impl NearestSearchOnGpu {
    pub async fn new(
        join: &NearestIndex<'_>,
        pair: BlockPair<'_>,
        allocator: Allocator<'_>,
        spare_bytes: u64,
    ) -> Result<(Self, Ledger)> {
        let (layout, gpu, [queries, points]) = (&join.layout, allocator.gpu, join.points());
        let [left_len, right_len] = [pair.left, pair.right].map(|block| block.rows.len() as u32);
        let scratch = ListMemory::new(join, left_len, spare_bytes.min(gpu.binding_limit));
        let (quads, dimensions) = (layout.frame().record_words() as u32 / 4, queries.dimensions());
        let variants = variants(join, gpu, scratch.held_k);
        let source = |block, points| BlockSource { block, points, layout, own_radii: None };
        let sources =
            [source(pair.left, queries.of_queries(pair.queries)), source(pair.right, points)];
        let [left, right] = DeviceBlock::of_both(sources, allocator, variants.clone()).await?;
        let precision = left.precision.max(right.precision);

        let threads_a_query = join.teams.size(left_len).min(scratch.slots);
        let queries_an_item = GROUP_SIZE.min(scratch.slots) / threads_a_query;
        let slots_an_item = queries_an_item * threads_a_query;
        let (margin, growth) = (margin(join, precision), Norm::error_factor(dimensions) as f32);
        let by_products =
            layout.sketcher.as_ref().filter(|it| it.shape.filter != Filter::Differences);
        let survivors_an_item = scratch.survivors * slots_an_item;
        let curve = layout.method.order.curve();
        let nearest = NearestUniform {
            curve: curve.unwrap_or_default(),
            padding: [0; 2],
            k: join.k as u32,
            kept: scratch.kept,
            slots: scratch.slots,
            slots_an_item,
            growth,
            exact_below: if precision == Precision::Lattice { 16.0 } else { 0.0 },
            product_scale: by_products.map_or(0.0, |sketcher| sketcher.product_scale() as f32),
            pending_capacity: scratch.pending,
            survivors_an_item,
            threads_a_query,
        };
        let blocks = BlocksUniform { margin, left_len, right_len, quads, ..Zeroable::zeroed() };
        let mut own = vec![
            ("blocks", allocator.uniform(&blocks)?),
            ("nearest", allocator.uniform(&nearest)?),
        ];
        for (name, bytes) in
            ["heaps", "survivors", "bounds"].into_iter().zip(scratch.buffer_bytes())
        {
            own.push((name, allocator.words(bytes / 4)?));
        }
        own.extend(join.placed_in.as_ref().map(|ids| ("row_ids", ids.share())));

        let mut kernels = variants.into_iter().map(|variant| gpu.kernel(variant));
        let mut next = || kernels.next().expect("each has its variant");
        let program = match layout.method.tiles {
            None => Selection::Walk(next()?),
            Some(shape) => {
                let width = shape.width as u32;
                let sketches =
                    SketchesUniform { left_len, right_len, width, later_only: 0, reach: 0.0 };
                own.push(("sketches", allocator.uniform(&sketches)?));
                let (mut each, mut first, mut end) = (Vec::new(), 0, u64::from(scratch.pending));
                while first < right_len {
                    let len = end.min(right_len.into()) as u32 - first;
                    let window = (len / 64).next_multiple_of(64).max(128).min(tiles::window(shape));
                    let round =
                        RoundUniform { first, len, window, slots_an_item, survivors_an_item };
                    each.push((allocator.uniform(&round)?, len.div_ceil(window)));
                    (first, end) = (first + len, end * GROWTH);
                }
                Selection::TileRounds(TileRounds {
                    filter: next()?,
                    kernels: [next()?, next()?, next()?, next()?],
                    each,
                    survivors_an_item,
                })
            }
        };
        let ledger =
            Ledger::new(query_spans(left_len, join.candidates_a_query(right_len)), queries_an_item);
        // A tile filter takes as long for one query as for all of its tile.
        let ledger = ledger.with_least_items(layout.method.tiles.is_some().into());
        Ok((Self { left, right, own, program, most_items: scratch.slots / slots_an_item }, ledger))
    }
}

/// That of a walk; or the filter, and then the [`round_variants`].
fn variants(join: &NearestIndex, gpu: &Gpu, held_k: u32) -> Vec<Variant> {
    let (layout, norm) = (&join.layout, join.criterion.norm());
    let quads = layout.frame().record_words() as u32 / 4;
    let comparison = RecordKernels { norm, quads, short_circuit: false };
    match (layout.method.tiles, layout.method.order) {
        (None, Order::Tree { curve }) => {
            vec![tree_variant(comparison, held_k, curve.is_some(), join.placed_in.is_some())]
        }
        (None, _) => {
            let comparison = RecordKernels { short_circuit: join.short_circuit, ..comparison };
            vec![grid_variant(comparison, layout.grid.axes.len())]
        }
        (Some(shape), _) => {
            let filter = tiles::variant(gpu, norm, shape).with("NEAREST", true);
            [filter].into_iter().chain(round_variants(comparison)).collect()
        }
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

impl GpuSearch for NearestSearchOnGpu {
    fn stages(&self) -> Stages {
        Stages::Own { most_items: self.most_items }
    }

    fn record(&self, recorder: &mut Recorder, items: u32, buffers: &[(&str, &Buffer)]) {
        let rounds = match &self.program {
            Selection::Walk(kernel) => return recorder.dispatch(kernel, items, buffers),
            Selection::TileRounds(rounds) => rounds,
        };
        let [refine, before, between, after] = &rounds.kernels;
        let mut merge = before;
        for (round, windows) in &rounds.each {
            recorder.dispatch(std::mem::replace(&mut merge, between), items, buffers);
            recorder.dispatch(
                &rounds.filter,
                items * windows,
                &[buffers, &[("this_round", round)]].concat(),
            );
            recorder.dispatch(
                refine,
                (items * rounds.survivors_an_item).div_ceil(GROUP_SIZE),
                buffers,
            );
        }
        recorder.dispatch(after, items, buffers);
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let mut buffers: Vec<_> = self.own.iter().map(|(name, buffer)| (*name, buffer)).collect();
        buffers.extend([("left", &self.left.records), ("right", &self.right.records)]);
        buffers.extend(self.right.index.buffers(&self.left.index));
        buffers
    }

    /// These kernels doubt whole rows, and never pairs.
    fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        doubts.to_vec()
    }
}
