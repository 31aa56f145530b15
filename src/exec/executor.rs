//! The executor: it leases memory for a pass, divides the pass into blocks, and sweeps them.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::Queries;
use super::candidates::{Division, Routing};
use super::pass::{Delivery, Pass, between};
use super::roster::{Placement, Roster};
use super::schedule::Schedule;
use super::sink::Sink;
use super::sweep::Sweep;
use crate::base::budget::{Lease, Tenure};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::stats::{Meter, Stage};
use crate::gpu::Gpu;
use crate::gpu::memory::{Allocator, Scratch};

/// About how much of a pass that tightens its thresholds the first sweep takes.
const HOME_SHARE: f64 = 0.7;

/// Runs the passes of one join, one after another.
pub struct Executor<'e> {
    pub meter: &'e Meter,
    pub control: &'e Control<'e>,
    roster: Roster<'e>,
}

impl<'e> Executor<'e> {
    pub fn new(
        placement: Placement,
        delivery: Delivery,
        meter: &'e Meter,
        control: &'e Control,
    ) -> Self {
        Self { meter, control, roster: Roster::new(placement, delivery, meter, control) }
    }

    /// The first of the devices that are left, unless the join is on the CPU.
    pub fn gpu(&self) -> Option<&Arc<Gpu>> {
        self.roster.gpus.first()
    }

    /// Gives `sink` every match of `pass`, which is the given stretch of the join's `progress`.
    ///
    /// No lease outlasts a pass, so work between passes may lease scratch without waiting for itself.
    pub async fn run(
        &mut self,
        pass: &Pass<'_>,
        progress: Range<f64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        self.control.check()?;
        let (meter, traits) = (self.meter, pass.candidates.traits());
        if pass.queries.len() == 0 || traits.right_len == 0 {
            return Ok(());
        }
        let block_len = self.roster.lease(pass).await?;
        let gpus = self.roster.leased_gpus();
        let devices: Vec<_> =
            gpus.iter().map(|gpu| Allocator::new(gpu, meter).stopped_by(self.control)).collect();
        let division = pass.candidates.divide(&pass.queries, block_len, &devices);
        let division: Division = meter.timed(Stage::Index, division).await?;
        let sweeps = if traits.tightens && division.right.len() > 1 {
            let middle = between(&progress, HOME_SHARE);
            let beyond = Routing::Beyond { own_block: division.is_aligned() };
            vec![(Routing::Home, progress.start..middle), (beyond, middle..progress.end)]
        } else {
            vec![(Routing::Within, progress)]
        };
        for (routing, progress) in sweeps {
            let schedule = meter.time(Stage::Index, || {
                Schedule::new(pass, &division, routing, block_len, self.control)
            })?;
            meter.update(|stats| stats.skipped_block_pairs += schedule.skipped as u64);
            let gpus = self.roster.leased_gpus();
            Sweep::new(&schedule, &gpus, meter, progress).run(&mut self.roster, sink).await?;
        }
        self.roster.release();
        Ok(())
    }

    /// Builds the right blocks of `pass`, and compares nothing.
    pub async fn prepare(&mut self, pass: &Pass<'_>) -> Result<()> {
        let (candidates, len) = (&*pass.candidates, pass.candidates.traits().right_len);
        if len == 0 {
            return Ok(());
        }
        'devices: loop {
            let block_len = self.roster.lease(pass).await?;
            let division = candidates.divide(&Queries::RightSide(len), block_len, &[]).await?;
            for block in division.right.iter() {
                self.control.check()?;
                self.roster.set_running(true);
                let gpus = self.roster.leased_gpus();
                if gpus.is_empty() {
                    candidates.prepare(block, None, self.meter).await?;
                }
                for gpu in gpus {
                    let device = Some(Allocator::new(&gpu, self.meter).stopped_by(self.control));
                    if let Err(error) = candidates.prepare(block, device, self.meter).await {
                        self.roster.lose(&gpu, error)?;
                        continue 'devices;
                    }
                }
            }
            self.roster.release();
            return Ok(());
        }
    }

    /// Whether each side of `pass` is a single block.
    pub async fn takes_whole(&mut self, pass: &Pass<'_>) -> Result<bool> {
        let longest = pass.queries.len().max(pass.candidates.traits().right_len);
        let block_len = self.roster.lease(pass).await?;
        self.roster.release();
        Ok(block_len >= longest)
    }

    /// Leases scratch on `gpu`, for work between passes.
    pub async fn lease_scratch(&self, gpu: &Gpu) -> Result<Lease> {
        gpu.budget.lease(Scratch::USEFUL_BYTES, Tenure::Brief, self.control).await
    }

    /// Lets a stream's consumer take what has been posted.
    pub async fn pause(&mut self) {
        self.roster.pause().await;
    }
}
