//! The GPU's lane: a ring of slots, so that kernels, copies and the host's work overlap.

mod slot;

use std::collections::VecDeque;
use std::sync::Arc;

use super::blocks::Keep;
use super::candidates::{GpuSearch, Stages};
use super::lane::Work;
use super::ledger::Batch;
use super::sink::{Detail, Found, LONGEST_SORTED, Part, Run, Sink};
use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;
use crate::base::stats::Stage;
use crate::gpu::memory::{Allocator, Scratch};
use crate::gpu::{Pending, Status};
use slot::{BatchKernels, SLOTS, Slot, SlotContents};

pub use slot::SlotSize;

/// The memory that a ring has, and what its work could use.
pub struct RingRoom {
    pub largest_slot: SlotSize,
    pub useful_slot: SlotSize,
    /// Whether the inputs take several blocks, and so fill the budget.
    pub is_tight: bool,
}

struct Computing {
    slot: Slot,
    batch: Arc<Batch>,
    pending: Pending,
    submitted: Stopwatch,
    /// For so long it has been seen to run.
    least_seconds: f64,
    chunk_fill: f64,
}

struct Copying {
    slot: Slot,
    batch: Arc<Batch>,
    status: Status,
    delivery: Option<Pending>,
}

pub struct Ring<'r> {
    allocator: Allocator<'r>,
    search: Box<dyn GpuSearch + 'r>,
    kernels: BatchKernels,
    most_items: usize,
    size: SlotSize,
    contents: SlotContents,
    /// What a sink on the device may use of the ring's memory.
    scratch_bytes: u64,
    /// Since the last batch was seen to end.
    idle: Stopwatch,
    free: Vec<Slot>,
    computing: VecDeque<Computing>,
    copying: VecDeque<Copying>,
}

impl<'r> Ring<'r> {
    pub fn new(
        allocator: Allocator<'r>,
        search: Box<dyn GpuSearch + 'r>,
        keep: Keep,
        RingRoom { largest_slot, useful_slot, is_tight }: RingRoom,
        sink: &mut dyn Sink,
    ) -> Result<Self> {
        let (gpu, detail) = (allocator.gpu, sink.demand().detail);
        // In a full budget, slots of another size would each take the place of those before.
        let mut size = if is_tight { largest_slot } else { useful_slot.min(largest_slot) };
        let stages = search.stages();
        let contents = SlotContents {
            written: detail,
            returned: if sink.on_device().is_some() { Detail::Total } else { detail },
            // A chunk from the host takes the place of a filter's survivors.
            has_survivors: matches!(
                stages,
                Stages::Runs { filter: Some(_), .. } | Stages::Fed { .. }
            ),
            is_queued: matches!(stages, Stages::Queued { .. }),
            keep,
        };
        if is_tight && sink.on_device().is_none() {
            size = size.stretched(contents, gpu.binding_limit);
        }
        let mut ring = Self {
            allocator,
            most_items: size.items_of(&stages) as usize,
            kernels: BatchKernels::new(gpu, stages, detail)?,
            search,
            size,
            contents,
            scratch_bytes: largest_slot.spare_bytes(),
            idle: Stopwatch::start(),
            free: Vec::new(),
            computing: VecDeque::new(),
            copying: VecDeque::new(),
        };
        // A slot that a short pair left idle would be the first to be freed.
        if is_tight {
            ring.free = (0..SLOTS).map(|_| ring.new_slot()).collect::<Result<_>>()?;
        }
        Ok(ring)
    }

    fn new_slot(&self) -> Result<Slot> {
        Slot::new(self.allocator, self.size, self.contents)
    }

    /// Keeps two batches in the queue; but only one until that has shown what a batch yields.
    fn launch(&mut self, work: &mut Work) -> Result<()> {
        while self.computing.len() < if work.pacer.has_measured() { 2 } else { 1 }
            && self.computing.len() + self.copying.len() < SLOTS
            && let Some(batch) = work.ledger.issue(work.pacer.most_weight(), self.most_items)
        {
            let submitted = Stopwatch::start();
            let chunk = self.search.feed(&batch.items);
            let chunk_fill = chunk.as_ref().map_or(0.0, |chunk| self.size.fill_of(chunk));
            if chunk_fill > 1.0 && work.ledger.split(&batch, (1.5 * chunk_fill).ceil() as usize) {
                work.pacer.observe(batch.weight, chunk_fill, 0.0..=submitted.seconds());
                self.allocator.meter.update(|stats| stats.retries += 1);
                continue;
            }
            let mut slot = self.free.pop().map_or_else(|| self.new_slot(), Ok)?;
            let (gpu, search) = (self.allocator.gpu, &*self.search);
            let pending = slot.compute(gpu, &self.kernels, search, &batch.items, chunk)?;
            self.computing.push_back(Computing {
                slot,
                batch,
                pending,
                submitted,
                least_seconds: 0.0,
                chunk_fill: chunk_fill.min(1.0),
            });
        }
        Ok(())
    }

