//! The loop that every join runs: block pair by block pair, batch by batch.

use std::ops::Range;
use std::sync::Arc;

use super::cpu_lane::CpuLane;
use super::ledger::Batch;
use super::pacer::Pacer;
use super::ring::{Ring, SlotSize};
use super::share::Share;
use super::{Approach, BlockPair, Job, Ledger, Nearest, Side};
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime;
use crate::base::stats::{Meter, Stage};
use crate::gpu::Gpu;
use crate::gpu::memory::Allocator;
use crate::sinks::{Coverage, Found, Sink};

/// Where a join's result goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Collected,
    Streamed,
    OnDevice,
}

/// Where a join runs.
#[derive(Clone)]
pub enum Placement {
    Cpu,
    /// A failure of the device is the caller's to see.
    Gpu(Arc<Gpu>),
    /// The CPU finishes whatever the device fails to.
    GpuThenCpu(Arc<Gpu>),
}

/// Turns batches into committed matches, on one device.
pub(super) trait Lane: Send {
    /// Moves the work on, and commits at most one batch.
    fn step(&mut self, work: &mut Work) -> Result<()>;
}

/// The state of one block pair, which outlives any lane.
pub(super) struct Work<'w> {
    pub ledger: Ledger,
    pub pacer: &'w mut Pacer,
    pub sink: &'w mut dyn Sink,
    meter: &'w Meter,
    /// The part of the pass that this block pair is taken to be.
    span: Range<f64>,
    /// The matches of the pass so far.
    matches: &'w mut u64,
    sink_failed: bool,
}

impl Work<'_> {
    pub fn commit(&mut self, batch: &Arc<Batch>, found: &Found) -> Result<()> {
        self.ledger.commit(batch);
        *self.matches += found.matches;
        self.meter.update(|stats| stats.batches += 1);
        let expected = (*self.matches as f64 / self.fraction_of_pass()) as u64;
        let committed = self.meter.time(Stage::Collect, || {
            self.sink.expect(expected)?;
            self.sink.commit(found)
        });
        committed.inspect_err(|_| self.sink_failed = true)
    }

    fn fraction_of_pass(&self) -> f64 {
        between(&self.span, self.ledger.fraction_done())
    }
}

pub struct Driver<'d> {
    pub(super) job: &'d dyn Job,
    pub(super) meter: &'d Meter,
    pub(super) control: &'d Control<'d>,
    pub(super) share: Option<Share>,
    may_fall_back: bool,
    delivery: Delivery,
    reported: f64,
}

impl<'d> Driver<'d> {
    pub fn new(
        job: &'d dyn Job,
        placement: Placement,
        meter: &'d Meter,
        control: &'d Control,
        delivery: Delivery,
    ) -> Result<Self> {
        let may_fall_back = matches!(placement, Placement::GpuThenCpu(_));
        let mut driver =
            Self { job, meter, control, share: None, may_fall_back, delivery, reported: 0.0 };
        if let Placement::Gpu(gpu) | Placement::GpuThenCpu(gpu) = placement {
            match Share::lease(gpu, job, delivery, control) {
                Ok(share) => driver.share = Some(share),
                Err(error) => driver.fall_back(error)?,
            }
        }
        Ok(driver)
    }

    /// One pass: gives `sink` every match of the left `rows`. It is the `span` of the progress.
    pub(super) async fn pass(
        &mut self,
        rows: Range<u32>,
        span: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        self.pass_with_parts(self.job, rows, span, sink).await
    }

