//! The items of a join's small keys. No index would repay its build there, so in one pass the CPU
//! compares each query with the items of its key.

use std::ops::Range;

use super::host_scan::{self, HostScan};
use super::query::{Outline, Pairwise, Screen};
use super::ranking::{Ranking, keep_first};
use super::search::{
    BestSearch, PassRequest, PlannedJoin, Round, RowsSoFar, RunsARow, SearchKind, ThresholdSearch,
};
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::exec::sink::{Coverage, Detail, Run};
use crate::exec::{
    CpuSearch, Keep, Ledger, Pass, Rows, RunBuffer, Sharing, Span, Traits, WorkItem,
};
use crate::gpu::memory::Scratch;

/// The queries of a work item, and the most candidates that it has for each.
const TILE: usize = 32;
const WINDOW: u32 = 2048;

/// The rows of the scanned keys, key after key.
#[derive(Default)]
pub struct ScannedRows {
    pub left: Vec<u32>,
    pub right: Vec<u32>,
    /// For each of `left`, the places in `right` of its key's items.
    pub partners: Vec<Range<u32>>,
}

pub struct KeyScan<'s> {
    pub pairwise: &'s dyn Pairwise,
    pub ranking: Box<dyn Ranking + 's>,
    pub outline: Outline,
    pub rows: ScannedRows,
    pub screen: Option<Box<dyn Screen + 's>>,
    pub pair_nanoseconds: f64,
    /// The most entries of a row in any key, scanned or not, if the join has a k.
    pub k: Option<usize>,
}

impl KeyScan<'_> {
    pub fn planned(&self) -> PlannedJoin<'_> {
        let [left_len, right_len] = self.pairwise.lens();
        let search = match self.k {
            Some(_) => SearchKind::Best(Box::new(self)),
            None => SearchKind::Threshold(Box::new(self)),
        };
        PlannedJoin { left_len, right_len, search }
    }

    /// Its queries are places among the scanned rows.
    fn pass(&self, rows: Range<u32>, coverage: Coverage) -> Result<Pass<'_>> {
        let left = &self.rows.left;
        let places = match rows.len() == self.pairwise.lens()[0] as usize {
            true => Rows::Range(0..left.len() as u32),
            false => {
                let inside = (0..).zip(left).filter(|(_, id)| rows.contains(id));
                Rows::List(column::collect(inside.map(|(place, _)| place))?)
            }
        };
        Ok(self.pass_on(places, coverage))
    }

    fn pass_on(&self, places: Rows, coverage: Coverage) -> Pass<'_> {
        let Outline { is_self_join, is_directed, .. } = self.outline;
        let coverage = if is_directed { Coverage::WholeRows } else { coverage };
        host_scan::pass(self, places, is_self_join.then_some(coverage))
    }
}

impl ThresholdSearch for &KeyScan<'_> {
    fn is_mutual(&self) -> bool {
        self.outline.is_self_join && !self.outline.is_directed
    }

    fn passes(&self, request: PassRequest) -> Result<Vec<Pass<'_>>> {
        Ok(vec![self.pass(request.rows, request.coverage)?])
    }

    fn preparation(&self) -> Pass<'_> {
        self.pass_on(Rows::Range(0..0), Coverage::WholeRows)
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.ranking.sign() * self.ranking.rank_of(left_id, right_id)
    }

    fn accepted(&self, _: &[[u32; 2]], _: Scratch) -> Result<Vec<[u32; 2]>> {
        unreachable!("a join by keys collects its result on the host")
    }
}

