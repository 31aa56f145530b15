//! The ways in which a join on packed records could run, for the planner to choose from.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::packed::host::accepted;
use crate::candidates::packed::index::PackedIndex;
use crate::candidates::packed::layouts::LayoutCache;
use crate::candidates::packed::method::ThresholdStage;
use crate::candidates::packed::rounds::{Rankable, RoundPlan, Shortcuts};
use crate::candidates::packed::space::Space;
use crate::candidates::{PassRequest, PlannedJoin, SearchKind, Strategy, Survey, ThresholdSearch};
use crate::exec::sink::Coverage;
use crate::exec::{Pass, Processor, Queries, Rows, Side};
use crate::gpu::memory::Scratch;

/// A join under a threshold, which is a single pass.
struct PackedSearch<'s, S>(Arc<PackedIndex<'s, S>>);

impl<S: Space> PackedSearch<'_, S> {
    fn space(&self) -> &S {
        &self.0.stage.space
    }

    fn pass(&self, rows: Range<u32>, coverage: Coverage) -> Pass<'_> {
        let space = self.space();
        Pass {
            candidates: self.0.clone(),
            queries: Queries::of_range(rows, space.is_mutual().then(|| space.len(Side::Right))),
            coverage: match space.is_mutual() {
                true => Some(coverage),
                false => space.is_self_join().then_some(Coverage::WholeRows),
            },
            processor: Processor::Planned,
        }
    }
}

impl<S: Space> ThresholdSearch for PackedSearch<'_, S> {
    fn is_mutual(&self) -> bool {
        self.space().is_mutual()
    }

    fn passes(&self, request: PassRequest) -> Result<Vec<Pass<'_>>> {
        Ok(vec![self.pass(request.rows, request.coverage)])
    }

    fn preparation(&self) -> Pass<'_> {
        self.pass(0..self.space().len(Side::Left), Coverage::WholeRows)
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.space().value(left_id, right_id)
    }

    fn accepted(&self, doubts: &[[u32; 2]], _: Scratch) -> Result<Vec<[u32; 2]>> {
        Ok(accepted(self.space(), doubts))
    }
}

fn planned<'s>(space: &impl Space, search: SearchKind<'s>) -> PlannedJoin<'s> {
    PlannedJoin { left_len: space.len(Side::Left), right_len: space.len(Side::Right), search }
}

type Starter<'s> = Box<dyn Fn(&Control) -> Result<PlannedJoin<'s>> + Send + Sync + 's>;

#[derive(Debug)]
struct Way {
    number: usize,
    text: String,
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub struct PackedSurvey<'s> {
    layouts: Arc<LayoutCache>,
    strategies: Vec<Strategy>,
    starters: Vec<Starter<'s>>,
}

impl<'s> PackedSurvey<'s> {
    pub fn new(layouts: Arc<LayoutCache>) -> Self {
        Self { layouts, strategies: Vec::new(), starters: Vec::new() }
    }

    pub fn add<S: Space + 's>(&mut self, stage: ThresholdStage<'s, S>) {
        self.list(std::slice::from_ref(&stage));
        let layouts = self.layouts.clone();
        self.starters.push(Box::new(move |control| {
            let (method, len) = (stage.method.to_string(), stage.space.len(Side::Right));
            let layout = layouts.get(method, String::new(), len, || Ok(Rows::Range(0..len)))?;
            let search = PackedSearch(Arc::new(PackedIndex::new(stage.clone(), layout, control)));
            Ok(planned(&stage.space, SearchKind::Threshold(Box::new(search))))
        }));
    }

    /// The last of the `stages` has the join's own threshold. Those before it have tighter ones,
    /// and finish the rows that they fill.
    pub fn add_nearest<S: Rankable + 's>(
        &mut self,
        stages: Vec<ThresholdStage<'s, S>>,
        shortcuts: Shortcuts<'s, S>,
        k: usize,
    ) {
        self.list(&stages).work.is_ceiling = true;
        let layouts = self.layouts.clone();
        self.starters.push(Box::new(move |control| {
            let rounds = RoundPlan::new(
                stages.clone(),
                shortcuts.clone(),
                k,
                layouts.clone(),
                control.without_progress(),
            );
            Ok(planned(&stages[0].space, SearchKind::Best(Box::new(rounds))))
        }));
    }

    /// A strategy is priced by its last stage, which the others are chosen to be small beside.
    fn list<S: Space>(&mut self, stages: &[ThresholdStage<S>]) -> &mut Strategy {
        let ThresholdStage { space, method, mut work } = stages[stages.len() - 1].clone();
        let is_built = self.layouts.has(&method.to_string());
        if is_built {
            work.copied_items -= f64::from(space.len(Side::Right));
            work.sorted_items = 0.0;
        }
        let texts: Vec<_> = stages.iter().map(|stage| stage.method.to_string()).collect();
        self.strategies.push_mut(Strategy {
            algorithm: method.algorithm(),
            filter: Filter::PerQuery,
            matrix_kernel: None,
            parameters: Arc::new(Way {
                number: self.strategies.len(),
                text: texts.join(", then "),
            }),
            is_packed: true,
            is_built,
            least_bytes: 0,
            work,
        })
    }
}

impl Survey for PackedSurvey<'_> {
    fn strategies(&self) -> &[Strategy] {
        &self.strategies
    }

    fn plan(&self, strategy: &Strategy, control: &Control) -> Result<PlannedJoin<'_>> {
        let parameters: &dyn Any = &*strategy.parameters;
        let way: &Way = parameters.downcast_ref().expect("the strategy is this survey's");
        self.starters[way.number](control)
    }
}
