//! Takes a join from its options to its outputs.

use super::options::Join;
use super::task::Task;
use crate::base::error::Result;
use crate::base::runtime::{self, Coroutine};
use crate::base::stats::{DeviceLoad, Meter, Stage};
use crate::exec::{Delivery, Executor};
use crate::outputs::Outputs;

impl<'a> Join<'a> {
    /// A task that does `work` on this join, and cancels the join if nobody wants the result.
    pub(crate) fn task<T: Send, F>(self, work: impl FnOnce(Self) -> F) -> Task<'a, T>
    where
        F: Future<Output = Result<T>> + Send + 'a,
    {
        Task::new(&self.engine.clone(), |abandoned| work(self.cancel_on(&abandoned)))
    }

    /// Plans the join, and lets `output` run its passes.
    pub(crate) async fn run<T>(
        self,
        delivery: Delivery,
        meter: Meter,
        output: impl for<'d> FnOnce(&'d mut Outputs) -> Coroutine<'d, Result<T>>,
    ) -> Result<T> {
        let (Self { query, overrides, control, .. }, engine) = (&self, &self.engine.0);
        control.check()?;
        runtime::check_resources()?;
        let device = (delivery == Delivery::OnDevice).then(|| engine.gpu()).transpose()?;
        let survey =
            meter.time(Stage::Plan, || query.survey(overrides, device.as_ref(), control))?;
        let decision =
            meter.time(Stage::Plan, || engine.decide(survey.strategies(), overrides, control))?;
        tracing::debug!(plan = %decision.plan);
        let (plan, gpus) = (&decision.plan, decision.placement.gpus());
        // Any scratch that the survey used is still in the pool.
        let held = engine.open_gpus().iter().map(|gpu| gpu.allocated_bytes()).max().unwrap_or(0);
        meter.update(|stats| {
            stats.loads = gpus.iter().map(|gpu| DeviceLoad::of(gpu.adapter.name())).collect();
            stats.peak_device_bytes = held;
            stats.device = plan.device().into();
            stats.algorithm = plan.algorithm();
            stats.plan = plan.to_string();
        });

        let strategy = &plan.choice.strategy;
        let planned = survey.plan(strategy, control)?;
        let executor = Executor::new(decision.placement.clone(), delivery, &meter, control);
        let result = output(&mut Outputs::new(executor, &planned, strategy.work)).await?;
        // A long comparison gives up when the join is cancelled, which leaves the result wrong.
        control.check()?;
        engine.learn(&decision, &meter.snapshot());
        engine.open_gpus().iter().for_each(|gpu| gpu.save_kernels());
        control.report(1.0);
        Ok(result)
    }
}
