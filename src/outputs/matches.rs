//! The collected outputs of a join under a threshold.
//!
//! Ordered outputs count first. The counts place every row before it is found, so nothing is ever
//! sorted as a whole, and a result that is too large is refused before it is allocated. But
//! that compares each pair up to four times, so a join that is bound by its search collects its
//! pairs once, and regroups them.

use std::ops::Range;

use super::parts::{Part, Renumbering};
use super::shapes::Format;
use super::sinks::{
    LengthSink, PairSink, Regrouping, RowIds, RowSink, SizeCheck, TotalSink, expand_rows, regroup,
};
use crate::base::column;
use crate::base::error::Result;
use crate::base::results::{Neighbors, Pairs};
use crate::base::stats::{Stage, Stats};
use crate::candidates::{PassRequest, SearchKind, ThresholdSearch};
use crate::exec::sink::{Coverage, Demand, Found, Sink};
use crate::exec::{Executor, between};

/// About how much of an ordered output's time its counting takes.
pub const COUNTING: f64 = 0.3;

pub struct Matches<'m> {
    pub(super) executor: Executor<'m>,
    pub(super) search: &'m dyn ThresholdSearch,
    pub(super) parts: &'m [Part<'m>],
    pub(super) left_len: u32,
    pub(super) right_len: u32,
    /// Whether finding a match costs so much that it is better to collect the pairs and regroup
    /// them than to search twice.
    pub(super) collects_once: bool,
}

