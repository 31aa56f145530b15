//! The ways in which a join on packed records could run, for the planner to choose from.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::job::PackedJob;
use super::nearest::{Rankable, RoundPlan};
use super::shelf::Layout;
use super::{Method, Shelf, Space};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::driver::{Job, Partitions, Rows, Side, Strategy, Survey, Workload};

/// A threshold join under one method.
#[derive(Clone)]
pub struct Stage<'s, S> {
    pub space: S,
    pub method: Arc<dyn Method<S> + 's>,
    pub work: Workload,
}

impl<'s, S: Space> Stage<'s, S> {
    pub(super) fn job(self, layout: Arc<Layout>, control: &Control) -> PackedJob<'s, S> {
        let control = Control { on_progress: None, tokens: control.tokens.clone() };
        let left_blocks = Partitions::default();
        PackedJob { stage: self, layout, queries: None, nearest: None, control, left_blocks }
    }

    fn whole_job(&self, shelf: &Shelf, control: &Control) -> Result<PackedJob<'s, S>> {
        let (name, len) = ((self.method.to_string(), String::new()), self.space.len(Side::Right));
        Ok(self.clone().job(shelf.get(name, len, || Ok(Rows::Range(0..len)))?, control))
    }
}

type Starter<'s> = Box<dyn Fn(&Control) -> Result<Box<dyn Job + 's>> + Send + Sync + 's>;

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
    shelf: Arc<Shelf>,
    strategies: Vec<Strategy>,
    starters: Vec<Starter<'s>>,
}

impl<'s> PackedSurvey<'s> {
    pub fn new(shelf: Arc<Shelf>) -> Self {
        Self { shelf, strategies: Vec::new(), starters: Vec::new() }
    }

    pub fn add<S: Space + 's>(&mut self, stage: Stage<'s, S>) {
        self.list(std::slice::from_ref(&stage));
        let shelf = self.shelf.clone();
        self.starters
            .push(Box::new(move |control| Ok(Box::new(stage.whole_job(&shelf, control)?))));
    }

    /// The last of the `stages` has the join's own threshold. Those before it have tighter ones,
    /// and finish the rows that they fill.
    pub fn add_nearest<S: Rankable + 's>(&mut self, stages: Vec<Stage<'s, S>>, k: usize) {
        self.list(&stages);
        let shelf = self.shelf.clone();
        self.starters.push(Box::new(move |control| {
            // Only the rounds search, so this job's own layout is never built.
            let mut job = stages[stages.len() - 1].whole_job(&Shelf::default(), control)?;
            let rounds = RoundPlan::new(stages.clone(), k, shelf.clone(), job.control.clone());
            job.nearest = Some(Box::new(rounds));
            Ok(Box::new(job))
        }));
    }

    /// A strategy is priced by its last stage, which the others are chosen to be small beside.
    fn list<S: Space>(&mut self, stages: &[Stage<S>]) {
        let Stage { space, method, mut work } = stages[stages.len() - 1].clone();
        let is_built = self.shelf.has(&method.to_string());
        if is_built {
            work.copied_items -= f64::from(space.len(Side::Right));
            work.sorted_items = 0.0;
        }
        let texts: Vec<_> = stages.iter().map(|stage| stage.method.to_string()).collect();
        self.strategies.push(Strategy {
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
        });
    }
}

impl Survey for PackedSurvey<'_> {
    fn strategies(&self) -> &[Strategy] {
        &self.strategies
    }

    fn job(&self, strategy: &Strategy, control: &Control) -> Result<Box<dyn Job + '_>> {
        let parameters: &dyn Any = &*strategy.parameters;
        let way: &Way = parameters.downcast_ref().expect("the strategy is this survey's");
        self.starters[way.number](control)
    }
}
