//! The kernels that work on bags, and the structs that they share with the host.

use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::device::comparison::RecordKernels;
use crate::candidates::vectors::device::tiles::with_norm;
use crate::candidates::vectors::nearest::on_gpu::Rounding;
use crate::data::vectors::norm::Norm;
use crate::gpu::compose::Variant;
use crate::gpu::{Gpu, Kernel, shader_struct};

/// A row may hand the host this many entries, which the smallest batch holds.
pub const LONGEST_RUN: u32 = 4096;

shader_struct! {
    pub struct Entry as "Entry" {
        sum: f32,
        id: u32,
    }
}

shader_struct! {
    pub struct Bag as "Bag" {
        bound: Entry,
        possible: f32,
        sure: f32,
        error: f32,
        measured: u32,
        count: u32,
    }
}

shader_struct! {
    pub struct RungUniform as "Rung" {
        rounding: Rounding,
        padding: [u32; 2],
        capacity: u32,
        product_scale: f32,
        panel_words: u32,
        words_a_match: u32,
        sorted_reaches: u32,
        sorted_places: u32,
        first_query: u32,
        end_query: u32,
        origin: u32,
        first_candidate: u32,
        end_candidate: u32,
        window: u32,
        is_mutual: u32,
        first_sorted: u32,
        measuring_team: u32,
        selecting_team: u32,
        rank: u32,
        is_last: u32,
        groups_before: u32,
    }
}

/// Bags serve many dimensions, where a kernel for one length of record would gain nothing.
fn on_records(path: &'static str, norm: Norm) -> Variant {
    RecordKernels { norm, quads: u32::MAX, short_circuit: false }.specialise(Variant::of(path))
}

/// How a workgroup of the scan is blocked.
#[derive(Clone, Copy)]
pub struct ScanShape {
    pub queries: u32,
    pub quads_at_once: u32,
}

impl ScanShape {
    /// A few queries wait for memory, and many for arithmetic.
    pub fn for_queries(queries: u32) -> Self {
        match queries {
            ..=4 => Self { queries: 4, quads_at_once: 4 },
            _ => Self { queries: 16, quads_at_once: 2 },
        }
    }

    pub fn variant(self, norm: Norm) -> Variant {
        on_records("candidates/bags/scan.wgsl", norm)
            .with("QUERIES", self.queries)
            .with("QUADS_AT_ONCE", self.quads_at_once)
    }
}

pub struct BagKernels {
    pub start: Kernel,
    /// A tile filter, or the scan.
    pub fill: Kernel,
    pub measure: Kernel,
    pub select: Kernel,
    pub emit: Kernel,
}

/// What a mutual search needs on top.
pub struct MutualKernels {
    pub sort: Kernel,
    pub gather: Kernel,
    pub link: Kernel,
}

impl BagKernels {
    /// In the order of the fields.
    pub fn variants(norm: Norm, fill: Variant) -> [Variant; 5] {
        [
            on_records("candidates/bags/start.wgsl", norm),
            fill,
            on_records("candidates/bags/measure.wgsl", norm),
            with_norm(Variant::of("candidates/bags/select.wgsl"), norm),
            on_records("candidates/bags/emit.wgsl", norm).with("LONGEST_RUN", LONGEST_RUN),
        ]
    }

    pub fn new(gpu: &Gpu, variants: [Variant; 5]) -> Result<Self> {
        let [start, fill, measure, select, emit] = variants.map(|it| gpu.kernel(it));
        Ok(Self { start: start?, fill: fill?, measure: measure?, select: select?, emit: emit? })
    }
}

impl MutualKernels {
    /// In the order of the fields.
    pub fn variants(filter: Filter) -> [Variant; 3] {
        // No length is measured here, so one norm serves all.
        let of = |path| with_norm(Variant::of(path), Norm::Euclidean);
        let words_a_point: u32 = if filter == Filter::Matrices { 8 } else { 1 };
        [
            of("candidates/bags/sort.wgsl"),
            of("candidates/bags/gather.wgsl").with("WORDS_A_POINT", words_a_point),
            of("candidates/bags/link.wgsl"),
        ]
    }

    pub fn new(gpu: &Gpu, filter: Filter) -> Result<Self> {
        let [sort, gather, link] = Self::variants(filter).map(|it| gpu.kernel(it));
        Ok(Self { sort: sort?, gather: gather?, link: link? })
    }
}
