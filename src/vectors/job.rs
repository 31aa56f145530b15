//! A radius join, as the driver sees it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::bands::{self, Band};
use super::blocks;
use super::cpu::{HostBlock, HostSearch, HostTiles, TileSearch};
use super::frame::Precision;
use super::gpu::search::MOST_BINS;
use super::gpu::{DeviceBlock, DeviceSearch};
use super::input::Points;
use super::layout::{Layout, host_block_len};
use super::margin::Margin;
use super::metric::{Criterion, Radii};
use super::periodic::Image;
use super::routes::Router;
use super::tiles::{Sketcher, Tiling};
use crate::base::error::Result;
use crate::base::stats::{Meter, Stage};
use crate::driver::{
    Block, BlockBytes, BlockPair, CpuSearch, GpuSearch, Job, Ledger, Partitions, Routes, Routing,
    Rows, Side, Span, Workload,
};
use crate::gpu::memory::Allocator;
use crate::sinks::Detail;

/// Coordinates of doubtful pairs that the host holds at a time, of each side.
const GATHERED_VALUES: usize = 1 << 22;
/// The rows of doubtful pairs lie all over the input, and are asked for this many early.
const AHEAD: usize = 8;

pub struct RadiusJob<'j> {
    pub left: Points<'j>,
    pub right: Points<'j>,
    pub self_join: bool,
    pub criterion: Criterion,
    pub short_circuit: bool,
    pub work: Workload,
    pub layout: Arc<Layout>,
    pub queries: Queries<'j>,
    /// Ascending ranks. If there are any, a match's left id is the number of the first that it is within.
    pub bin_edges: &'j [f64],
    pub left_blocks: Partitions,
    /// Of a self-join in one block, over whole rows and over later points: a second pass reuses them.
    pub new_ledgers: [OnceLock<Ledger>; 2],
}

#[derive(Clone, Default)]
pub struct Queries<'j> {
    /// If not all left rows.
    pub listed: Option<Arc<Vec<u32>>>,
    /// Each row's own radius, and the least among these queries.
    pub own_radii: Option<(&'j [f64], f64)>,
    /// If there are any, the job is only its parts: one for each band, in its level's layout.
    pub bands: Vec<(Band, Arc<Layout>)>,
}

impl<'j> RadiusJob<'j> {
    pub fn matches(&self, left_id: u32, right_id: u32) -> bool {
        let value = self.distance(left_id, right_id);
        match self.queries.own_radii {
            Some((radii, _)) => value <= radii[left_id as usize],
            None => self.criterion.accepts(value),
        }
    }

    /// The number of the first edge that the pair is within; or of edges.
    pub fn bin_of(&self, left_id: u32, right_id: u32) -> usize {
        let rank = self.criterion.sign() * self.distance(left_id, right_id);
        self.bin_edges.partition_point(|&edge| edge < rank)
    }

    pub fn radii(&self) -> Radii {
        let radii = |criterion: Criterion| criterion.radii(self.left.dimensions());
        let surest =
            self.queries.own_radii.map_or(self.criterion, |it| self.criterion.at_rank(it.1));
        Radii { inner: radii(surest).inner, ..radii(self.criterion) }
    }

    pub fn margin(&self, left: Precision, right: Precision) -> Margin {
        self.margin_at(self.radii(), left.max(right))
    }

    pub fn bin_margins(&self, precision: Precision) -> Vec<Margin> {
        let radii = |&edge| self.criterion.at_rank(edge).radii(self.left.dimensions());
        self.bin_edges.iter().map(|edge| self.margin_at(radii(edge), precision)).collect()
    }

    fn margin_at(&self, radii: Radii, precision: Precision) -> Margin {
        let radii = radii.scaled(self.layout.frame().scale);
        Margin::new(self.criterion.norm(), radii, self.left.dimensions(), precision)
    }

    /// The same join with nothing kept of its left side.
    fn afresh(&self) -> Self {
        let (layout, queries) = (self.layout.clone(), self.queries.clone());
        let (left_blocks, new_ledgers) = Default::default();
        Self { layout, queries, left_blocks, new_ledgers, ..*self }
    }

