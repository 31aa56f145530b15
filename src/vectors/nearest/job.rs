//! A search for nearest neighbours, as the driver sees it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::host_search::{HostIndex, HostSearch};
use super::hybrid::{Hybrid, Teams};
use super::ranking::ByDefinition;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::stats::{Meter, Stage};
use crate::base::tuning::Filter;
use crate::driver::{
    Approach, Block, BlockBytes, BlockPair, CpuSearch, GpuSearch, ImageSearch, Job, Ledger, Lists,
    Nearest, Routes, Routing, Rows, Side, Span, Workload,
};
use crate::gpu::GROUP_SIZE;
use crate::gpu::memory::{Allocator, Buffer};
use crate::sinks::ranking::{Ranking, keep_first};
use crate::sinks::{Detail, KthIds, Part, Run};
use crate::vectors::blocks;
use crate::vectors::gpu::DeviceBlock;
use crate::vectors::gpu::nearest::{MOST_DIMENSIONS, MOST_HELD_K, MOST_K, NearestSearch, Scratch};
use crate::vectors::input::Points;
use crate::vectors::layout::{Layout, host_block_len};
use crate::vectors::method::{Method, Shape};
use crate::vectors::metric::Criterion;
use crate::vectors::periodic::Image;
use crate::vectors::query::Sides;
use crate::vectors::routes::Router;

/// Fewer unsettled queries than this go straight to the CPU.
const REPAY_A_SECOND_CHANCE: usize = 512;
/// The entries that their lists get on top. Ties on a lattice come in shells of up to 48.
const LONGER_LISTS: usize = 48;

#[derive(Clone)]
pub struct NearestJob<'j> {
    pub sides: &'j (dyn Sides + Sync),
    pub criterion: Criterion,
    pub k: usize,
    /// What a GPU's lists keep beyond the usual few more than k.
    pub extra_entries: usize,
    pub work: Workload,
    pub layout: Arc<Layout>,
    /// The same, unless that is the hybrid's grid.
    pub host_layout: Arc<Layout>,
    pub(super) hybrid: Option<Hybrid>,
    pub teams: Teams,
    pub uses_kiddo: bool,
    pub short_circuit: bool,
    /// If not all left rows.
    pub(super) queries: Option<Arc<Vec<u32>>>,
    pub(super) own_radii: Option<&'j [f64]>,
    /// Of the queries, in an image of a periodic box.
    pub(super) shift: Option<&'j [f64]>,
    pub placed_in: Option<Arc<Buffer>>,
}

/// A span for each tile, whose items are ranges of its queries.
pub fn query_spans(queries: u32, candidates_a_query: u64) -> Vec<Span> {
    let span = |tile| {
        let len = GROUP_SIZE.min(queries - tile * GROUP_SIZE);
        Span { tile, first: 0, len, candidates: u64::from(len) * candidates_a_query }
    };
    (0..queries.div_ceil(GROUP_SIZE)).map(span).collect()
}

impl NearestJob<'_> {
    pub fn points(&self) -> [Points<'_>; 2] {
        let (left, right) = self.sides.points();
        let left = left.unwrap_or(right);
        [self.shift.map_or(left, |shift| Points::Host(left.table().shifted(shift))), right]
    }

    /// An estimate, for a right block of `len` points.
    pub fn candidates_a_query(&self, len: u32) -> u64 {
        ((self.work.candidates / f64::from(self.points()[0].len())) as u64).clamp(1, len.into())
    }

    /// The greatest rank that can still enter a query's row.
    fn farthest(&self, id: u32, kth: &KthIds) -> f64 {
        let threshold = self
            .own_radii
            .map_or(self.criterion.sign() * self.criterion.threshold(), |radii| radii[id as usize]);
        kth(id).map_or(threshold, |last| self.criterion.sign() * self.distance(id, last))
    }

    fn suits_a_gpu(&self) -> bool {
        self.k <= MOST_K
            && self.points()[0].dimensions() <= MOST_DIMENSIONS
            && !self.criterion.is_folded()
    }
}

