//! A pair of blocks on the CPU, and the four ways to find a query's nearest between them.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::index::{NearestIndex, query_spans};
use super::kiddo_tree::KiddoTree;
use super::list::NearestList;
use super::ranking::ByDefinition;
use super::tree::{Tree, Walk};
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::ranking::{Ranked, Ranking};
use crate::candidates::search::UNSETTLED;
use crate::candidates::vectors::host::tile_filter::filter;
use crate::candidates::vectors::host::tile_pair::{TILE, TilePair};
use crate::candidates::vectors::host::tiles::HostTiles;
use crate::candidates::vectors::kd_order::kd_order;
use crate::candidates::vectors::layout::host_block_len;
use crate::candidates::vectors::sketch::Sketcher;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::sink::{Detail, Run};
use crate::exec::{Block, BlockPair, CpuSearch, Keep, Ledger, Rows, RunBuffer, WorkItem};

/// Any index costs more than comparing so few queries with every point.
const FEW_QUERIES: usize = 32;
/// Tiles give each query one thread. A scan has all, which makes up for its f64 once they are this many times as many.
const THREADS_A_SCANNING_QUERY: usize = 4;
/// The values that one thread of a scan takes at a time.
const SCANNED_AT_ONCE: usize = 1 << 18;
/// The entries that a work item may find.
const ENTRIES_AN_ITEM: usize = 1 << 18;
const MOST_WINDOW: usize = 2048;

/// What is built of a right block.
pub enum HostIndex {
    None,
    Tree(Arc<Tree>),
    Kiddo(Arc<KiddoTree>),
    Tiles(Arc<HostTiles>),
}

impl HostIndex {
    pub fn of(block: &Block, table: &Table, join: &NearestIndex) -> Result<Self> {
        let keep = table.len <= host_block_len(table);
        Ok(match &join.host_layout.sketcher {
            _ if join.uses_kiddo => {
                Self::Kiddo(block.host_copy(keep, || KiddoTree::new(&block.rows, table))?)
            }
            Some(sketcher) => Self::Tiles(HostTiles::of(
                block,
                table,
                &join.host_layout,
                sketcher,
                &join.control,
            )?),
            None => {
                Self::Tree(block.host_copy(keep, || Tree::new(&block.rows, table, &join.control))?)
            }
        })
    }
}

enum QueryOrder {
    /// Those of the right block's tree.
    Own(Arc<Tree>),
    Listed(Rows),
    Tiles(Arc<HostTiles>),
}

pub struct NearestSearchOnCpu<'s> {
    join: &'s NearestIndex<'s>,
    pair: BlockPair<'s>,
    tables: [Table<'s>; 2],
    queries: QueryOrder,
    index: HostIndex,
}

impl<'s> NearestSearchOnCpu<'s> {
    pub fn new(join: &'s NearestIndex, pair: BlockPair<'s>) -> Result<Self> {
        let [left, right] = join.points().map(|points| *points.table());
        let tables = [left.of_queries(pair.queries), right];
        let (is_itself, rows) = (std::ptr::eq(pair.left, pair.right), &pair.left.rows);
        let leaves_threads_idle = join.host_layout.sketcher.is_some()
            && rows.len() * THREADS_A_SCANNING_QUERY <= rayon::current_num_threads();
        let lacks_an_index = rows.len() <= FEW_QUERIES && !pair.right.has_host_copy();
        let index = match leaves_threads_idle || lacks_an_index {
            true => HostIndex::None,
            false => HostIndex::of(pair.right, &tables[1], join)?,
        };
        let queries = match (&index, &join.host_layout.sketcher) {
            (HostIndex::Tree(tree), _) if is_itself => QueryOrder::Own(tree.clone()),
            (HostIndex::Tiles(tiles), _) if is_itself => QueryOrder::Tiles(tiles.clone()),
            (HostIndex::Tiles(_), Some(sketcher)) => QueryOrder::Tiles(HostTiles::of(
                pair.left,
                &tables[0],
                &join.host_layout,
                sketcher,
                &join.control,
            )?),
            // Queries that lie together find their nodes in the cache.
            _ => QueryOrder::Listed(Rows::List(kd_order(rows, &tables[0], &join.control)?)),
        };
        Ok(Self { join, pair, tables, queries, index })
    }

