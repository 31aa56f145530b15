//! What the searches for the nearest share, on either engine.

use std::sync::Arc;

use super::hybrid::Teams;
use super::term::Term;
use crate::base::control::Control;
use crate::candidates::query::Workload;
use crate::candidates::search::RowsSoFar;
use crate::candidates::vectors::device::comparison::RecordKernels;
use crate::candidates::vectors::layout::Layout;
use crate::data::vectors::input::{Points, Sides};
use crate::exec::Span;
use crate::gpu::GROUP_SIZE;
use crate::gpu::adapter::AdapterKind;
use crate::gpu::memory::{Allocator, Buffer};
use crate::measures::common::criterion::Criterion;

/// The least batch of tiles meets a whole right block, and nothing can stop a batch. A software
/// adapter takes some tenths of a second over a block of so many words.
const MOST_TILED_WORDS_IN_SOFTWARE: usize = 1 << 21;

/// How hard a GPU tries to certify a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Usual,
    /// With more room for ties, and no bound that is only likely.
    Thorough,
    /// As `Thorough`, and with a scan in place of a tile filter.
    Unfiltered,
}

/// What a search takes on a device besides its blocks.
pub struct ScratchBytes {
    pub total: u64,
    pub largest_buffer: u64,
}

/// The blocks of a search.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub queries: u32,
    pub points: u32,
    pub meets_itself: bool,
}

#[derive(Clone)]
pub struct NearestIndex<'j> {
    pub sides: &'j (dyn Sides + Sync),
    pub criterion: Criterion,
    pub k: usize,
    pub effort: Effort,
    /// Up to this many queries scan the records, where more would go through a tile filter.
    pub most_scanned: u32,
    /// The definition's term, if a GPU that has the memory is to take its [sums](super::device_sums).
    pub summed_term: Option<Term>,
    pub work: Workload,
    pub layout: Arc<Layout>,
    /// The same, unless that is the hybrid's grid.
    pub host_layout: Arc<Layout>,
    pub teams: Teams,
    pub uses_kiddo: bool,
    pub short_circuit: bool,
    /// What [`Criterion::for_query`] takes for each query.
    pub own_radii: Option<&'j [f64]>,
    /// What the queries have found, which rules blocks out.
    pub so_far: Option<&'j dyn RowsSoFar>,
    pub placed_in: Option<Arc<Buffer>>,
    /// Stops builds and searches on the CPU.
    pub control: Control<'static>,
}

/// A span for each tile, whose items are ranges of its queries.
pub fn query_spans(queries: u32, candidates_a_query: u64) -> Vec<Span> {
    let span = |tile| {
        let len = GROUP_SIZE.min(queries - tile * GROUP_SIZE);
        Span { tile, first: 0, len, candidates: u64::from(len) * candidates_a_query }
    };
    (0..queries.div_ceil(GROUP_SIZE)).map(span).collect()
}

impl<'j> NearestIndex<'j> {
    pub fn points(&self) -> [Points<'j>; 2] {
        let (left, right) = self.sides.points();
        [left.unwrap_or(right), right]
    }

    pub fn record_kernels(&self) -> RecordKernels {
        let quads = self.layout.frame().record_words() as u32 / 4;
        RecordKernels { norm: self.criterion.norm(), quads, short_circuit: false }
    }

    /// An estimate, for a right block of `len` points.
    pub fn candidates_a_query(&self, len: u32) -> u64 {
        ((self.work.candidates / f64::from(self.points()[0].len())) as u64).clamp(1, len.into())
    }

    pub fn timely_block_len(&self, devices: &[Allocator]) -> u32 {
        let is_software = |device: &Allocator| device.gpu.adapter.kind() == AdapterKind::Software;
        match self.layout.method.tiles {
            Some(shape) if devices.iter().any(is_software) => {
                (MOST_TILED_WORDS_IN_SOFTWARE / shape.width) as u32
            }
            _ => u32::MAX,
        }
    }

    /// What a point has to meet to enter a query's row.
    pub fn criterion_of(&self, id: u32) -> Criterion {
        let of_all = self.criterion.sign() * self.criterion.threshold();
        self.own_criterion(id).at_rank(self.farthest(id).min(of_all))
    }

    fn own_criterion(&self, id: u32) -> Criterion {
        self.own_radii.map_or(self.criterion, |own| self.criterion.for_query(own[id as usize]))
    }

    /// The greatest rank that can still enter a query's row.
    pub fn farthest(&self, id: u32) -> f64 {
        let threshold = self.criterion.sign() * self.own_criterion(id).threshold();
        self.so_far.and_then(|so_far| so_far.kth(id)).map_or(threshold, |(rank, _)| rank)
    }
}
