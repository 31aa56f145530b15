//! The one way to each query's k best: a range of rows at a time, round after round into one sink.

use std::ops::Range;

use super::parts::{Part, Renumbering, RowsOfPart};
use super::shapes::Format;
use super::sinks::best_rows::BestRows;
use super::sinks::{SizeCheck, expand_rows};
use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::results::{Neighbors, Pairs};
use crate::base::stats::{Meter, Stage};
use crate::base::{column, runtime};
use crate::candidates::{BestSearch, Round, RowsSoFar, SearchKind};
use crate::exec::sink::Sink;
use crate::exec::{Delivery, Executor, Placement, Processor, between};

/// Rows that are not written where they stay get room for this many entries at a time.
const MOST_SPARE_ENTRIES: usize = 1 << 26;

pub struct Best<'b> {
    pub(super) executor: Executor<'b>,
    pub(super) search: &'b dyn BestSearch,
    pub(super) parts: &'b [Part<'b>],
    pub(super) left_len: u32,
}

impl Best<'_> {
    pub(super) async fn prepare(&mut self) -> Result<()> {
        for pass in self.search.preparation()? {
            self.executor.prepare(&pass).await?;
        }
        Ok(())
    }

    /// The left rows in ranges of at most `len`; one range even if there are none.
    pub(super) fn ranges(&self, len: usize) -> Vec<Range<u32>> {
        let (end, len) = (self.left_len, len.clamp(1, u32::MAX as usize));
        let range = |start: u32| start..end.min(start.saturating_add(len as u32));
        (0..end.max(1)).step_by(len).map(range).collect()
    }

    /// Ranges whose working room passes `check`, which sees a number of entries.
    fn affordable_ranges(&self, format: Format, check: SizeCheck) -> Vec<Range<u32>> {
        // Full rows are written where they stay, and so are their ranks if the result has distances.
        if self.search.rows_are_full() && (format.distances || !self.search.keeps_ranks()) {
            return self.ranges(usize::MAX);
        }
        let words_an_entry = if self.search.keeps_ranks() { 3 } else { 1 };
        let halvings = std::iter::successors(Some(MOST_SPARE_ENTRIES), |entries| Some(entries / 2));
        let entries = halvings.take(12).find(|&entries| check(entries as u64).is_ok());
        self.ranges(
            entries.unwrap_or(MOST_SPARE_ENTRIES >> 12) / words_an_entry / self.search.k().max(1),
        )
    }

    pub(super) async fn row_lengths(&mut self, limit: HostLimit) -> Result<Vec<u32>> {
        let k = self.search.k() as u32;
        let mut lengths = column::generate(self.left_len as usize, |_| k)?;
        if !self.search.rows_are_full() {
            for rows in
                self.affordable_ranges(Format::default(), &|entries| limit.check(4 * entries))
            {
                let found = self.rows(rows, Format::default()).await?;
                found.iter().for_each(|(row, ids)| lengths[row as usize] = ids.len() as u32);
            }
        }
        Ok(lengths)
    }

    /// `check` sees the number of entries before they are allocated.
    pub(super) async fn neighbors(
        &mut self,
        format: Format,
        check: SizeCheck<'_>,
    ) -> Result<Neighbors> {
        let full = u64::from(self.left_len) * self.search.k() as u64;
        check(if self.search.rows_are_full() { full } else { 0 })?;
        let mut ranges = self.affordable_ranges(format, check).into_iter();
        let mut all = self.rows(ranges.next().unwrap_or_default(), format).await?;
        check(all.ids.len() as u64)?;
        for rows in ranges {
            let (more, start) = (self.rows(rows, format).await?, all.ids.len());
            check((start + more.ids.len()) as u64)?;
            column::reserve(&mut all.ids, start + more.ids.len())?;
            column::reserve(&mut all.offsets, self.left_len as usize + 1)?;
            all.offsets.extend(more.offsets[1..].iter().map(|offset| start as u64 + offset));
            all.ids.extend(more.ids);
            if let Some((all, more)) = all.distances.as_mut().zip(more.distances) {
                column::reserve(all, start + more.len())?;
                all.extend(more);
            }
        }
        Ok(all)
    }

    pub(super) async fn pairs(&mut self, format: Format, check: SizeCheck<'_>) -> Result<Pairs> {
        let rows = self.neighbors(format, check).await?;
        self.pairs_of(rows)
    }

    pub(super) fn pairs_of(&self, rows: Neighbors) -> Result<Pairs> {
        let meter = self.executor.meter;
        let left = meter
            .time(Stage::Collect, || expand_rows(&rows.offsets, |row, _| rows.first_row + row))?;
        Ok(Pairs { left, right: rows.ids, distances: rows.distances, stats: meter.snapshot() })
    }

    /// The best of each of `rows`.
    pub(super) async fn rows(&mut self, rows: Range<u32>, format: Format) -> Result<Neighbors> {
        let (search, meter, left_len) = (self.search, self.executor.meter, self.left_len);
        let share = |row: u32| f64::from(row) / f64::from(self.left_len.max(1));
        let progress = share(rows.start)..share(rows.end);
        let ranking = search.ranking(self.executor.control)?;
        let with_values = format.distances || search.keeps_ranks();
        let best = meter
            .time(Stage::Collect, || BestRows::new(&*ranking, rows, search.k(), with_values))?;
        let of_parts: u32 = self.parts.iter().map(|part| part.join.left_len).sum();
        let mut done = self.left_len - of_parts;
        let reached = |done: u32| between(&progress, f64::from(done) / f64::from(left_len.max(1)));
        self.run_rounds(search, None, progress.start..reached(done), &best).await?;
        for part in self.parts {
            let SearchKind::Best(search) = &part.join.search else {
                unreachable!("a part has the join's predicate")
            };
            let start = reached(done);
            done += part.join.left_len;
            if !part.rows_among(&best.rows()).is_empty() {
                self.run_rounds(&**search, Some(part), start..reached(done), &best).await?;
            }
        }
        let mut found = meter.time(Stage::Collect, || best.finish())?;
        found.distances.take_if(|_| !format.distances);
        Ok(Neighbors { stats: meter.snapshot(), ..found })
    }

    /// Runs the join's own `search`, or that of a `part`.
    async fn run_rounds(
        &mut self,
        search: &dyn BestSearch,
        part: Option<&Part<'_>>,
        progress: Range<f64>,
        best: &BestRows<'_>,
    ) -> Result<()> {
        let of_part = part.map(|part| RowsOfPart { whole: best, part, k: search.k() });
        let so_far = of_part.as_ref().map_or(best as &dyn RowsSoFar, |rows| rows);
        let (meter, mut reached) = (self.executor.meter, progress.start);
        for number in 0..if search.k() > 0 { search.round_count() } else { 0 } {
            let has_gpu = self.executor.gpu().is_some() && part.is_none_or(|part| !part.is_for_cpu);
            if let Some(mut round) =
                meter.time(Stage::Plan, || search.round(number, so_far, has_gpu))?
            {
                part.inspect(|part| part.place(&mut round.pass));
                let start = std::mem::replace(&mut reached, between(&progress, round.done));
                self.run(&round, part, start..reached, best).await?;
            }
        }
        Ok(())
    }

    async fn run(
        &mut self,
        round: &Round<'_>,
        part: Option<&Part<'_>>,
        progress: Range<f64>,
        best: &BestRows<'_>,
    ) -> Result<()> {
        let new_sink = || -> Box<dyn Sink> {
            match part {
                None => Box::new(best.sink(round.runs)),
                Some(part) => {
                    Box::new(Renumbering { sink: Box::new(best.sink(round.runs)), ids: part.ids })
                }
            }
        };
        let (meter, mut sink) = (self.executor.meter, new_sink());
        let before = seconds_searching(meter);
        match &round.meanwhile {
            None => self.executor.run(&round.pass, progress, &mut *sink).await?,
            Some(on_cpu) => {
                // The CPU's side keeps its own time, since it overlaps the GPU's.
                let (own_meter, control) =
                    (Meter::default(), self.executor.control.without_progress());
                let background = Box::pin(async {
                    let mut executor =
                        Executor::new(Placement::Cpu, Delivery::Collected, &own_meter, &control);
                    executor.run(on_cpu, 0.0..1.0, &mut *new_sink()).await
                });
                let foreground = self.executor.run(&round.pass, progress, &mut *sink);
                runtime::concurrently(foreground, vec![background]).await?;
                let (own, seconds) = (own_meter.snapshot(), seconds_searching(&own_meter));
                meter.update(|stats| {
                    stats.split.cpu_queries += u64::from(on_cpu.queries.len());
                    stats.split.cpu_seconds += seconds;
                    stats.batches += own.batches;
                    stats.candidates += own.candidates;
                });
            }
        }
        let is_on_gpu = self.executor.gpu().is_some() && round.pass.processor != Processor::Cpu;
        let seconds = seconds_searching(meter) - before;
        meter.update(|stats| {
            let split = &mut stats.split;
            let (queries, time) = match is_on_gpu {
                true => (&mut split.gpu_queries, &mut split.gpu_seconds),
                false if round.redone_queries > 0 => {
                    (&mut split.redone_queries, &mut split.redone_seconds)
                }
                false => (&mut split.cpu_queries, &mut split.cpu_seconds),
            };
            *queries += u64::from(round.given_queries + round.redone_queries);
            *time += seconds;
        });
        Ok(())
    }
}

fn seconds_searching(meter: &Meter) -> f64 {
    let stats = meter.snapshot();
    stats.seconds_in(Stage::Search) + stats.seconds_in(Stage::Collect)
}
