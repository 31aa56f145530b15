//! The streamed outputs. Each posts a batch and pauses, so one at most waits for its consumer.

use super::best::Best;
use super::matches::{COUNTING, Matches, finish_pairs};
use super::shapes::{Format, Mailbox};
use super::sinks::PairSink;
use crate::base::column;
use crate::base::error::Result;
use crate::base::results::{Neighbors, Pairs};
use crate::base::runtime::lock;
use crate::base::stats::Meter;
use crate::candidates::ThresholdSearch;
use crate::exec::sink::{Demand, Found, Sink};

/// A batch of rows takes about this much, unless one row alone is larger.
pub const ROW_BATCH_BYTES: u64 = 64 << 20;

impl Matches<'_> {
    pub(super) async fn stream_pairs(
        &mut self,
        format: Format,
        mailbox: Mailbox<Pairs>,
    ) -> Result<()> {
        let (search, meter) = (self.search, self.executor.meter);
        let mut sink =
            Posting { pairs: PairSink::new(search.is_mutual()), search, meter, format, mailbox };
        self.find(0.0..1.0, &mut sink).await
    }

    /// Counts every row, and then fills a range of them at a time.
    pub(super) async fn stream_neighbors(
        &mut self,
        format: Format,
        batch_bytes: u64,
        mailbox: Mailbox<Neighbors>,
    ) -> Result<()> {
        let lengths = self.whole_row_lengths(0.0..COUNTING).await?;
        let progress =
            |rows: usize| COUNTING + (1.0 - COUNTING) * rows as f64 / lengths.len() as f64;
        let mut first = 0;
        while first < lengths.len() {
            let mut bytes = 8;
            let fits = |&&len: &&u32| {
                bytes += 8 + u64::from(len) * format.entry_bytes(1);
                bytes <= batch_bytes
            };
            let end = first + lengths[first..].iter().take_while(fits).count().max(1);
            let stretch = progress(first)..progress(end);
            let lengths = column::collect(lengths[first..end].iter().copied())?;
            let rows = self.neighbor_rows(first as u32, lengths, format, stretch).await?;
            *lock(&mailbox) = Some(rows);
            self.executor.pause().await;
            first = end;
        }
        Ok(())
    }
}

impl Best<'_> {
    /// Posts what `finish` makes of each range of rows.
    pub(super) async fn stream<T>(
        &mut self,
        format: Format,
        batch_bytes: u64,
        mailbox: Mailbox<T>,
        finish: fn(&Self, Neighbors) -> Result<T>,
    ) -> Result<()> {
        let row_bytes = 8 + self.search.k() as u64 * format.entry_bytes(2);
        let mut ranges = self.ranges((batch_bytes / row_bytes) as usize);
        ranges.retain(|rows| !rows.is_empty());
        for rows in ranges {
            let rows = self.rows(rows, format).await?;
            *lock(&mailbox) = Some(finish(self, rows)?);
            self.executor.pause().await;
        }
        Ok(())
    }
}

struct Posting<'s> {
    pairs: PairSink,
    search: &'s dyn ThresholdSearch,
    meter: &'s Meter,
    format: Format,
    mailbox: Mailbox<Pairs>,
}

impl Sink for Posting<'_> {
    fn demand(&self) -> Demand {
        self.pairs.demand()
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.pairs.commit(found)?;
        if self.pairs.len() > 0 {
            let (columns, stats) = (self.pairs.take(), self.meter.snapshot());
            *lock(&self.mailbox) = Some(finish_pairs(self.search, self.format, columns, stats)?);
        }
        Ok(())
    }
}
