//! Takes a join from its options to the driver.

use super::Join;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::{Meter, Stage};
use crate::driver::Driver;

pub struct Execution<'a> {
    join: Join<'a>,
    streaming: bool,
    pub meter: Meter,
}

impl<'a> Execution<'a> {
    pub fn new(join: Join<'a>, streaming: bool) -> Self {
        Self { join, streaming, meter: Meter::default() }
    }

    /// Plans the join, and lets `output` run its passes.
    pub async fn run<T>(
        self,
        output: impl for<'d> FnOnce(&'d mut Driver) -> Coroutine<'d, Result<T>>,
    ) -> Result<T> {
        let Self { join, streaming, meter } = self;
        let engine = &join.engine.0;
        join.control.check()?;
        let survey = meter.time(Stage::Plan, || join.query.survey())?;
        let decision = meter.time(Stage::Plan, || {
            engine.decide(&survey.strategies(), join.algorithm, &join.tuning)
        })?;
        engine.record(&decision);
        meter.update(|stats| {
            (stats.device, stats.algorithm) =
                (decision.plan.device().into(), decision.plan.algorithm())
        });

        let job = survey.job(&decision.plan.choice.strategy);
        let mut driver = Driver::new(&*job, decision.placement, &meter, &join.control, streaming)?;
        let result = output(&mut driver).await?;
        drop(driver);
        join.control.report(1.0);
        Ok(result)
    }
}
