//! A join in which only items with equal keys match.

use rayon::prelude::*;

use super::options::Join;
use crate::api::engine::Decision;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::{Meter, Stage, Stats};
use crate::candidates::{Pairwise, Query, Survey};
use crate::data::keys::Keys;
use crate::exec::{Delivery, Executor, Placement};
use crate::outputs::{Outputs, Part};
use crate::plan::Plan;
use crate::plan::keys::{JoinKeys, KeyDivision};

impl Join<'_> {
    /// Lets only items with equal `keys` match in a self-join, in place of any earlier keys. The k best are
    /// those within a query's key. The cost follows the pairs inside the keys.
    ///
    /// ```
    /// use simjoin::{Engine, Keys, Levenshtein, Strings};
    ///
    /// let names = Strings::new(&["Meyer", "Meier", "Meyer"])?;
    /// let postcodes = Keys::new(&["0150", "0150", "5003"])?;
    /// let pairs = Engine::new().self_join(&names, Levenshtein.within(1)).by(&postcodes).pairs().wait()?;
    /// assert_eq!(pairs.iter().collect::<Vec<_>>(), [(0, 1)]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// The join fails unless each item has a key.
    pub fn by(self, keys: &Keys) -> Self {
        Self { keys: Some(JoinKeys::Own(keys.clone())), ..self }
    }

    /// As [`by`](Self::by), for a join of two inputs. It also fails if the keys of one side are integers,
    /// and those of the other texts.
    pub fn by_sides(self, left: &Keys, right: &Keys) -> Self {
        Self { keys: Some(JoinKeys::Sides([left.clone(), right.clone()])), ..self }
    }

    fn divide<'d>(
        &self,
        pairwise: &'d dyn Pairwise,
        keys: &'d JoinKeys,
    ) -> Result<KeyDivision<'d>> {
        let (outline, host) = (self.query.outline(), self.engine.0.host());
        KeyDivision::new(pairwise, outline, keys, host, self.is_forced())
    }

    fn decide(&self, survey: &dyn Survey) -> Result<Decision> {
        self.engine.0.decide(survey.strategies(), &self.overrides, &self.control)
    }

    fn survey_of<'q>(&self, part: &'q dyn Query) -> Result<Box<dyn Survey + 'q>> {
        self.control.check()?;
        part.survey(&self.overrides, None, &self.control)
    }

    pub(super) fn plan_by(&self, keys: &JoinKeys) -> Result<Plan> {
        let pairwise = self.query.pairwise(&self.control)?;
        let division = self.divide(&*pairwise, keys)?;
        let decide = |&rows| self.decide(&*self.survey_of(&*pairwise.part(rows)?)?);
        let largest = division.large.first().map(decide).transpose()?;
        Ok(division.plan(largest.as_ref().map(|it| &it.plan), self.engine.0.host()))
    }

    /// As [`run`](Self::run). Each large key is planned by itself, and is a part of the outputs.
    pub(super) async fn run_by<T: Send>(
        &self,
        keys: &JoinKeys,
        delivery: Delivery,
        meter: &Meter,
        output: impl for<'d> FnOnce(&'d mut Outputs) -> Coroutine<'d, Result<T>>,
    ) -> Result<T> {
        let pairwise = meter.time(Stage::Plan, || self.query.pairwise(&self.control))?;
        let division = meter.time(Stage::Index, || self.divide(&*pairwise, keys))?;
        let copy = || division.large.par_iter().map(|&rows| pairwise.part(rows)).collect();
        let queries: Vec<_> = meter.time::<Result<_>>(Stage::Index, copy)?;
        let survey = || queries.par_iter().map(|query| self.survey_of(&**query)).collect();
        let surveys: Vec<_> = meter.time::<Result<_>>(Stage::Plan, survey)?;
        let decide = || surveys.iter().map(|survey| self.decide(&**survey)).collect();
        let decisions: Vec<_> = meter.time::<Result<_>>(Stage::Plan, decide)?;

        let mut parts = Vec::new();
        for ((survey, decision), &ids) in surveys.iter().zip(&decisions).zip(&division.large) {
            let join = survey.plan(&decision.plan.choice.strategy, &self.control)?;
            parts.push(Part { join, ids, is_for_cpu: !decision.plan.uses_gpu() });
        }
        let on_gpu = decisions.iter().find(|decision| decision.plan.uses_gpu());
        let placement = on_gpu.map_or(Placement::Cpu, |decision| decision.placement.clone());
        let leading = on_gpu.or(decisions.first()).map(|decision| &decision.plan);
        let plan = division.plan(leading, self.engine.0.host());
        self.announce(&plan, &placement, meter);

        let (scan, executor) =
            (division.scan.planned(), Executor::new(placement, delivery, meter, &self.control));
        let result =
            output(&mut Outputs::new(executor, &scan, &parts, plan.choice.strategy.work)).await?;
        // The times are those of all parts together, which says nothing of any one's price.
        decisions.iter().for_each(|decision| self.engine.0.learn(decision, &Stats::default()));
        Ok(result)
    }
}