impl Job for NearestJob<'_> {
    fn len(&self, side: Side) -> u32 {
        match (side, &self.queries) {
            (Side::Left, Some(queries)) => queries.len() as u32,
            _ => self.points()[usize::from(side == Side::Right)].len(),
        }
    }

    fn is_self_join(&self) -> bool {
        self.sides.points().0.is_none()
    }

    fn has_listed_queries(&self) -> bool {
        self.queries.is_some()
    }

    fn has_parts(&self) -> bool {
        self.points()[0].imaged_box().is_some()
    }

    fn workload(&self) -> Workload {
        self.work
    }

    fn nearest(&self) -> Option<&dyn Nearest> {
        Some(self)
    }

    fn distance(&self, left_id: u32, right_id: u32) -> f64 {
        let [left, right] = self.points();
        self.criterion.value_of_rows((left.table(), left_id), (right.table(), right_id))
    }

    /// Its kernels doubt whole rows, and never pairs.
    fn settle(&self, doubts: &[[u32; 2]], _: Allocator, _: u64) -> Result<Vec<[u32; 2]>> {
        Ok(doubts.to_vec())
    }

    fn blocks(&self, side: Side, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>> {
        let [left, right] = self.points();
        match (side, &self.queries) {
            (Side::Left, Some(queries)) => {
                let block = |ids: &[u32]| Block::new(Rows::List(ids.to_vec()), Vec::new());
                Ok(queries.chunks(block_len as usize).map(block).collect())
            }
            (Side::Left, None) => blocks::divide(&left, rows, block_len),
            (Side::Right, _) => self
                .layout
                .right_blocks
                .get(right.len(), block_len, || blocks::divide(&right, rows, block_len)),
        }
    }

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        let radius = self.criterion.radii(self.points()[0].dimensions()).outer;
        blocks::least_distance(self.criterion.norm(), left, right) > radius
    }

    fn route(
        &self,
        left: &Block,
        right: &[&Block],
        (routing, is_home): (Routing, bool),
    ) -> Option<Routes> {
        let [Points::Host(table), Points::Host(_)] = &self.points() else { return None };
        let router = Router { table, norm: self.criterion.norm(), left, right };
        let Routing::Beyond(kth) = routing else { return Some(router.homes()) };
        let reach =
            |id| self.criterion.at_rank(self.farthest(id, kth)).radii(table.dimensions).outer;
        Some(router.within(reach, !is_home))
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        let (bytes, [scratch, largest]) =
            (DeviceBlock::bytes(&self.layout, block_len), Scratch::new(self, block_len, 0).bytes());
        BlockBytes {
            scratch: bytes.scratch + scratch,
            largest_buffer: bytes.largest_buffer.max(largest),
            ..bytes
        }
    }

    fn useful_spare_bytes(&self) -> u64 {
        Scratch::new(self, self.len(Side::Left), u64::MAX).bytes()[0]
    }

    fn host_block_len(&self) -> u32 {
        self.points()
            .map(|points| host_block_len(points.table()))
            .into_iter()
            .fold(u32::MAX, u32::min)
    }

    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()> {
        let [_, right] = self.points();
        match allocator {
            Some(allocator) => DeviceBlock::of(block, &right, &self.layout, allocator).map(drop),
            None if right.len() > self.host_block_len() => Ok(()),
            None => {
                meter.time(Stage::Index, || HostIndex::of(block, right.table(), self).map(drop))
            }
        }
    }

    fn on_gpu(
        &self,
        pair: BlockPair,
        allocator: Allocator,
        spare_bytes: u64,
        _: Detail,
    ) -> Result<(Box<dyn GpuSearch + '_>, Ledger)> {
        let (search, ledger) = NearestSearch::new(self, pair, allocator, spare_bytes)?;
        Ok((Box::new(search), ledger))
    }

    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>> {
        Ok(Box::new(meter.time(Stage::Index, || HostSearch::new(self, pair))?))
    }
}

impl Nearest for NearestJob<'_> {
    fn k(&self) -> usize {
        self.k
    }

    fn rows_are_full(&self) -> bool {
        self.criterion.accepts_all()
            && self.own_radii.is_none()
            && self.hybrid.is_none_or(|hybrid| !hybrid.is_trial())
    }

    fn approach(&self) -> Approach<'_> {
        Approach::Lists(self)
    }
}

