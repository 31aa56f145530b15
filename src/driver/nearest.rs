//! The outputs of a search for nearest neighbours. Each fills a range of rows at a time. A search
//! by lists takes the GPU's queries, the CPU's meanwhile, and then those that the GPU left unsettled: on the GPU
//! once more if that may help, and last on the CPU.

use std::ops::Range;

use super::outputs::Format;
use super::run::between;
use super::{Approach, Delivery, Driver, Job, Lists, Nearest, Placement, Side};
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::{ErrorKind, Result};
use crate::base::host_limit::HostLimit;
use crate::base::results::{Neighbors, Pairs};
use crate::base::stats::{Meter, Stage};
use crate::sinks::Veto;
use crate::sinks::expand_rows;
use crate::sinks::nearest::NearestRows;

/// Rows that are not written where they stay get room for this many entries at a time.
const MOST_SPARE_ENTRIES: usize = 1 << 26;
/// The part of the progress that is kept for the redone rows.
const REDOING: f64 = 0.05;

/// Whether a collected result gives the device all of its queries as one range.
pub(super) fn takes_all_rows(job: &dyn Job) -> bool {
    let is_whole = |nearest: &dyn Nearest| match nearest.approach() {
        Approach::Lists(lists) => !lists.splits() && lists.rows_are_full(),
        Approach::Rounds(_) => false,
    };
    !job.has_listed_queries() && !job.has_parts() && job.nearest().is_none_or(is_whole)
}

/// `veto` sees the entries that need room.
fn rows_at_once(nearest: &dyn Nearest, veto: Veto) -> usize {
    // Rounds keep a rank of 8 bytes beside each id.
    let words = match nearest.approach() {
        Approach::Lists(_) if nearest.rows_are_full() => return usize::MAX,
        Approach::Lists(_) => 1,
        Approach::Rounds(_) => 3,
    };
    let halvings = std::iter::successors(Some(MOST_SPARE_ENTRIES), |entries| Some(entries / 2));
    let entries = halvings.take(12).find(|&entries| veto(entries as u64).is_ok());
    entries.unwrap_or(MOST_SPARE_ENTRIES >> 12) / words / nearest.k().max(1)
}