impl BestSearch for &KeyScan<'_> {
    fn k(&self) -> usize {
        self.k.unwrap_or_default()
    }

    fn rows_are_full(&self) -> bool {
        false
    }

    fn keeps_ranks(&self) -> bool {
        true
    }

    fn ranking(&self, _: &Control) -> Result<Box<dyn Ranking + '_>> {
        Ok(self.pairwise.ranking())
    }

    fn round_count(&self) -> usize {
        1
    }

    fn round<'r>(
        &'r self,
        _: usize,
        so_far: &'r dyn RowsSoFar,
        _: bool,
    ) -> Result<Option<Round<'r>>> {
        let pass = self.pass(so_far.rows(), Coverage::WholeRows)?;
        let (given_queries, runs) = (pass.queries.len(), RunsARow::Many);
        Ok(Some(Round { pass, meanwhile: None, runs, given_queries, redone_queries: 0, done: 1.0 }))
    }

    fn preparation(&self) -> Result<Vec<Pass<'_>>> {
        Ok(Vec::new())
    }
}

impl HostScan for &KeyScan<'_> {
    fn traits(&self) -> Traits {
        Traits {
            right_len: self.rows.right.len() as u32,
            candidates: self.rows.partners.iter().map(|places| places.len() as f64).sum(),
            // A word takes about a quarter of a nanosecond.
            compared_words: 4.0 * self.pair_nanoseconds,
            is_local: false,
            sharing: Sharing::Batches,
            tightens: false,
        }
    }

    fn search<'s>(&'s self, places: &'s Rows, keep: Keep) -> Box<dyn CpuSearch + 's> {
        Box::new(ScanOfQueries { scan: self, places, keep })
    }
}

struct ScanOfQueries<'s> {
    scan: &'s KeyScan<'s>,
    places: &'s Rows,
    keep: Keep,
}

impl ScanOfQueries<'_> {
    fn queries_of(&self, tile: u32) -> impl Iterator<Item = u32> + Clone {
        let first = tile as usize * TILE;
        (first..self.places.len().min(first + TILE)).map(|at| self.places.id(at))
    }

    /// The ids in one window of a query's key that may match it.
    fn candidates(&self, query: u32, item: &WorkItem, ids: &mut Vec<u32>) {
        let ScannedRows { left, right, partners } = &self.scan.rows;
        let (own, Range { start, end }) = (left[query as usize], partners[query as usize].clone());
        let mut start = end.min(start.saturating_add(item.skip));
        let end = end.min(start.saturating_add(item.take));
        if self.keep == Keep::Greater {
            start += right[start as usize..end as usize].partition_point(|&id| id <= own) as u32;
        }
        ids.clear();
        match &self.scan.screen {
            Some(screen) => screen.add_survivors(query, start..end, ids),
            None => ids.extend(&right[start as usize..end as usize]),
        }
        if self.keep == Keep::Others {
            ids.retain(|&id| id != own);
        }
    }
}

impl CpuSearch for ScanOfQueries<'_> {
    fn ledger(&self) -> Ledger {
        let span = |tile: u32| {
            let lens =
                self.queries_of(tile).map(|it| self.scan.rows.partners[it as usize].len() as u64);
            let len = lens.clone().max().unwrap_or_default() as u32;
            Span { tile, first: 0, len, candidates: lens.sum() }
        };
        Ledger::new((0..self.places.len().div_ceil(TILE) as u32).map(span).collect(), WINDOW)
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        let (mut ids, mut ranked) = (Vec::new(), Vec::new());
        out.ids.clear();
        for item in items {
            for query in self.queries_of(item.tile) {
                self.candidates(query, item, &mut ids);
                if ids.is_empty() {
                    continue;
                }
                let left_id = self.scan.rows.left[query as usize];
                ranked.clear();
                self.scan.ranking.rank(left_id, &ids, &mut ranked);
                self.scan.k.inspect(|&k| keep_first(&mut ranked, k));
                out.evaluations += ids.len() as u64;
                out.matches += ranked.len();
                if !ranked.is_empty() && detail > Detail::Total {
                    out.runs.push(Run {
                        left_id,
                        start: out.ids.len() as u32,
                        len: ranked.len() as u32,
                    });
                }
                if detail >= Detail::Ids {
                    out.ids.extend(ranked.iter().map(|&(_, id)| id));
                }
            }
        }
    }
}