impl Lists for NearestJob<'_> {
    fn ranking(&self) -> Box<dyn Ranking + '_> {
        let (criterion, own_radii) = (self.criterion, self.own_radii);
        Box::new(ByDefinition { sides: self.points().map(|it| *it.table()), criterion, own_radii })
    }

    fn splits(&self) -> bool {
        self.hybrid.is_some() || !self.suits_a_gpu()
    }

    fn split(&self, rows: Range<u32>) -> Result<[Vec<u32>; 2]> {
        let [left, right] = self.points();
        match self.hybrid.filter(|_| self.suits_a_gpu()) {
            Some(hybrid) => {
                hybrid.split(rows, [left.table(), right.table()], &self.layout.profile, self.k)
            }
            None => Ok([Vec::new(), rows.collect()]),
        }
    }

    fn only(&self, queries: Vec<u32>, redo: bool) -> Box<dyn Job + '_> {
        Box::new(Self {
            queries: Some(Arc::new(queries)),
            uses_kiddo: self.uses_kiddo && !redo,
            ..self.clone()
        })
    }

    fn second_chance(&self, queries: &[u32]) -> Option<Box<dyn Job + '_>> {
        if queries.len() < REPAY_A_SECOND_CHANCE
            || self.hybrid.is_some()
            || self.k + LONGER_LISTS > MOST_K
        {
            return None;
        }
        let layout = match self.layout.method.tiles {
            Some(shape) if shape.filter != Filter::Differences => {
                let axes = shape.width.min(self.layout.frame().axes.len());
                let tiles = Some(Shape::whole(Filter::Differences, axes, false));
                Layout::new(
                    self.layout.profile.clone(),
                    self.criterion.norm(),
                    Method { tiles, ..self.layout.method },
                )
            }
            _ => self.layout.clone(),
        };
        let queries = Some(Arc::new(queries.to_vec()));
        Some(Box::new(Self { layout, queries, extra_entries: LONGER_LISTS, ..self.clone() }))
    }

    fn images(&self, rows: Range<u32>, kth: &KthIds) -> Vec<ImageSearch<'_>> {
        let [left, _] = self.points();
        let is_trial = self.hybrid.is_some_and(|hybrid| hybrid.is_trial());
        let Some(period) = left.imaged_box().filter(|_| !is_trial) else { return Vec::new() };
        let criterion = period.blurring(self.criterion);
        let farthest = |id| self.farthest(id, kth);
        let reach = |id| criterion.at_rank(farthest(id)).radii(left.dimensions()).outer;
        let search = |Image { shift, queries }| {
            let radius = queries.par_iter().map(|&id| farthest(id)).reduce(|| 0.0, f64::max);
            let (criterion, job): (_, NearestJob<'_>) = (criterion.at_rank(radius), self.clone());
            (
                Box::new(NearestJob { criterion, shift: Some(shift), ..job }) as Box<dyn Lists>,
                queries,
            )
        };
        let images = period.images((&left.table().given, &Rows::Range(rows)), false, reach);
        images.into_iter().map(search).collect()
    }

    fn bring_to_host(&self, control: &Control) -> Result<()> {
        self.sides.bring_to_host(control)
    }

    fn can_place(&self) -> bool {
        let is_on_a_curve = self.layout.method.order.curve().is_some();
        is_on_a_curve
            && self.rows_are_full()
            && (1..=MOST_HELD_K).contains(&self.k)
            && matches!(self.criterion, Criterion::Within(..))
            && !self.has_parts()
    }

    fn placing<'j>(&'j self, ids: &Buffer) -> Box<dyn Job + 'j> {
        Box::new(Self { placed_in: Some(Arc::new(ids.share())), ..self.clone() })
    }

    fn settle_rows(&self, rows: Part, scratch: (Allocator, u64)) -> Result<Vec<u32>> {
        let (Part { runs, ids }, [left, right]) = (rows, self.points());
        let (first, dimensions) = (runs.first().map_or(0, |run| run.start), left.dimensions());
        let ids = &ids[first as usize..runs.last().map_or(0, |run| run.start + run.len) as usize];
        let left_ids: Vec<u32> = runs.iter().map(|run| run.left_id).collect();
        let (queries, points) =
            (left.rows(&left_ids, Some(scratch))?, right.rows(ids, Some(scratch))?);
        let settle = |ranked: &mut Vec<_>, (settled, run, query): (&mut [u32], &Run, &[f64])| {
            let own = (run.start - first) as usize..(run.start - first + run.len) as usize;
            let point = |at: usize| &points[at * dimensions..][..dimensions];
            ranked.extend(own.map(|at| (self.criterion.value(query, point(at)), ids[at])));
            keep_first(ranked, self.k);
            settled[0] = run.left_id;
            settled[1..].iter_mut().zip(ranked.drain(..)).for_each(|(place, (_, id))| *place = id);
        };
        let mut settled = column::zeroed(runs.len() * (self.k + 1))?;
        let each = (settled.par_chunks_mut(self.k + 1), runs, queries.par_chunks(dimensions));
        each.into_par_iter().with_min_len(64).for_each_init(Vec::new, settle);
        Ok(settled)
    }
}