    /// Waits for the oldest batch, and either starts its copy or queues it again in pieces.
    async fn inspect(&mut self, work: &mut Work<'_>) -> Result<()> {
        let Some(Computing { mut slot, batch, pending, submitted, least_seconds, chunk_fill }) =
            self.computing.pop_front()
        else {
            return Ok(());
        };
        let (gpu, waited) = (self.allocator.gpu, Stopwatch::start());
        pending.wait(gpu, work.control).await?;
        let finished = slot.status.read(gpu, pending).await?;
        let seconds = submitted
            .seconds()
            .min(std::mem::replace(&mut self.idle, Stopwatch::start()).seconds());
        let least = least_seconds.max(waited.seconds());
        self.allocator.meter.update(|stats| {
            let load = stats.load_of(gpu.number);
            load.into_iter().for_each(|load| load.timing.add(batch.weight, least..=seconds));
        });
        let requeued = match finished.map(|finished| finished.status) {
            None => {
                work.pacer.observe_unfinished(batch.weight);
                work.ledger.shorten(&batch)
            }
            Some(status) => {
                let fill = slot.fill(&status).max(chunk_fill);
                work.pacer.observe(batch.weight, fill, least..=submitted.seconds());
                if fill <= 1.0 {
                    let on_device = work.sink.on_device().map(|sink| &*sink);
                    let delivery = slot.start_delivery(gpu, &status, on_device)?;
                    self.copying.push_back(Copying { slot, batch, status, delivery });
                    return Ok(());
                }
                work.ledger.split(&batch, (1.5 * fill).ceil() as usize)
            }
        };
        if !requeued {
            return Err(Error::device_fault(
                "the driver drops even the shortest dispatch, or cuts it short",
            ));
        }
        tracing::debug!(items = batch.items.len(), "rerunning a batch");
        self.allocator.meter.update(|stats| stats.retries += 1);
        self.free.push(slot);
        Ok(())
    }

    async fn drain(&mut self, work: &mut Work<'_>) -> Result<()> {
        let Some(Copying { mut slot, batch, status, delivery }) = self.copying.pop_front() else {
            return Ok(());
        };
        let (gpu, meter, words) = (self.allocator.gpu, self.allocator.meter, slot.words(&status));
        let download = match delivery {
            Some(pending) => {
                // The copy may be queued behind a long batch.
                meter.timed(Stage::Search, pending.wait(gpu, work.control)).await?;
                let delivered = slot.status.finish(gpu, pending, "the delivery of a batch");
                meter.timed(Stage::Search, delivered).await?.download
            }
            None => None,
        };
        let mut commit = |data: &[u32]| {
            let (doubts, rest) = data.split_at(words[0] as usize);
            let (runs, ids) = rest.split_at(words[1] as usize);
            let accepted = meter.time(Stage::Settle, || match work.sink.on_device() {
                Some(sink) => {
                    sink.defer(doubts.as_chunks().0);
                    Vec::new()
                }
                None => self.search.settle(doubts.as_chunks().0),
            });
            let (settled_runs, settled_ids) = Run::one_each(&accepted)?;
            let (runs, least_part) = (bytemuck::cast_slice(runs), work.sink.least_part());
            let mut parts =
                share_out(Part { runs, ids, contents: self.search.run_contents() }, least_part);
            parts.extend(share_out(Part::of_ids(&settled_runs, &settled_ids), least_part));
            let longest_sorted =
                if self.contents.written == Detail::SortedIds { LONGEST_SORTED } else { 1 };
            meter.update(|stats| {
                stats.gpu_batches += 1;
                stats.load_of(gpu.number).into_iter().for_each(|load| load.batches += 1);
                stats.refinements += u64::from(status.refinements);
                stats.add_evaluations(status.evaluations());
                stats.rechecks += status.doubts();
            });
            work.commit(
                &batch,
                &Found { matches: status.matches() + accepted.len() as u64, parts, longest_sorted },
            )
        };
        match download {
            Some(mapping) => gpu.read(&mut slot.readback, mapping, commit).await??,
            None => commit(&[])?,
        }
        if let Some(sink) = work.sink.on_device() {
            let scratch = Scratch { allocator: self.allocator, bytes: self.scratch_bytes };
            meter.timed(Stage::Settle, sink.catch_up(scratch)).await?;
        }
        self.free.push(slot);
        Ok(())
    }

    /// Starts what it can, and tells whether a step would then not have to wait.
    pub fn is_ready(&mut self, work: &mut Work) -> Result<bool> {
        let (gpu, meter) = (self.allocator.gpu, self.allocator.meter);
        meter.time(Stage::Search, || {
            self.launch(work)?;
            let Some(oldest) = self.computing.front_mut() else { return Ok(true) };
            let running = oldest.submitted.seconds().min(self.idle.seconds());
            let has_ended = oldest.pending.has_ended(gpu, oldest.submitted)?;
            if !has_ended {
                oldest.least_seconds = running;
            }
            Ok(has_ended)
        })
    }

    /// Moves the work on, and commits at most one batch.
    pub async fn step(&mut self, work: &mut Work<'_>) -> Result<()> {
        let meter = self.allocator.meter;
        let search = async {
            self.launch(work)?;
            self.inspect(work).await?;
            self.launch(work)
        };
        meter.timed(Stage::Search, search).await?;
        // The newest copy has only just been queued, so the one before it is drained.
        if self.copying.len() > 1 || self.computing.is_empty() {
            self.drain(work).await?;
        }
        Ok(())
    }
}

fn share_out(whole @ Part { runs, ids, .. }: Part, least: usize) -> Vec<Part> {
    let shares = ((runs.len() + ids.len()) / least).clamp(1, 8 * rayon::current_num_threads());
    runs.chunks(runs.len().div_ceil(shares).max(1)).map(|runs| Part { runs, ..whole }).collect()
}
