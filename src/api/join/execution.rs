//! Takes a join from its options to its outputs.

use std::sync::Arc;

use super::options::Join;
use super::task::Task;
use crate::base::error::Result;
use crate::base::runtime::{self, Coroutine};
use crate::base::stats::{DeviceLoad, Meter, Stage};
use crate::base::tuning::DeviceNeed;
use crate::candidates::Survey;
use crate::exec::{Delivery, Executor, Placement};
use crate::gpu::Gpu;
use crate::outputs::Outputs;
use crate::plan::Plan;

impl<'a> Join<'a> {
    /// A task that does `work` on this join, and cancels the join if nobody wants the result.
    pub(crate) fn task<T: Send, F>(self, work: impl FnOnce(Self) -> F) -> Task<'a, T>
    where
        F: Future<Output = Result<T>> + Send + 'a,
    {
        Task::new(&self.engine.clone(), |abandoned| work(self.cancel_on(&abandoned)))
    }

    /// Whether a GPU, an algorithm or a tuning was asked for.
    pub(super) fn is_forced(&self) -> bool {
        let overrides = &self.overrides;
        overrides.forces_anything()
            || overrides.devices != DeviceNeed::Any
            || self.engine.0.needs_gpu()
    }

    /// `device` is where the result is to stay, if anywhere.
    pub(super) fn survey(&self, device: Option<&Arc<Gpu>>) -> Result<Box<dyn Survey + '_>> {
        let Self { query, overrides, control, engine, .. } = self;
        let brief = match device.is_some() || self.is_forced() {
            true => None,
            false => query.brief_survey(engine.0.host().threads, control)?,
        };
        brief.map_or_else(|| query.survey(overrides, device, control), Ok)
    }

    /// Plans the join, and lets `output` run its passes.
    pub(crate) async fn run<T: Send>(
        self,
        delivery: Delivery,
        meter: Meter,
        output: impl for<'d> FnOnce(&'d mut Outputs) -> Coroutine<'d, Result<T>> + Send,
    ) -> Result<T> {
        self.control.check()?;
        runtime::check_resources()?;
        let result = match &self.keys {
            Some(keys) => Box::pin(self.run_by(keys, delivery, &meter, output)).await?,
            None => self.run_whole(delivery, &meter, output).await?,
        };
        // A long comparison gives up when the join is cancelled, which leaves the result wrong.
        self.control.check()?;
        self.engine.0.open_gpus().iter().for_each(|gpu| gpu.save_kernels());
        self.control.report(1.0);
        Ok(result)
    }

    async fn run_whole<T: Send>(
        &self,
        delivery: Delivery,
        meter: &Meter,
        output: impl for<'d> FnOnce(&'d mut Outputs) -> Coroutine<'d, Result<T>> + Send,
    ) -> Result<T> {
        let (Self { overrides, control, .. }, engine) = (self, &self.engine.0);
        let device = (delivery == Delivery::OnDevice).then(|| engine.gpu()).transpose()?;
        let survey = meter.time(Stage::Plan, || self.survey(device.as_ref()))?;
        let decision =
            meter.time(Stage::Plan, || engine.decide(survey.strategies(), overrides, control))?;
        self.announce(&decision.plan, &decision.placement, meter);
        let strategy = &decision.plan.choice.strategy;
        let search = async {
            let planned = survey.plan(strategy, control)?;
            let executor = Executor::new(decision.placement.clone(), delivery, meter, control);
            output(&mut Outputs::new(executor, &planned, &[], strategy.work)).await
        };
        // A callback is promised the thread that drives the join, and a stream has to pause there.
        let may_move = delivery == Delivery::Collected && control.on_progress.is_none();
        let result = match may_move && decision.plan.is_short_on_cpu() {
            true => runtime::among_workers(search).await?,
            false => search.await?,
        };
        control.check()?;
        engine.learn(&decision, &meter.snapshot());
        Ok(result)
    }

    /// Puts the plan into the log and the statistics.
    pub(super) fn announce(&self, plan: &Plan, placement: &Placement, meter: &Meter) {
        tracing::debug!(%plan);
        // Any scratch that the survey used is still in the pool.
        let held = self.engine.0.open_gpus().iter().map(|gpu| gpu.allocated_bytes()).max();
        meter.update(|stats| {
            let gpus = placement.gpus().iter();
            stats.loads = gpus.map(|gpu| DeviceLoad::of(gpu.adapter.name())).collect();
            stats.peak_device_bytes = held.unwrap_or(0);
            stats.device = plan.device().into();
            stats.algorithm = plan.algorithm();
            stats.plan = plan.to_string();
        });
    }
}