    /// The same for a `job` that needs no more of the device than this driver's own.
    pub(super) async fn pass_with_parts(
        &mut self,
        job: &dyn Job,
        rows: Range<u32>,
        span: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        self.control.check()?;
        let halved = job.is_mutual() && sink.demand().0 == Coverage::HalfPairs;
        let parts = self.meter.time(Stage::Index, || job.parts(rows.clone(), halved))?;
        let listed: f64 = parts.iter().map(|part| f64::from(part.len(Side::Left))).sum();
        let own = if job.is_only_parts() { 0.0 } else { rows.len() as f64 };
        let reached = |queries: f64| between(&span, queries / (own + listed).max(1.0));
        if own > 0.0 {
            self.pass_alone(job, rows, span.start..reached(own), sink).await?;
        }
        let mut done = own;
        for part in parts {
            let len = part.len(Side::Left);
            let span = reached(done)..reached(done + f64::from(len));
            self.pass_alone(&*part, 0..len, span, sink).await?;
            done += f64::from(len);
        }
        Ok(())
    }

    async fn pass_alone(
        &mut self,
        job: &dyn Job,
        rows: Range<u32>,
        span: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let meter = self.meter;
        if rows.is_empty() || job.len(Side::Right) == 0 {
            return Ok(());
        }
        let blocks =
            |side, rows| meter.time(Stage::Index, || job.blocks(side, rows, self.block_len()));
        let right = blocks(Side::Right, 0..job.len(Side::Right))?;
        let halves_itself =
            job.is_mutual() && !job.has_listed_queries() && rows == (0..job.len(Side::Right));
        let left = if halves_itself { right.clone() } else { blocks(Side::Left, rows)? };

        let coverage = match sink.demand().0 {
            _ if !job.is_mutual() => job.is_self_join().then_some(Coverage::WholeRows),
            // Such a part was halved when its queries were listed.
            Coverage::HalfPairs if job.has_listed_queries() => None,
            demanded => Some(demanded),
        };
        let all_pairs = || BlockPair::all(&left, &right, coverage);
        let is_near = |pair: &BlockPair| !job.too_far_apart(pair.left, pair.right);
        let near_count = all_pairs().filter(is_near).count();
        meter
            .update(|stats| stats.skipped_block_pairs += (all_pairs().count() - near_count) as u64);

        let (mut pacer, mut matches) = (Pacer::default(), 0);
        for (number, pair) in all_pairs().filter(is_near).enumerate() {
            self.control.check()?;
            let gpu = self.share.as_ref().map(|share| share.gpu.clone());
            let (mut lane, ledger) = self.open(job, pair, gpu.as_deref(), sink)?;
            let part = number as f64 / near_count as f64..(number + 1) as f64 / near_count as f64;
            let (pacer, matches) = (&mut pacer, &mut matches);
            let mut work =
                Work { ledger, pacer, sink, meter, span: part, matches, sink_failed: false };
            while !work.ledger.is_done() {
                self.control.check()?;
                if let Err(error) = lane.step(&mut work) {
                    if work.sink_failed {
                        return Err(error);
                    }
                    drop(lane);
                    self.fall_back(error)?;
                    work.ledger.recall();
                    *work.pacer = Pacer::default();
                    lane = Box::new(CpuLane::new(
                        job.on_cpu(pair, meter)?,
                        meter,
                        work.sink.demand().1,
                    ));
                }
                self.report(between(&span, work.fraction_of_pass()));
                self.pause().await;
            }
            meter.update(|stats| {
                stats.block_pairs += 1;
                stats.candidates += work.ledger.candidates();
            });
        }
        Ok(())
    }

    /// A whole pass of another `job` on the same items, on this driver's device if `on_gpu`. It
    /// neither pauses nor falls back.
    pub(super) fn pass_of(
        &mut self,
        (job, on_gpu): (&dyn Job, bool),
        rows: Range<u32>,
        span: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let mut other =
            Driver::new(job, Placement::Cpu, self.meter, self.control, Delivery::Collected)?;
        (other.share, other.reported) = (self.share.take_if(|_| on_gpu), self.reported);
        let outcome = pollster::block_on(other.pass(rows, span, sink));
        (self.share, self.reported) = (other.share.or(self.share.take()), other.reported);
        outcome
    }