    fn query_id(&self, at: usize) -> u32 {
        self.tables[0].id_of(self.query_row(at))
    }

    /// In the left table.
    fn query_row(&self, at: usize) -> u32 {
        match &self.queries {
            QueryOrder::Own(tree) => tree.ids[at],
            QueryOrder::Listed(rows) => rows.id(at),
            QueryOrder::Tiles(tiles) => tiles.tiling.rows.id(at),
        }
    }

    fn left_out(&self, query_id: u32) -> u32 {
        if self.pair.keep == Keep::Others { query_id } else { u32::MAX }
    }

    fn new_best(&self) -> NearestList {
        NearestList::new(self.join.criterion, self.tables[0].dimensions, self.join.k)
    }

    fn start(&self, best: &mut NearestList, query_id: u32) {
        if self.join.own_radii.is_some() {
            best.start_under(self.join.criterion_of(query_id));
        }
    }

    fn rank(&self, query_id: u32, id: u32) -> f64 {
        let criterion = self.join.criterion;
        criterion.sign() * criterion.value_of_rows(&self.tables[0], query_id, &self.tables[1], id)
    }

    fn offer(&self, best: &mut NearestList, query_id: u32, id: u32) {
        if id != self.left_out(query_id) {
            best.offer(self.rank(query_id, id), id);
        }
    }

    /// A query's k nearest in the right block, by the definition on all threads.
    fn scan(&self, query_id: u32) -> Vec<Ranked> {
        let (NearestIndex { k, criterion, control, .. }, rows) = (self.join, &self.pair.right.rows);
        let sides = self.join.points().map(|points| *points.table());
        let ranking = ByDefinition { sides, criterion: *criterion, own_radii: None };
        let share = (SCANNED_AT_ONCE / sides[0].dimensions).max(*k);
        let first_of = |mut ranked: Vec<Ranked>| {
            if ranked.len() > *k {
                ranked.select_nth_unstable_by(*k, |a, b| a.partial_cmp(b).expect("no rank is NaN"));
                ranked.truncate(*k);
            }
            ranked
        };
        let of_share = |first: usize| {
            let ids = (first..rows.len().min(first + share)).map(|at| rows.id(at));
            let ids: Vec<u32> = ids.filter(|&id| id != self.left_out(query_id)).collect();
            let mut ranked = Vec::with_capacity(ids.len());
            ranking.rank(query_id, &ids, &mut ranked);
            first_of(ranked)
        };
        let firsts = (0..rows.len()).into_par_iter().step_by(share);
        let found = firsts.filter(|_| !control.is_cancelled()).map(of_share);
        found.reduce(Vec::new, |a, b| first_of([a, b].concat()))
    }

    fn search_each(&self, queries: Range<usize>, out: &mut RunBuffer) {
        let (join, table, rows) = (self.join, &self.tables[0], &self.pair.right.rows);
        let (mut best, mut point) = (self.new_best(), vec![0.0; table.dimensions]);
        for at in queries.take_while(|_| !join.control.is_cancelled()) {
            let query_id = self.query_id(at);
            self.start(&mut best, query_id);
            table.read(self.query_row(at), &mut point);
            match &self.index {
                HostIndex::Tree(tree) => {
                    let rank_of = table.is_derived.then_some(|id| self.rank(query_id, id));
                    let walk = &mut Walk {
                        point: &point,
                        left_out: self.left_out(query_id),
                        rank_of,
                        best: &mut best,
                    };
                    tree.search(join.criterion.norm(), walk);
                }
                HostIndex::Kiddo(tree) => {
                    let k = join.k + usize::from(self.pair.keep == Keep::Others);
                    let Some(found) =
                        tree.nearest(&point, k, join.criterion.rank_blur(table.dimensions))
                    else {
                        out.runs.push(Run { left_id: query_id, start: UNSETTLED, len: 0 });
                        continue;
                    };
                    found
                        .into_iter()
                        .for_each(|at| self.offer(&mut best, query_id, rows.id(at as usize)));
                }
                _ => self.scan(query_id).into_iter().for_each(|(rank, id)| best.offer(rank, id)),
            }
            hand_over(&mut best, query_id, out);
        }
    }

