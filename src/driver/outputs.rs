//! The collected outputs, each as one or two passes of the driver.
//!
//! Ordered outputs count first. The counts place every row before it is found, so nothing is ever
//! sorted as a whole, and a result that is too large is refused before it is allocated. But
//! that compares each pair up to four times, so a join that is bound by its search collects its
//! pairs once, and regroups them.

use std::ops::Range;

use super::{Driver, Job, Side};
use crate::base::column;
use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::results::{Count, Counts, Neighbors, Pairs};
use crate::base::stats::{Stage, Stats};
use crate::sinks::{
    Coverage, Detail, Found, LengthSink, PairSink, RowSink, Sink, TotalSink, Veto, expand_rows,
    regroup,
};

/// About how much of an ordered output's time its counting pass takes.
pub(super) const COUNTING: f64 = 0.3;

/// What a result holds beyond its ids.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub distances: bool,
    pub unordered: bool,
}

impl Format {
    pub(super) fn entry_bytes(self, id_columns: u64) -> u64 {
        4 * id_columns + if self.distances { 8 } else { 0 }
    }
}

impl Driver<'_> {
    pub async fn count(&mut self, limit: HostLimit) -> Result<Count> {
        if let Some(nearest) = self.job.nearest() {
            let total = self.nearest_counts(nearest, limit)?.into_iter().map(u64::from).sum();
            return Ok(Count { total, stats: self.meter.snapshot() });
        }
        let mut sink = TotalSink::new(&|_| Ok(()));
        self.pass(self.all_rows(), 0.0..1.0, &mut sink).await?;
        Ok(Count { total: sink.total, stats: self.meter.snapshot() })
    }

    pub async fn counts(&mut self, limit: HostLimit) -> Result<Counts> {
        limit.check(4 * u64::from(self.all_rows().end))?;
        let counts = match self.job.nearest() {
            Some(nearest) => self.nearest_counts(nearest, limit)?,
            None => self.row_lengths(Coverage::WholeRows, 0.0..1.0, &|_| Ok(())).await?,
        };
        Ok(Counts { counts, stats: self.meter.snapshot() })
    }

    pub async fn neighbors(&mut self, format: Format, limit: HostLimit) -> Result<Neighbors> {
        let offset_bytes = 8 * (u64::from(self.all_rows().end) + 1);
        let veto = |entries: u64| {
            limit.check(entries.saturating_mul(format.entry_bytes(1)).saturating_add(offset_bytes))
        };
        if let Some(nearest) = self.job.nearest() {
            return self.nearest_neighbors(nearest, format, &veto);
        }
        veto(0)?;
        if self.job.workload().is_search_bound() {
            let mirrored = self.job.is_mutual();
            let veto = |pairs: u64| veto(pairs.saturating_mul(1 + u64::from(mirrored)));
            let rows = self.regrouped(&veto, (mirrored, !format.unordered)).await?;
            return self.finish_rows(0, rows, format);
        }
        let lengths = self.row_lengths(Coverage::WholeRows, 0.0..COUNTING, &veto).await?;
        self.neighbor_rows(0, lengths, format, COUNTING..1.0).await
    }

    pub async fn pairs(&mut self, format: Format, limit: HostLimit) -> Result<Pairs> {
        let veto = |pairs: u64| limit.check(pairs.saturating_mul(format.entry_bytes(2)));
        if let Some(nearest) = self.job.nearest() {
            let rows = self.nearest_neighbors(nearest, format, &veto)?;
            return self.pairs_of(rows);
        }
        let columns = if format.unordered {
            self.unordered_pairs(&veto).await?
        } else {
            let (offsets, right) = if self.job.workload().is_search_bound() {
                self.regrouped(&veto, (false, true)).await?
            } else {
                let lengths = self.row_lengths(Coverage::UpperRows, 0.0..COUNTING, &veto).await?;
                self.fill_rows(0, lengths, (Coverage::UpperRows, true), COUNTING..1.0).await?
            };
            [self.meter.time(Stage::Collect, || expand_rows(&offsets, |row, _| row))?, right]
        };
        let pairs = self
            .meter
            .time(Stage::Collect, || finish_pairs(self.job, format, columns, Stats::default()))?;
        Ok(Pairs { stats: self.meter.snapshot(), ..pairs })
    }

    async fn regrouped(
        &mut self,
        veto: Veto<'_>,
        way: (bool, bool),
    ) -> Result<(Vec<u64>, Vec<u32>)> {
        let pairs = self.unordered_pairs(veto).await?;
        let ends = (self.all_rows().end, self.job.len(Side::Right));
        self.meter.time(Stage::Collect, || regroup(&pairs, ends, way, self.control))
    }

    async fn unordered_pairs(&mut self, veto: Veto<'_>) -> Result<[Vec<u32>; 2]> {
        let mut sink =
            Limited { pairs: PairSink::new(self.job.is_mutual()), veto, suspicious: false };
        let outcome = self.pass(self.all_rows(), 0.0..1.0, &mut sink).await;
        if !sink.suspicious {
            return outcome.map(|()| sink.pairs.take());
        }
        // An estimate can be wrong, so only a count refuses. That takes no memory, and stops early.
        drop(sink);
        self.pass(self.all_rows(), 0.0..COUNTING, &mut TotalSink::new(veto)).await?;
        let mut sink = PairSink::new(self.job.is_mutual());
        self.pass(self.all_rows(), COUNTING..1.0, &mut sink).await?;
        Ok(sink.take())
    }

    pub(super) fn all_rows(&self) -> Range<u32> {
        0..self.job.len(Side::Left)
    }

    pub(super) async fn row_lengths(
        &mut self,
        coverage: Coverage,
        span: Range<f64>,
        veto: Veto<'_>,
    ) -> Result<Vec<u32>> {
        let mut sink = self
            .meter
            .time(Stage::Collect, || LengthSink::new(self.all_rows().end, coverage, veto))?;
        self.pass(self.all_rows(), span, &mut sink).await?;
        Ok(self.meter.time(Stage::Collect, || sink.into_lengths()))
    }

    async fn fill_rows(
        &mut self,
        first_row: u32,
        lengths: Vec<u32>,
        (coverage, sorted): (Coverage, bool),
        span: Range<f64>,
    ) -> Result<(Vec<u64>, Vec<u32>)> {
        let rows = first_row..first_row + lengths.len() as u32;
        let mut sink = self
            .meter
            .time(Stage::Collect, || RowSink::new(first_row, lengths, coverage, sorted))?;
        self.pass(rows, span, &mut sink).await?;
        self.meter.time(Stage::Collect, || sink.finish())
    }

    pub(super) async fn neighbor_rows(
        &mut self,
        first_row: u32,
        lengths: Vec<u32>,
        format: Format,
        span: Range<f64>,
    ) -> Result<Neighbors> {
        let rows = self
            .fill_rows(first_row, lengths, (Coverage::WholeRows, !format.unordered), span)
            .await?;
        self.finish_rows(first_row, rows, format)
    }

    fn finish_rows(
        &self,
        first_row: u32,
        (offsets, ids): (Vec<u64>, Vec<u32>),
        format: Format,
    ) -> Result<Neighbors> {
        let measure =
            || expand_rows(&offsets, |row, entry| self.job.distance(first_row + row, ids[entry]));
        let distances =
            format.distances.then(|| self.meter.time(Stage::Collect, measure)).transpose()?;
        Ok(Neighbors { first_row, offsets, ids, distances, stats: self.meter.snapshot() })
    }
}

pub(super) fn finish_pairs(
    job: &dyn Job,
    format: Format,
    [left, right]: [Vec<u32>; 2],
    stats: Stats,
) -> Result<Pairs> {
    let measure = || column::generate(left.len(), |at| job.distance(left[at], right[at]));
    let distances = format.distances.then(measure).transpose()?;
    Ok(Pairs { left, right, distances, stats })
}

/// Appends pairs until the result, or its estimate, passes the host limit.
struct Limited<'s> {
    pairs: PairSink,
    veto: Veto<'s>,
    suspicious: bool,
}

impl Sink for Limited<'_> {
    fn demand(&self) -> (Coverage, Detail) {
        self.pairs.demand()
    }

    fn expect(&mut self, matches: u64) -> Result<()> {
        (self.veto)(matches).inspect_err(|_| self.suspicious = true)?;
        self.pairs.expect(matches)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.pairs.commit(found)?;
        (self.veto)(self.pairs.len() as u64)
    }
}
