//! The nearest neighbours by rounds of threshold joins. Between rounds, the host tightens each
//! query's threshold to its k-th nearest so far.

use std::ops::Range;

use super::outputs::Format;
use super::run::between;
use super::{Driver, Rounds, Side};
use crate::base::error::Result;
use crate::base::results::Neighbors;
use crate::base::stats::Stage;
use crate::sinks::best_rows::BestRows;

impl Driver<'_> {
    pub(super) fn nearest_by_rounds(
        &mut self,
        rounds: &dyn Rounds,
        rows: Range<u32>,
        format: Format,
        span: Range<f64>,
    ) -> Result<Neighbors> {
        let (meter, count) = (self.meter, if rounds.k() > 0 { rounds.round_count() } else { 0 });
        let mut best =
            meter.time(Stage::Collect, || BestRows::new(rounds, rows.clone(), rounds.k()))?;
        // Each round is taken to last as long as all before it.
        let done = |number: usize| between(&span, 0.5f64.powi((count - number) as i32));
        for number in 0..count {
            let job = meter.time(Stage::Plan, || rounds.round(number, &best))?;
            let mut pass = |driver: &mut Self| {
                let span = done(number)..done(number + 1);
                driver.pass_of((&*job, true), 0..job.len(Side::Left), span, &mut best)
            };
            if let Err(error) = self.with_share_for(&*job, &mut pass) {
                self.fall_back(error)?;
                pass(self)?;
            }
        }
        meter.update(|stats| match self.is_on_gpu() {
            true => stats.split.gpu_queries += rows.len() as u64,
            false => stats.split.cpu_queries += rows.len() as u64,
        });
        let found = meter.time(Stage::Collect, || best.finish(format.distances))?;
        Ok(Neighbors { stats: meter.snapshot(), ..found })
    }

    /// Builds the right side of every round ahead of any join.
    pub(super) fn prepare_rounds(&mut self, rounds: &dyn Rounds) -> Result<()> {
        let no_rows = BestRows::new(rounds, 0..0, 1)?;
        for number in 0..rounds.round_count() {
            let job = rounds.round(number, &no_rows)?;
            if let Err(error) = self.with_share_for(&*job, |driver| driver.prepare_blocks(&*job)) {
                self.fall_back(error)?;
            }
        }
        Ok(())
    }
}