    /// Runs `work` with the device's memory divided for another `job`.
    pub(super) fn with_share_for(
        &mut self,
        job: &dyn Job,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some(gpu) = self.share.take().map(|share| share.gpu) else { return work(self) };
        let outcome =
            Share::lease(gpu.clone(), job, self.delivery, self.control).and_then(|share| {
                self.share = Some(share);
                work(self)
            });
        self.share = None;
        match Share::lease(gpu, self.job, self.delivery, self.control) {
            Ok(share) => self.share = Some(share),
            Err(error) => self.fall_back(error)?,
        }
        outcome
    }

    fn open<'l>(
        &mut self,
        job: &'l dyn Job,
        pair: BlockPair<'l>,
        gpu: Option<&'l Gpu>,
        sink: &mut dyn Sink,
    ) -> Result<(Box<dyn Lane + 'l>, Ledger)>
    where
        'd: 'l,
    {
        let (meter, detail) = (self.meter, sink.demand().1);
        if let (Some(gpu), Some(share)) = (gpu, &self.share) {
            let allocator = Allocator::new(gpu, meter);
            let opened =
                job.on_gpu(pair, allocator, share.spare_bytes).and_then(|(search, ledger)| {
                    let size = SlotSize::for_work(ledger.candidates(), ledger.total_items())
                        .min(share.largest_slot);
                    let ring = || Ring::new(allocator, (job, search, pair.keep), size, sink);
                    Ok((Box::new(meter.time(Stage::Search, ring)?) as Box<dyn Lane>, ledger))
                });
            match opened {
                Ok(opened) => return Ok(opened),
                Err(error) => self.fall_back(error)?,
            }
        }
        let search = job.on_cpu(pair, meter)?;
        let ledger = meter.time(Stage::Index, || search.ledger());
        Ok((Box::new(CpuLane::new(search, meter, detail)), ledger))
    }

    /// Builds the right side's blocks ahead of any join.
    pub fn prepare(&mut self) -> Result<()> {
        match self.job.nearest().map(Nearest::approach) {
            Some(Approach::Rounds(rounds)) => self.prepare_rounds(rounds),
            _ => self.prepare_blocks(self.job),
        }
    }

    pub(super) fn prepare_blocks(&mut self, job: &dyn Job) -> Result<()> {
        let len = job.len(Side::Right);
        if len == 0 {
            return Ok(());
        }
        for block in job.blocks(Side::Right, 0..len, self.block_len())?.iter() {
            self.control.check()?;
            self.set_running(true);
            let allocator = self.share.as_ref().map(|share| Allocator::new(&share.gpu, self.meter));
            if let Err(error) = job.prepare(block, allocator, self.meter) {
                return self.fall_back(error).and_then(|()| self.prepare_blocks(job));
            }
        }
        Ok(())
    }

    /// Lets a stream's consumer take what is committed, and tells waiting joins that this one lives.
    pub(super) async fn pause(&mut self) {
        if self.delivery == Delivery::Streamed {
            self.set_running(false);
            runtime::pause().await;
        }
        self.set_running(true);
    }

    fn set_running(&mut self, running: bool) {
        if let Some(share) = &mut self.share {
            share.lease.set_running(running);
        }
    }

    /// Only a join that has succeeded reports 1.
    fn report(&mut self, fraction: f64) {
        self.reported = self.reported.max(fraction.min(0.999));
        self.control.report(self.reported);
    }

    pub(super) fn block_len(&self) -> u32 {
        self.share.as_ref().map_or_else(|| self.job.host_block_len(), |share| share.block_len)
    }

    /// Leaves the device for the CPU if `error` is the device's and that is allowed.
    pub(super) fn fall_back(&mut self, error: Error) -> Result<()> {
        if !self.may_fall_back
            || !matches!(error.kind(), ErrorKind::DeviceFault | ErrorKind::BudgetTooSmall)
        {
            return Err(error);
        }
        tracing::warn!(%error, "finishing on the CPU");
        self.meter.update(|stats| stats.fallback = Some(error.to_string()));
        (self.share, self.may_fall_back) = (None, false);
        Ok(())
    }
}

pub(super) fn between(span: &Range<f64>, fraction: f64) -> f64 {
    span.start + (span.end - span.start) * fraction
}
