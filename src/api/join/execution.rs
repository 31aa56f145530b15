//! Takes a join from its options to its outputs.

use super::options::Join;
use crate::base::error::Result;
use crate::base::runtime::{self, Coroutine};
use crate::base::stats::{DeviceLoad, Meter, Stage};
use crate::exec::{Delivery, Executor};
use crate::outputs::Outputs;

pub struct Execution<'a> {
    join: Join<'a>,
    delivery: Delivery,
    pub meter: Meter,
}

impl<'a> Execution<'a> {
    pub fn new(join: Join<'a>, delivery: Delivery) -> Self {
        Self { join, delivery, meter: Meter::default() }
    }

    /// Plans the join, and lets `output` run its passes.
    pub async fn run<T>(
        self,
        output: impl for<'d> FnOnce(&'d mut Outputs) -> Coroutine<'d, Result<T>>,
    ) -> Result<T> {
        let Self { join, delivery, meter } = self;
        let engine = &join.engine.0;
        join.control.check()?;
        runtime::check_resources()?;
        let device = (delivery == Delivery::OnDevice).then(|| engine.gpu()).transpose()?;
        let survey = meter.time(Stage::Plan, || {
            join.query.survey(&join.overrides, device.as_ref(), &join.control)
        })?;
        let decision = meter.time(Stage::Plan, || {
            engine.decide(survey.strategies(), &join.overrides, device.is_some(), &join.control)
        })?;
        engine.record(&decision);
        // Any scratch that the survey used is still in the pool.
        let gpus = decision.placement.gpus();
        let held = engine.open_gpus().iter().map(|gpu| gpu.allocated_bytes()).max().unwrap_or(0);
        meter.update(|stats| {
            stats.loads = gpus.iter().map(|gpu| DeviceLoad::of(gpu.adapter.name())).collect()
        });
        meter.update(|stats| stats.peak_device_bytes = held);
        meter.update(|stats| {
            let plan = &decision.plan;
            (stats.device, stats.algorithm, stats.plan) =
                (plan.device().into(), plan.algorithm(), plan.to_string())
        });

        let strategy = &decision.plan.choice.strategy;
        let planned = survey.plan(strategy, &join.control)?;
        let executor = Executor::new(decision.placement, delivery, &meter, &join.control);
        let result = output(&mut Outputs::new(executor, &planned, strategy.work)).await?;
        // A long comparison gives up when the join is cancelled, which leaves the result wrong.
        join.control.check()?;
        engine.open_gpus().iter().for_each(|gpu| gpu.save_kernels());
        join.control.report(1.0);
        Ok(result)
    }
}