impl Driver<'_> {
    /// Ranges of at most `len` rows, each with its part of the progress.
    pub(super) fn ranges(
        &self,
        len: usize,
    ) -> impl Iterator<Item = (Range<u32>, Range<f64>)> + use<> {
        let (end, len) = (self.all_rows().end, len.clamp(1, u32::MAX as usize));
        (0..end).step_by(len).map(move |start| {
            let stop = end.min(start.saturating_add(len as u32));
            (start..stop, f64::from(start) / f64::from(end)..f64::from(stop) / f64::from(end))
        })
    }

    pub(super) fn nearest_counts(
        &mut self,
        nearest: &dyn Nearest,
        limit: HostLimit,
    ) -> Result<Vec<u32>> {
        let mut counts = column::generate(self.all_rows().len(), |_| nearest.k() as u32)?;
        if !nearest.rows_are_full() {
            for (rows, span) in
                self.ranges(rows_at_once(nearest, &|entries| limit.check(4 * entries)))
            {
                let found = self.nearest_range(nearest, rows, Format::default(), span)?;
                found.iter().for_each(|(row, ids)| counts[row as usize] = ids.len() as u32);
            }
        }
        Ok(counts)
    }

    /// `veto` sees the number of entries before they are allocated.
    pub(super) fn nearest_neighbors(
        &mut self,
        nearest: &dyn Nearest,
        format: Format,
        veto: Veto,
    ) -> Result<Neighbors> {
        let full = self.all_rows().len() as u64 * nearest.k() as u64;
        veto(if nearest.rows_are_full() { full } else { 0 })?;
        let mut ranges = self.ranges(rows_at_once(nearest, veto));
        let (rows, span) = ranges.next().unwrap_or_default();
        let mut all = self.nearest_range(nearest, rows, format, span)?;
        veto(all.ids.len() as u64)?;
        for (rows, span) in ranges {
            let (more, start) = (self.nearest_range(nearest, rows, format, span)?, all.ids.len());
            veto((start + more.ids.len()) as u64)?;
            column::reserve(&mut all.ids, start + more.ids.len())?;
            all.offsets.extend(more.offsets[1..].iter().map(|offset| start as u64 + offset));
            all.ids.extend(more.ids);
            if let Some((all, more)) = all.distances.as_mut().zip(more.distances) {
                column::reserve(all, start + more.len())?;
                all.extend(more);
            }
        }
        Ok(Neighbors { stats: self.meter.snapshot(), ..all })
    }

    pub(super) fn pairs_of(&self, rows: Neighbors) -> Result<Pairs> {
        let left = self
            .meter
            .time(Stage::Collect, || expand_rows(&rows.offsets, |row, _| rows.first_row + row))?;
        Ok(Pairs { left, right: rows.ids, distances: rows.distances, stats: self.meter.snapshot() })
    }

    pub(super) fn nearest_range(
        &mut self,
        nearest: &dyn Nearest,
        rows: Range<u32>,
        format: Format,
        span: Range<f64>,
    ) -> Result<Neighbors> {
        match nearest.approach() {
            Approach::Lists(lists) => self.nearest_by_lists(lists, rows, format, span),
            Approach::Rounds(rounds) => self.nearest_by_rounds(rounds, rows, format, span),
        }
    }

    fn nearest_by_lists(
        &mut self,
        nearest: &dyn Lists,
        rows: Range<u32>,
        format: Format,
        span: Range<f64>,
    ) -> Result<Neighbors> {
        nearest.bring_to_host(self.control)?;
        let (meter, ranking) = (self.meter, nearest.ranking());
        let sink = meter.time(Stage::Collect, || {
            NearestRows::new(&*ranking, rows.clone(), nearest.k(), format.distances)
        })?;
        if nearest.k() > 0 {
            let split = meter.snapshot().split;
            let first = span.start..between(&span, 1.0 - REDOING);
            if let Err(error) = self.first_round(nearest, rows.clone(), first.clone(), &sink) {
                self.fall_back(error)?;
                sink.take_unsettled();
                meter.update(|stats| stats.split = split);
                self.first_round(nearest, rows.clone(), first.clone(), &sink)?;
            }
            self.redo(nearest, first.end..span.end, &sink)?;
            let images = meter.time(Stage::Index, || nearest.images(rows, &|id| sink.kth_id(id)));
            for (image, queries) in images {
                self.image_round(&*image, queries, span.end, &sink)?;
            }
        }
        let found = meter.time(Stage::Collect, || sink.finish())?;
        Ok(Neighbors { stats: meter.snapshot(), ..found })
    }

    /// Answers the queries that a device has left unsettled.
    fn redo(&mut self, nearest: &dyn Lists, span: Range<f64>, sink: &NearestRows) -> Result<()> {
        let mut unsettled = sink.take_unsettled();
        if let Some(job) = nearest.second_chance(&unsettled).filter(|_| self.is_on_gpu()) {
            let outcome = self.with_share_for(&*job, |driver| {
                driver.round((&*job, true), None, (span.start..span.start, 0), sink)
            });
            let left_over = sink.take_unsettled();
            match outcome {
                Ok(()) => unsettled = left_over,
                Err(error) if error.kind() == ErrorKind::BudgetTooSmall => {}
                Err(error) => self.fall_back(error)?,
            }
        }
        self.meter.update(|stats| stats.split.redone_queries += unsettled.len() as u64);
        self.round((&*nearest.only(unsettled, true), false), None, (span, 2), sink)
    }

    fn image_round(
        &mut self,
        image: &dyn Lists,
        queries: Vec<u32>,
        progress: f64,
        sink: &NearestRows,
    ) -> Result<()> {
        let (len, job) = (queries.len() as u64, image.only(queries, false));
        let round = |driver: &mut Self| {
            let on_gpu = driver.is_on_gpu() && !image.splits();
            driver.meter.update(|stats| match on_gpu {
                true => stats.split.gpu_queries += len,
                false => stats.split.cpu_queries += len,
            });
            driver.round((&*job, on_gpu), None, (progress..progress, usize::from(!on_gpu)), sink)
        };
        if let Err(error) = round(self) {
            self.fall_back(error)?;
            round(self)?;
        }
        self.redo(image, progress..progress, sink)
    }

    fn first_round(
        &mut self,
        nearest: &dyn Lists,
        rows: Range<u32>,
        span: Range<f64>,
        sink: &NearestRows,
    ) -> Result<()> {
        let (meter, on_gpu) = (self.meter, self.is_on_gpu());
        let count = |[gpu, cpu]: [usize; 2]| {
            meter.update(|stats| {
                stats.split.gpu_queries += gpu as u64;
                stats.split.cpu_queries += cpu as u64;
            });
        };
        if !on_gpu || !nearest.splits() {
            count(if on_gpu { [rows.len(), 0] } else { [0, rows.len()] });
            return self.round((self.job, on_gpu), Some(rows), (span, usize::from(!on_gpu)), sink);
        }
        let [for_gpu, for_cpu] = meter.time(Stage::Plan, || nearest.split(rows))?;
        count([for_gpu.len(), for_cpu.len()]);
        // The CPU's side keeps its own time, since it overlaps the GPU's, and reports no progress.
        let (own_meter, mut on_cpu) = (Meter::default(), Ok(()));
        let quiet = Control { on_progress: None, tokens: self.control.tokens.clone() };
        let on_gpu = rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                let job = nearest.only(for_cpu, false);
                on_cpu =
                    Driver::new(&*job, Placement::Cpu, &own_meter, &quiet, Delivery::Collected)
                        .and_then(|mut driver| {
                            driver.round((&*job, false), None, (0.0..1.0, 1), sink)
                        });
            });
            self.round((&*nearest.only(for_gpu, false), true), None, (span, 0), sink)
        });
        let theirs = own_meter.snapshot();
        meter.update(|stats| {
            stats.split.seconds[1] += theirs.split.seconds[1];
            stats.batches += theirs.batches;
            stats.candidates += theirs.candidates;
        });
        on_cpu.and(on_gpu)
    }

    /// Answers `rows` of `job`, or all of them, and adds the search's seconds to `account`.
    fn round(
        &mut self,
        (job, on_gpu): (&dyn Job, bool),
        rows: Option<Range<u32>>,
        (span, account): (Range<f64>, usize),
        mut sink: &NearestRows,
    ) -> Result<()> {
        let seconds = |meter: &Meter| {
            [Stage::Search, Stage::Collect]
                .map(|it| meter.snapshot().seconds_in(it))
                .iter()
                .sum::<f64>()
        };
        let before = seconds(self.meter);
        self.pass_of((job, on_gpu), rows.unwrap_or(0..job.len(Side::Left)), span, &mut sink)?;
        let taken = seconds(self.meter) - before;
        self.meter.update(|stats| stats.split.seconds[account] += taken);
        Ok(())
    }
}
