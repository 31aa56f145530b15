//! The streamed outputs. Each posts a batch and pauses, so one at most waits for its consumer.

use std::sync::{Arc, Mutex};

use super::outputs::{COUNTING, Format, finish_pairs};
use super::{Driver, Job, Nearest};
use crate::base::error::Result;
use crate::base::results::{Neighbors, Pairs};
use crate::base::runtime::lock;
use crate::base::stats::Meter;
use crate::sinks::{Coverage, Detail, Found, PairSink, Sink};

/// A batch of rows takes about this much, unless one row alone is larger.
const ROW_BATCH_BYTES: u64 = 64 << 20;

pub type Mailbox<T> = Arc<Mutex<Option<T>>>;

impl Driver<'_> {
    pub async fn stream_pairs(&mut self, format: Format, mailbox: Mailbox<Pairs>) -> Result<()> {
        if let Some(nearest) = self.job.nearest() {
            return self
                .stream_nearest(nearest, format, ROW_BATCH_BYTES, mailbox, Self::pairs_of)
                .await;
        }
        let pairs = PairSink::new(self.job.is_mutual());
        let mut sink = Posting { pairs, job: self.job, meter: self.meter, format, mailbox };
        self.pass(self.all_rows(), 0.0..1.0, &mut sink).await
    }

    /// Counts every row, and then fills a range of them at a time.
    pub async fn stream_neighbors(
        &mut self,
        format: Format,
        host_limit: Option<u64>,
        mailbox: Mailbox<Neighbors>,
    ) -> Result<()> {
        let batch_bytes = ROW_BATCH_BYTES.min(host_limit.unwrap_or(u64::MAX));
        if let Some(nearest) = self.job.nearest() {
            return self
                .stream_nearest(nearest, format, batch_bytes, mailbox, |_, rows| Ok(rows))
                .await;
        }
        let lengths = self.row_lengths(Coverage::WholeRows, 0.0..COUNTING, &|_| Ok(())).await?;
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
            let span = progress(first)..progress(end);
            let rows = self
                .neighbor_rows(first as u32, lengths[first..end].to_vec(), format, span)
                .await?;
            *lock(&mailbox) = Some(rows);
            self.pause().await;
            first = end;
        }
        Ok(())
    }

    async fn stream_nearest<T>(
        &mut self,
        nearest: &dyn Nearest,
        format: Format,
        batch_bytes: u64,
        mailbox: Mailbox<T>,
        finish: fn(&Self, Neighbors) -> Result<T>,
    ) -> Result<()> {
        let row_bytes = 8 + nearest.k() as u64 * format.entry_bytes(2);
        for (rows, span) in self.ranges((batch_bytes / row_bytes) as usize) {
            let rows = self.nearest_range(nearest, rows, format, span)?;
            *lock(&mailbox) = Some(finish(self, rows)?);
            self.pause().await;
        }
        Ok(())
    }
}

struct Posting<'s> {
    pairs: PairSink,
    job: &'s dyn Job,
    meter: &'s Meter,
    format: Format,
    mailbox: Mailbox<Pairs>,
}

impl Sink for Posting<'_> {
    fn demand(&self) -> (Coverage, Detail) {
        self.pairs.demand()
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.pairs.commit(found)?;
        if self.pairs.len() > 0 {
            *lock(&self.mailbox) = Some(finish_pairs(
                self.job,
                self.format,
                self.pairs.take(),
                self.meter.snapshot(),
            )?);
        }
        Ok(())
    }
}