    /// The blocked scan. Each query's reach shrinks from one window of candidates to the next.
    fn search_tile(
        &self,
        [left, right]: [&HostTiles; 2],
        sketcher: &Sketcher,
        queries: Range<usize>,
        out: &mut RunBuffer,
    ) {
        let (len, frame) = (right.tiling.rows.len(), self.join.host_layout.frame());
        let (by_products, growth) =
            (sketcher.shape.filter != Filter::Differences, Norm::error_factor(frame.axes.len()));
        let reach = |best: &NearestList| {
            let radius = (best.reach * frame.scale).min(1e15);
            (if by_products { radius * radius * sketcher.product_scale() } else { radius * growth })
                as f32
        };
        let mut bests: Vec<NearestList> = queries.clone().map(|_| self.new_best()).collect();
        queries.clone().zip(&mut bests).for_each(|(at, best)| self.start(best, self.query_id(at)));
        let (mut survivors, mut reaches, mut start) = (vec![Vec::new(); TILE], [0.0; TILE], 0);
        while start < len && !self.join.control.is_cancelled() {
            let candidates =
                start..len.min(start + (start / 2).clamp(32, MOST_WINDOW).next_multiple_of(32));
            start = candidates.end;
            queries.clone().zip(&bests).for_each(|(at, best)| reaches[at % TILE] = reach(best));
            let tiles = TilePair {
                left,
                right,
                queries: queries.clone(),
                candidates,
                later_only: false,
                reaches: &reaches,
            };
            macro_rules! filter {
                ($norm:ident, $products:literal) => {
                    dispatch!(Level::new(), simd => filter::<_, { Norm::$norm as usize }, $products>(simd, tiles, &mut survivors))
                };
            }
            match sketcher.norm {
                Norm::Euclidean if by_products => filter!(Euclidean, true),
                Norm::Euclidean => filter!(Euclidean, false),
                Norm::Manhattan => filter!(Manhattan, false),
                Norm::Chebyshev => filter!(Chebyshev, false),
            }
            for (at, best) in queries.clone().zip(&mut bests) {
                for &(first, mut bits) in &survivors[at % TILE] {
                    out.refinements += u64::from(bits.count_ones());
                    while bits != 0 {
                        self.offer(
                            best,
                            self.query_id(at),
                            right.tiling.rows.id(first + bits.trailing_zeros() as usize),
                        );
                        bits &= bits - 1;
                    }
                }
            }
            survivors.iter_mut().for_each(Vec::clear);
        }
        queries.zip(&mut bests).for_each(|(at, best)| hand_over(best, self.query_id(at), out));
    }
}

fn hand_over(best: &mut NearestList, left_id: u32, out: &mut RunBuffer) {
    out.ids.truncate(out.matches);
    best.drain(&mut out.ids);
    let start = std::mem::replace(&mut out.matches, out.ids.len());
    out.runs.push(Run { left_id, start: start as u32, len: (out.matches - start) as u32 });
}

impl CpuSearch for NearestSearchOnCpu<'_> {
    fn ledger(&self) -> Ledger {
        let (queries, threads) = (self.pair.left.rows.len(), rayon::current_num_threads());
        let window = (ENTRIES_AN_ITEM / self.join.k).min(queries.div_ceil(threads)).clamp(1, TILE);
        let spans = query_spans(
            queries as u32,
            self.join.candidates_a_query(self.pair.right.rows.len() as u32),
        );
        Ledger::new(spans, window as u32).with_least_items(threads)
    }

    fn search(&self, items: &[WorkItem], _: Detail, out: &mut RunBuffer) {
        for item in items {
            let first = item.tile as usize * TILE + item.skip as usize;
            let queries = first..first + item.take as usize;
            match (&self.queries, &self.index, &self.join.host_layout.sketcher) {
                (QueryOrder::Tiles(left), HostIndex::Tiles(right), Some(sketcher)) => {
                    self.search_tile([left, right], sketcher, queries, out);
                }
                _ => self.search_each(queries, out),
            }
        }
    }
}