impl Matches<'_> {
    pub(super) async fn prepare(&mut self) -> Result<()> {
        self.executor.prepare(&self.search.preparation()).await
    }

    /// Gives `sink` every match, as the given stretch of the join's `progress`.
    pub(super) async fn find(&mut self, progress: Range<f64>, sink: &mut dyn Sink) -> Result<()> {
        self.find_by(self.search, 0..self.left_len, progress, sink).await
    }

    /// As [`find`](Self::find), for the left `rows` of a `search` on the same items, and of any parts.
    pub(super) async fn find_by(
        &mut self,
        search: &dyn ThresholdSearch,
        rows: Range<u32>,
        progress: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (coverage, has_gpu) = (sink.demand().coverage, self.executor.gpu().is_some());
        let passes = self.executor.meter.time(Stage::Index, || {
            let own = search.passes(PassRequest { rows: rows.clone(), coverage, has_gpu })?;
            let mut passes: Vec<_> = own.into_iter().map(|pass| (pass, None)).collect();
            for part in self.parts {
                let (rows, has_gpu) = (part.rows_among(&rows), has_gpu && !part.is_for_cpu);
                let SearchKind::Threshold(search) = &part.join.search else {
                    unreachable!("a part has the join's predicate")
                };
                for mut pass in search.passes(PassRequest { rows, coverage, has_gpu })? {
                    part.place(&mut pass);
                    passes.push((pass, Some(part.ids)));
                }
            }
            Result::Ok(passes)
        })?;
        let queries: f64 = passes.iter().map(|(pass, _)| f64::from(pass.queries.len())).sum();
        let (reached, mut done) = (|done: f64| between(&progress, done / queries.max(1.0)), 0.0);
        for (pass, ids) in passes {
            let start = reached(done);
            done += f64::from(pass.queries.len());
            let progress = start..reached(done);
            match ids {
                None => self.executor.run(&pass, progress, sink).await?,
                Some(ids) => {
                    self.executor
                        .run(&pass, progress, &mut Renumbering { sink: &mut *sink, ids })
                        .await?
                }
            }
        }
        Ok(())
    }

    pub(super) async fn total(&mut self) -> Result<u64> {
        let mut sink = TotalSink::new(&|_| Ok(()));
        self.find(0.0..1.0, &mut sink).await?;
        Ok(sink.total)
    }

    pub(super) async fn whole_row_lengths(&mut self, progress: Range<f64>) -> Result<Vec<u32>> {
        self.row_lengths(Coverage::WholeRows, progress, &|_| Ok(())).await
    }

    pub(super) async fn neighbors(
        &mut self,
        format: Format,
        check: SizeCheck<'_>,
    ) -> Result<Neighbors> {
        check(0)?;
        if self.collects_once {
            let (mirrored, sorted) = (self.search.is_mutual(), !format.unordered);
            let check = |pairs: u64| check(pairs.saturating_mul(1 + u64::from(mirrored)));
            let rows = self
                .regrouped(Regrouping { mirrored, sorted, ..self.sorted_rows() }, &check)
                .await?;
            return self.finish_rows(0, rows, format);
        }
        let lengths = self.row_lengths(Coverage::WholeRows, 0.0..COUNTING, check).await?;
        self.neighbor_rows(0, lengths, format, COUNTING..1.0).await
    }

    pub(super) async fn pairs(&mut self, format: Format, check: SizeCheck<'_>) -> Result<Pairs> {
        let meter = self.executor.meter;
        let columns = if format.unordered {
            self.unordered_pairs(check).await?
        } else {
            let RowIds { offsets, ids } = if self.collects_once {
                self.regrouped(self.sorted_rows(), check).await?
            } else {
                let lengths = self.row_lengths(Coverage::UpperRows, 0.0..COUNTING, check).await?;
                self.fill_rows(0, lengths, Coverage::UpperRows, format, COUNTING..1.0).await?
            };
            [meter.time(Stage::Collect, || expand_rows(&offsets, |row, _| row))?, ids]
        };
        meter.time(Stage::Collect, || finish_pairs(self.search, format, columns, Stats::default()))
    }

    fn sorted_rows(&self) -> Regrouping {
        Regrouping { rows: self.left_len, id_end: self.right_len, mirrored: false, sorted: true }
    }

    async fn regrouped(&mut self, regrouping: Regrouping, check: SizeCheck<'_>) -> Result<RowIds> {
        let pairs = self.unordered_pairs(check).await?;
        self.executor
            .meter
            .time(Stage::Collect, || regroup(&pairs, regrouping, self.executor.control))
    }

    async fn unordered_pairs(&mut self, check: SizeCheck<'_>) -> Result<[Vec<u32>; 2]> {
        let pairs = PairSink::new(self.search.is_mutual());
        let mut sink = Limited { pairs, check, seems_too_large: false };
        let outcome = self.find(0.0..1.0, &mut sink).await;
        if !sink.seems_too_large {
            return outcome.map(|()| sink.pairs.take());
        }
        // An estimate can be wrong, so only a count refuses. That takes no memory, and stops early.
        drop(sink);
        self.find(0.0..COUNTING, &mut TotalSink::new(check)).await?;
        let mut sink = PairSink::new(self.search.is_mutual());
        self.find(COUNTING..1.0, &mut sink).await?;
        Ok(sink.take())
    }

    async fn row_lengths(
        &mut self,
        coverage: Coverage,
        progress: Range<f64>,
        check: SizeCheck<'_>,
    ) -> Result<Vec<u32>> {
        let meter = self.executor.meter;
        let mut sink =
            meter.time(Stage::Collect, || LengthSink::new(self.left_len, coverage, check))?;
        self.find(progress, &mut sink).await?;
        Ok(meter.time(Stage::Collect, || sink.into_lengths()))
    }

    async fn fill_rows(
        &mut self,
        first_row: u32,
        lengths: Vec<u32>,
        coverage: Coverage,
        format: Format,
        progress: Range<f64>,
    ) -> Result<RowIds> {
        let (meter, rows) = (self.executor.meter, first_row..first_row + lengths.len() as u32);
        let sink = || RowSink::new(first_row, lengths, coverage, !format.unordered);
        let mut sink = meter.time(Stage::Collect, sink)?;
        self.find_by(self.search, rows, progress, &mut sink).await?;
        meter.time(Stage::Collect, || sink.finish())
    }

    pub(super) async fn neighbor_rows(
        &mut self,
        first_row: u32,
        lengths: Vec<u32>,
        format: Format,
        progress: Range<f64>,
    ) -> Result<Neighbors> {
        let rows =
            self.fill_rows(first_row, lengths, Coverage::WholeRows, format, progress).await?;
        self.finish_rows(first_row, rows, format)
    }

    fn finish_rows(&self, first_row: u32, rows: RowIds, format: Format) -> Result<Neighbors> {
        let (RowIds { offsets, ids }, meter, search) = (rows, self.executor.meter, self.search);
        let measure =
            || expand_rows(&offsets, |row, entry| search.value(first_row + row, ids[entry]));
        let distances =
            format.distances.then(|| meter.time(Stage::Collect, measure)).transpose()?;
        Ok(Neighbors { first_row, offsets, ids, distances, stats: meter.snapshot() })
    }
}

pub fn finish_pairs(
    search: &dyn ThresholdSearch,
    format: Format,
    [left, right]: [Vec<u32>; 2],
    stats: Stats,
) -> Result<Pairs> {
    let measure = || column::generate(left.len(), |at| search.value(left[at], right[at]));
    let distances = format.distances.then(measure).transpose()?;
    Ok(Pairs { left, right, distances, stats })
}

/// Appends pairs until the result, or its estimate, passes the host limit.
struct Limited<'s> {
    pairs: PairSink,
    check: SizeCheck<'s>,
    seems_too_large: bool,
}

impl Sink for Limited<'_> {
    fn demand(&self) -> Demand {
        self.pairs.demand()
    }

    fn expect(&mut self, matches: u64) -> Result<()> {
        (self.check)(matches).inspect_err(|_| self.seems_too_large = true)?;
        self.pairs.expect(matches)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.pairs.commit(found)?;
        (self.check)(self.pairs.len() as u64)
    }
}
