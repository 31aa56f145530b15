//! A join's devices, its passes and its progress.

use std::ops::Range;
use std::sync::Arc;

use super::crew::Crew;
use super::schedule::{Blocks, Schedule};
use super::share::Share;
use super::{Approach, Job, Nearest, Routing, Side};
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime;
use crate::base::stats::{Meter, Stage};
use crate::gpu::Gpu;
use crate::gpu::memory::Allocator;
use crate::sinks::{Coverage, Sink};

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
    /// The others finish what one fails to. A failure of the last is the caller's to see.
    Gpus(Vec<Arc<Gpu>>),
    /// The CPU finishes whatever the device fails to.
    GpuThenCpu(Arc<Gpu>),
}

impl Placement {
    pub fn gpus(&self) -> &[Arc<Gpu>] {
        match self {
            Self::Cpu => &[],
            Self::Gpus(gpus) => gpus,
            Self::GpuThenCpu(gpu) => std::slice::from_ref(gpu),
        }
    }
}

pub struct Driver<'d> {
    pub(super) job: &'d dyn Job,
    pub(super) meter: &'d Meter,
    pub(super) control: &'d Control<'d>,
    /// None on the CPU.
    pub(super) shares: Vec<Share>,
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
        let mut driver = Self {
            job,
            meter,
            control,
            shares: Vec::new(),
            may_fall_back,
            delivery,
            reported: 0.0,
        };
        driver.lease(placement.gpus(), job).or_else(|error| driver.fall_back(error))?;
        Ok(driver)
    }

    /// Divides each device's memory for `job`. One that is too small is left out, unless all are.
    fn lease(&mut self, gpus: &[Arc<Gpu>], job: &dyn Job) -> Result<()> {
        self.shares.clear();
        for (at, gpu) in gpus.iter().enumerate() {
            match Share::lease(gpu.clone(), job, (self.delivery, gpus.len() > 1), self.control) {
                Ok(share) => self.shares.push(share),
                Err(error)
                    if is_of_a_device(&error) && (at + 1 < gpus.len() || self.is_on_gpu()) =>
                {
                    self.meter.update(|stats| stats.note_failure(gpu.number, &error));
                }
                Err(error) => return Err(error),
            }
        }
        Share::agree(&mut self.shares);
        Ok(())
    }

    pub(super) fn is_on_gpu(&self) -> bool {
        !self.shares.is_empty()
    }

    pub(super) fn share_of(&self, gpu: &Gpu) -> Option<&Share> {
        self.shares.iter().find(|share| std::ptr::eq(&*share.gpu, gpu))
    }

    fn gpus(&self) -> Vec<Arc<Gpu>> {
        self.shares.iter().map(|share| share.gpu.clone()).collect()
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
        let (gpus, block_len) = (self.gpus(), self.block_len());
        let devices: Vec<_> = gpus.iter().map(|gpu| Allocator::new(gpu, meter)).collect();
        let blocks = meter.time(Stage::Index, || {
            Blocks::new(job, (rows, block_len), sink.demand().0, &devices)
        })?;
        let control = self.control;
        let schedule = |routing: Routing| {
            meter.time(Stage::Index, || blocks.schedule(job, routing, block_len, control))
        };
        if job.nearest().is_none() || !blocks.are_several() {
            return self.work_through(job, schedule(Routing::Within)?, span, sink).await;
        }
        // What a query finds in its own block rules most of the others out.
        let middle = between(&span, 0.7);
        self.work_through(job, schedule(Routing::Home)?, span.start..middle, sink).await?;
        let beyond = schedule(Routing::Beyond(&*sink.kth_ids()))?;
        self.work_through(job, beyond, middle..span.end, sink).await
    }

    async fn work_through(
        &mut self,
        job: &dyn Job,
        schedule: Schedule<'_>,
        span: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        self.meter.update(|stats| stats.skipped_block_pairs += schedule.skipped as u64);
        let gpus = self.gpus();
        Crew::new((job, self.meter), &gpus, &schedule).run(self, span, sink).await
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
        if on_gpu {
            other.shares.append(&mut self.shares);
        }
        other.reported = self.reported;
        let outcome = pollster::block_on(other.pass(rows, span, sink));
        self.shares.append(&mut other.shares);
        self.reported = other.reported;
        outcome
    }

    /// Runs `work` with the devices' memory divided for another `job`.
    pub(super) fn with_share_for(
        &mut self,
        job: &dyn Job,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut gpus = self.gpus();
        let outcome = self.lease(&gpus, job).and_then(|()| {
            let leased = self.gpus();
            let outcome = work(self);
            gpus.retain(|gpu| {
                self.share_of(gpu).is_some() || !leased.iter().any(|it| Arc::ptr_eq(it, gpu))
            });
            outcome
        });
        self.lease(&gpus, self.job).or_else(|error| self.fall_back(error))?;
        outcome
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
            if !self.is_on_gpu() {
                job.prepare(block, None, self.meter)?;
            }
            for gpu in self.gpus() {
                if let Err(error) =
                    job.prepare(block, Some(Allocator::new(&gpu, self.meter)), self.meter)
                {
                    return self.lose(&gpu, error).and_then(|()| self.prepare_blocks(job));
                }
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
        self.shares.iter_mut().for_each(|share| share.lease.set_running(running));
    }

    /// Only a join that has succeeded reports 1.
    pub(super) fn report(&mut self, fraction: f64) {
        self.reported = self.reported.max(fraction.min(0.999));
        self.control.report(self.reported);
    }

    pub(super) fn block_len(&self) -> u32 {
        self.shares.first().map_or_else(|| self.job.host_block_len(), |share| share.block_len)
    }

    /// Goes on without a device that has failed, if anything can take its place.
    pub(super) fn lose(&mut self, gpu: &Gpu, error: Error) -> Result<()> {
        if self.shares.len() < 2 || !is_of_a_device(&error) {
            return self.fall_back(error);
        }
        tracing::warn!(%error, device = gpu.adapter.name(), "going on without a device");
        self.meter.update(|stats| stats.note_failure(gpu.number, &error));
        self.shares.retain(|share| !std::ptr::eq(&*share.gpu, gpu));
        Ok(())
    }

    /// Leaves the device for the CPU if `error` is the device's and that is allowed.
    pub(super) fn fall_back(&mut self, error: Error) -> Result<()> {
        if !self.may_fall_back || !is_of_a_device(&error) {
            return Err(error);
        }
        tracing::warn!(%error, "finishing on the CPU");
        self.meter.update(|stats| stats.fallback = Some(error.to_string()));
        (self.shares, self.may_fall_back) = (Vec::new(), false);
        Ok(())
    }
}

fn is_of_a_device(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::DeviceFault | ErrorKind::BudgetTooSmall)
}

pub(super) fn between(span: &Range<f64>, fraction: f64) -> f64 {
    span.start + (span.end - span.start) * fraction
}
