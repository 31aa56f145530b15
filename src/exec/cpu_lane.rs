//! The CPU's lane: each batch is shared out among rayon's threads, then committed like any other.

use rayon::prelude::*;

use super::candidates::{CpuSearch, RunBuffer};
use super::lane::Work;
use super::sink::{Detail, Found, Part};
use crate::base::error::Result;
use crate::base::headroom;
use crate::base::runtime::Stopwatch;
use crate::base::stats::{Meter, Stage};

/// What a thread finds in one batch should still be in its cache when the sink copies it.
const IDS_A_THREAD: f64 = (1 << 18) as f64;
/// Bounds a batch's memory even if every candidate matches.
const CANDIDATES_A_THREAD: f64 = (1 << 23) as f64;
/// What a match may take in a buffer that has just doubled, with its share of a run.
type MatchRoom = [u32; 4];
const MOST_ITEMS: usize = 1 << 13;

pub struct CpuLane<'l> {
    search: Box<dyn CpuSearch + 'l>,
    meter: &'l Meter,
    detail: Detail,
    buffers: Vec<RunBuffer>,
}

impl<'l> CpuLane<'l> {
    pub fn new(search: Box<dyn CpuSearch + 'l>, meter: &'l Meter, detail: Detail) -> Self {
        let buffers = (0..8 * rayon::current_num_threads()).map(|_| RunBuffer::default()).collect();
        Self { search, meter, detail, buffers }
    }

    /// Searches one batch, and commits it.
    pub fn step(&mut self, work: &mut Work) -> Result<()> {
        let with_ids = self.detail >= Detail::Ids;
        let most_weight = work.pacer.most_weight().min(if with_ids {
            CANDIDATES_A_THREAD * rayon::current_num_threads().clamp(4, 16) as f64
        } else {
            f64::MAX
        });
        let Some(batch) = work.ledger.issue(most_weight, MOST_ITEMS) else { return Ok(()) };
        // A search cannot report that its buffer failed to grow, so a batch that might not fit is split.
        if with_ids && headroom::check_for::<MatchRoom>(batch.weight as usize).is_err() {
            if work.ledger.split(&batch, 2) {
                return Ok(());
            }
            headroom::check()?;
        }

        let stopwatch = Stopwatch::start();
        let shares = batch.items.par_chunks(batch.items.len().div_ceil(self.buffers.len()));
        let buffers = &mut self.buffers[..shares.len()];
        self.meter.time(Stage::Search, || {
            shares.zip(&mut *buffers).with_max_len(1).for_each(|(items, buffer)| {
                // Neighbouring buffers share cache lines, so each is filled out of place.
                let RunBuffer { runs, ids, .. } = std::mem::take(buffer);
                let mut out = RunBuffer { runs, ids, ..RunBuffer::default() };
                out.runs.clear();
                self.search.search(items, self.detail, &mut out);
                *buffer = out;
            });
        });
        // A search may stop short once the join is cancelled, so its matches must not be committed.
        work.control.check()?;
        let seconds = stopwatch.seconds();
        let matches = buffers.iter().map(|buffer| buffer.matches as u64).sum();
        let room = IDS_A_THREAD * rayon::current_num_threads() as f64;
        work.pacer.observe(
            batch.weight,
            if with_ids { matches as f64 / room } else { 0.0 },
            seconds..=seconds,
        );

        self.meter.update(|stats| {
            stats.on_cpu.add(batch.weight, seconds..=seconds);
            stats.refinements += buffers.iter().map(|buffer| buffer.refinements).sum::<u64>();
            stats.add_evaluations(buffers.iter().map(|buffer| buffer.evaluations).sum());
            stats.rechecks += buffers.iter().map(|buffer| buffer.rechecks).sum::<u64>();
        });
        let parts = buffers.iter().map(|buffer| Part::of_ids(&buffer.runs, &buffer.ids)).collect();
        work.commit(&batch, &Found { matches, parts, longest_sorted: 1 })
    }
}