    fn of_band(&self, (band, layout): &(Band, Arc<Layout>), ids: Vec<u32>) -> Self {
        let queries = Queries {
            listed: Some(Arc::new(ids)),
            own_radii: self.queries.own_radii.map(|(radii, _)| (radii, band.least)),
            bands: Vec::new(),
        };
        let criterion = self.criterion.at_rank(band.most);
        Self { criterion, queries, layout: layout.clone(), ..self.afresh() }
    }

    /// A job for each image of a periodic box that some of `rows` reach.
    fn images(&self, rows: &Rows, halved: bool) -> Vec<Self> {
        let Some(period) = self.left.imaged_box() else { return Vec::new() };
        let (table, criterion) = (*self.left.table(), period.blurring(self.criterion));
        let reach = criterion.radii(table.dimensions).outer;
        let job = |Image { shift, queries }| Self {
            left: Points::Host(table.shifted(shift)),
            criterion,
            queries: Queries { listed: Some(Arc::new(queries)), ..self.queries.clone() },
            ..self.afresh()
        };
        period.images((&table.given, rows), halved, |_| reach).into_iter().map(job).collect()
    }

    pub fn spans(
        &self,
        sketcher: &Sketcher,
        [left, right]: [&Tiling; 2],
        pair: BlockPair,
    ) -> Vec<Span> {
        left.spans(
            right,
            pair.later_only,
            self.criterion.norm(),
            sketcher.stretched(self.radii().outer),
        )
    }
}

