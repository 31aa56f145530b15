//! Takes a join from its options to the driver.

use super::Join;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::{Meter, Stage};
use crate::driver::Driver;

/// Where a join's result goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Collected,
    Streamed,
    OnDevice,
}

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
        output: impl for<'d> FnOnce(&'d mut Driver) -> Coroutine<'d, Result<T>>,
    ) -> Result<T> {
        let Self { join, delivery, meter } = self;
        let engine = &join.engine.0;
        join.control.check()?;
        let device = (delivery == Delivery::OnDevice).then(|| engine.gpu()).transpose()?;
        let survey =
            meter.time(Stage::Plan, || join.query.survey(device.as_ref(), &join.control))?;
        let decision = meter.time(Stage::Plan, || {
            engine.decide(&survey.strategies(), (join.algorithm, &join.tuning), device.is_some())
        })?;
        engine.record(&decision);
        // Any scratch that the survey used is still in the pool.
        let held = join.engine.device_bytes();
        meter.update(|stats| stats.peak_device_bytes = held);
        meter.update(|stats| {
            (stats.device, stats.algorithm) =
                (decision.plan.device().into(), decision.plan.algorithm())
        });

        let job = survey.job(&decision.plan.choice.strategy);
        let mut driver = Driver::new(
            &*job,
            decision.placement,
            &meter,
            &join.control,
            delivery == Delivery::Streamed,
        )?;
        let result = output(&mut driver).await?;
        drop(driver);
        join.control.report(1.0);
        Ok(result)
    }
}
