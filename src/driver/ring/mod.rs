//! The GPU's lane: a ring of slots, so that kernels, copies and the host's work overlap.

mod slot;

use std::collections::VecDeque;
use std::sync::Arc;

use rayon::prelude::*;

use super::ledger::Batch;
use super::run::{Lane, Work};
use super::{GpuSearch, Job, Keep, Ledger};
use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;
use crate::base::stats::Stage;
use crate::gpu::compose::Variant;
use crate::gpu::memory::Allocator;
use crate::gpu::transfer::Mapping;
use crate::gpu::{Kernel, Pending, Status};
use crate::sinks::{Detail, Found, Part, Run};
pub use slot::SlotSize;
use slot::{RUNS_A_SORTING_GROUP, SLOTS, Slot};

/// The GPU sorts a run in quadratic time, which beats the host up to about here.
const LONGEST_SORTED: u32 = 512;

pub struct Ring<'r> {
    allocator: Allocator<'r>,
    job: &'r dyn Job,
    search: Box<dyn GpuSearch>,
    search_kernel: Kernel,
    sort_kernel: Option<Kernel>,
    size: SlotSize,
    detail: Detail,
    keep: Keep,
    free: Vec<Slot>,
    computing: VecDeque<(Slot, Arc<Batch>, Pending)>,
    copying: VecDeque<(Slot, Arc<Batch>, Status, Option<Mapping>)>,
}

impl<'r> Ring<'r> {
    pub fn new(
        allocator: Allocator<'r>,
        (job, search): (&'r dyn Job, Box<dyn GpuSearch>),
        (ledger, largest_slot): (&Ledger, SlotSize),
        (detail, keep): (Detail, Keep),
    ) -> Result<Self> {
        let searching = search
            .variant()
            .with("RUNS", detail >= Detail::Lengths)
            .with("IDS", detail >= Detail::Ids);
        let sorting = Variant::of("sinks/sort_runs.wgsl")
            .with("LONGEST_SORTED", LONGEST_SORTED)
            .with("RUNS_A_GROUP", RUNS_A_SORTING_GROUP);
        Ok(Self {
            allocator,
            job,
            search,
            search_kernel: allocator.gpu.kernel(searching)?,
            sort_kernel: (detail == Detail::SortedIds)
                .then(|| allocator.gpu.kernel(sorting))
                .transpose()?,
            size: SlotSize::for_work(ledger.candidates(), ledger.total_items()).min(largest_slot),
            detail,
            keep,
            free: Vec::new(),
            computing: VecDeque::new(),
            copying: VecDeque::new(),
        })
    }

    /// Keeps two batches in the queue; but only one until that has shown what a batch yields.
    fn launch(&mut self, work: &mut Work) -> Result<()> {
        while self.computing.len() < if work.pacer.has_measured() { 2 } else { 1 }
            && self.computing.len() + self.copying.len() < SLOTS
            && let Some(batch) =
                work.ledger.issue(work.pacer.most_weight(), self.size.items() as usize)
        {
            let mut slot = match self.free.pop() {
                Some(slot) => slot,
                None => Slot::new(self.allocator, self.size, self.detail, self.keep)?,
            };
            let kernels = (&self.search_kernel, self.sort_kernel.as_ref());
            let pending =
                slot.compute(self.allocator.gpu, kernels, &self.search.buffers(), &batch.items)?;
            self.computing.push_back((slot, batch, pending));
        }
        Ok(())
    }

    /// Waits for the oldest batch, and either starts its copy or queues it again in pieces.
    fn inspect(&mut self, work: &mut Work) -> Result<()> {
        let Some((mut slot, batch, pending)) = self.computing.pop_front() else { return Ok(()) };
        let waited = Stopwatch::start();
        let status = slot.status(self.allocator.gpu, pending)?;
        let requeued = match status {
            None => work.ledger.shorten(&batch),
            Some(status) => {
                let fill = slot.fill(&status);
                work.pacer.observe(batch.weight, fill, waited.seconds());
                if fill <= 1.0 {
                    let mapping = slot.download(self.allocator.gpu, &status)?;
                    self.copying.push_back((slot, batch, status, mapping));
                    return Ok(());
                }
                work.ledger.split(&batch, (1.5 * fill).ceil() as usize)
            }
        };
        if !requeued {
            return Err(Error::device_fault("the driver cuts even the shortest dispatch short"));
        }
        tracing::debug!(
            items = batch.items.len(),
            finished = status.is_some(),
            "rerunning a batch"
        );
        self.allocator.meter.update(|stats| stats.retries += 1);
        self.free.push(slot);
        Ok(())
    }

    fn drain(&mut self, work: &mut Work) -> Result<()> {
        let Some((mut slot, batch, status, mapping)) = self.copying.pop_front() else {
            return Ok(());
        };
        let (gpu, meter, words) = (self.allocator.gpu, self.allocator.meter, slot.words(&status));
        let mut commit = |data: &[u32]| {
            let (doubts, rest) = data.split_at(words[0] as usize);
            let (runs, ids) = rest.split_at(words[1] as usize);
            let (settled_runs, settled_ids) =
                meter.time(Stage::Settle, || self.settle(doubts.as_chunks().0));
            let mut parts = share_out(bytemuck::cast_slice(runs), ids);
            parts.extend(share_out(&settled_runs, &settled_ids));
            let matches = status.matches() + settled_ids.len() as u64;
            let longest_sorted = if self.sort_kernel.is_some() { LONGEST_SORTED } else { 1 };
            work.commit(&batch, &Found { matches, parts, longest_sorted })
        };
        match mapping {
            Some(mapping) => {
                meter.time(Stage::Search, || gpu.wait(&mapping))?;
                gpu.read(&mut slot.readback, mapping, commit)??;
            }
            None => commit(&[])?,
        }
        meter.update(|stats| {
            stats.gpu_batches += 1;
            stats.rechecks += status.doubts();
        });
        self.free.push(slot);
        Ok(())
    }

    /// The doubtful pairs that the definition accepts, a run each.
    fn settle(&self, doubts: &[[u32; 2]]) -> (Vec<Run>, Vec<u32>) {
        let job = self.job;
        let accepted: Vec<[u32; 2]> = doubts
            .par_iter()
            .with_min_len(256)
            .copied()
            .filter(|&[left, right]| job.settle(left, right))
            .collect();
        (0..)
            .zip(accepted)
            .map(|(start, [left_id, right_id])| (Run { left_id, start, len: 1 }, right_id))
            .unzip()
    }
}

fn share_out<'f>(runs: &'f [Run], ids: &'f [u32]) -> Vec<Part<'f>> {
    let shares = ((runs.len() + ids.len()) / 8192).clamp(1, 8 * rayon::current_num_threads());
    runs.chunks(runs.len().div_ceil(shares).max(1)).map(|runs| Part { runs, ids }).collect()
}

impl Lane for Ring<'_> {
    fn step(&mut self, work: &mut Work) -> Result<()> {
        let meter = self.allocator.meter;
        meter.time(Stage::Search, || {
            self.launch(work)?;
            self.inspect(work)?;
            self.launch(work)
        })?;
        // The newest copy has only just been queued, so the one before it is drained.
        if self.copying.len() > 1 || self.computing.is_empty() {
            self.drain(work)?;
        }
        Ok(())
    }
}