impl Job for RadiusJob<'_> {
    fn len(&self, side: Side) -> u32 {
        match (side, &self.queries.listed) {
            (Side::Left, Some(ids)) => ids.len() as u32,
            (Side::Left, None) => self.left.len(),
            (Side::Right, _) => self.right.len(),
        }
    }

    fn is_self_join(&self) -> bool {
        self.self_join
    }

    fn is_mutual(&self) -> bool {
        self.self_join && self.queries.own_radii.is_none()
    }

    fn has_listed_queries(&self) -> bool {
        self.queries.listed.is_some()
    }

    fn has_parts(&self) -> bool {
        self.is_only_parts() || self.left.imaged_box().is_some()
    }

    fn is_only_parts(&self) -> bool {
        !self.queries.bands.is_empty()
    }

    fn parts(&self, rows: Range<u32>, halved: bool) -> Result<Vec<Box<dyn Job + '_>>> {
        let mut parts = Vec::new();
        if let Some((radii, _)) = self.queries.own_radii {
            let bands: Vec<Band> = self.queries.bands.iter().map(|(band, _)| *band).collect();
            for (band, ids) in self.queries.bands.iter().zip(bands::members(&bands, radii, rows)?) {
                let job = self.of_band(band, ids.clone());
                let images = job.images(&Rows::List(ids), false);
                parts.extend([job].into_iter().chain(images));
            }
        } else {
            parts = self.images(&Rows::Range(rows), halved);
        }
        Ok(parts.into_iter().map(|part| Box::new(part) as Box<dyn Job>).collect())
    }

    fn binned<'b>(&'b self, edges: &'b [f64]) -> Option<Box<dyn Job + 'b>> {
        let last = *edges.last().filter(|_| edges.len() <= MOST_BINS)?;
        let can_bin = self.layout.sketcher.is_none()
            && self.queries.own_radii.is_none()
            && edges[0] >= self.criterion.least_rank();
        let (criterion, whole): (_, RadiusJob<'b>) = (self.criterion.at_rank(last), self.afresh());
        can_bin
            .then(|| Box::new(RadiusJob { criterion, bin_edges: edges, ..whole }) as Box<dyn Job>)
    }

    fn workload(&self) -> Workload {
        self.work
    }

    fn distance(&self, left_id: u32, right_id: u32) -> f64 {
        self.criterion.value_of_rows((self.left.table(), left_id), (self.right.table(), right_id))
    }

    fn settle(
        &self,
        doubts: &[[u32; 2]],
        allocator: Allocator,
        scratch_bytes: u64,
    ) -> Result<Vec<[u32; 2]>> {
        if let (Points::Host(_), Points::Host(_)) = (self.left, self.right) {
            let settled = |&[left, right]: &[u32; 2]| match self.bin_edges.len() {
                0 => self.matches(left, right).then_some([left, right]),
                bins => {
                    Some([self.bin_of(left, right) as u32, right]).filter(|it| it[0] < bins as u32)
                }
            };
            let [left, right] = [self.left, self.right].map(|points| points.table().given);
            let prefetched = |(at, pair): (usize, _)| {
                if let Some(&[left_id, right_id]) = doubts.get(at + AHEAD) {
                    left.prefetch(&[left_id]);
                    right.prefetch(&[right_id]);
                }
                settled(pair)
            };
            return Ok(doubts
                .par_iter()
                .enumerate()
                .with_min_len(256)
                .filter_map(prefetched)
                .collect());
        }
        let (dimensions, mut accepted) = (self.left.dimensions(), Vec::new());
        for doubts in doubts.chunks((GATHERED_VALUES / dimensions).max(1)) {
            let rows = |points: Points, side: usize| {
                points.rows(
                    &doubts.iter().map(|pair| pair[side]).collect::<Vec<_>>(),
                    Some((allocator, scratch_bytes)),
                )
            };
            let (left, right) = (rows(self.left, 0)?, rows(self.right, 1)?);
            let is_match =
                |a: &[f64], b: &[f64]| self.criterion.accepts(self.criterion.value(a, b));
            let rows = left.chunks(dimensions).zip(right.chunks(dimensions));
            accepted.extend(
                doubts.iter().zip(rows).filter(|(_, (a, b))| is_match(a, b)).map(|(pair, _)| *pair),
            );
        }
        Ok(accepted)
    }

    fn blocks(&self, side: Side, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>> {
        let (points, kept) = match (side, &self.queries.listed) {
            (Side::Left, Some(ids)) => {
                return blocks::divide_listed(self.left.table(), ids, block_len);
            }
            (Side::Left, None) => (&self.left, &self.left_blocks),
            (Side::Right, _) => (&self.right, &self.layout.right_blocks),
        };
        let divide = || blocks::divide(points, rows.clone(), block_len);
        if rows == (0..points.len()) { kept.get(points.len(), block_len, divide) } else { divide() }
    }

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        blocks::least_distance(self.criterion.norm(), left, right) > self.radii().outer
    }

    fn route(&self, left: &Block, right: &[&Block], _: (Routing, bool)) -> Option<Routes> {
        let (Points::Host(table), Points::Host(_)) = (&self.left, &self.right) else { return None };
        let reach = self.radii().outer;
        Some(Router { table, norm: self.criterion.norm(), left, right }.within(|_| reach, false))
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        let layouts = self.queries.bands.iter().map(|(_, layout)| layout);
        let bytes = |layout: &Arc<Layout>| DeviceBlock::bytes(layout, block_len);
        layouts.map(bytes).fold(bytes(&self.layout), BlockBytes::max)
    }

    fn host_block_len(&self) -> u32 {
        host_block_len(self.left.table()).min(host_block_len(self.right.table()))
    }

    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()> {
        match allocator {
            Some(allocator) => {
                DeviceBlock::of(block, &self.right, &self.layout, allocator).map(drop)
            }
            None if self.right.len() > self.host_block_len() => Ok(()),
            None => meter.time(Stage::Index, || match &self.layout.sketcher {
                Some(sketcher) => {
                    HostTiles::of(block, self.right.table(), &self.layout, sketcher).map(drop)
                }
                None => HostBlock::of(block, self.right.table(), &self.layout).map(drop),
            }),
        }
    }

    fn on_gpu(
        &self,
        pair: BlockPair,
        allocator: Allocator,
        _: u64,
        detail: Detail,
    ) -> Result<(Box<dyn GpuSearch + '_>, Ledger)> {
        let (search, ledger) = DeviceSearch::new(self, pair, allocator, detail)?;
        Ok((Box::new(search), ledger))
    }

    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>> {
        meter.time(Stage::Index, || {
            Ok(match &self.layout.sketcher {
                Some(sketcher) => {
                    Box::new(TileSearch::new(self, sketcher, pair)?) as Box<dyn CpuSearch>
                }
                None => Box::new(HostSearch::new(self, pair)?),
            })
        })
    }
}
