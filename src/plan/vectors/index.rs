//! Owned vectors, and what the joins on them have built.

use std::sync::{Arc, Mutex};

use super::lookup::LookupCache;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::candidates::Workload;
use crate::candidates::vectors::layout::Layout;
use crate::candidates::vectors::metric_space::MetricCache;
use crate::data::vectors::items::Vectors;
use crate::data::vectors::transform::Transform;
use crate::measures::common::condition::{Condition, Repeats};

/// Each may hold a copy of the vectors on the host.
const MOST_PLANS: usize = 4;

#[derive(Clone)]
pub struct VectorIndex {
    pub vectors: Vectors<'static>,
    pub kept: Arc<IndexCache>,
}

#[derive(Default)]
pub struct IndexCache {
    /// The plan for the index's own predicate, and then the latest for predicates that no other suited.
    plans: Mutex<Vec<KeptPlan>>,
    /// The vectors under the last transform that a join asked for.
    transformed: Mutex<Option<Vectors<'static>>>,
    /// That of the last join by a metric algorithm.
    pub packed: Mutex<Option<Arc<MetricCache>>>,
    pub lookups: LookupCache,
}

/// A layout that a join has chosen, and what its survey found.
#[derive(Clone)]
pub struct KeptPlan {
    pub transform: Transform,
    pub layout: Arc<Layout>,
    pub work_a_query: Workload,
}

impl VectorIndex {
    pub fn new(vectors: &Vectors, condition: &Condition, k: Option<usize>) -> Result<Self> {
        condition.check(vectors.dimensions())?;
        let transform =
            condition.transform(if k.is_some() { Repeats::Merged } else { Repeats::Forbidden });
        Ok(Self { vectors: vectors.to_shared()?.transformed_by(&transform)?, kept: Arc::default() })
    }

    pub fn vectors_under(&self, transform: &Transform) -> Result<Vectors<'static>> {
        if self.vectors.is_transformed_by(transform) {
            return Ok(self.vectors.clone());
        }
        let last = lock(&self.kept.transformed).clone();
        let vectors = last.unwrap_or_else(|| self.vectors.clone()).transformed_by(transform)?;
        *lock(&self.kept.transformed) = Some(vectors.clone());
        Ok(vectors)
    }
}

impl IndexCache {
    pub fn plan(&self, transform: &Transform, suits: impl Fn(&Layout) -> bool) -> Option<KeptPlan> {
        let plans = lock(&self.plans);
        plans.iter().find(|plan| plan.transform == *transform && suits(&plan.layout)).cloned()
    }

    pub fn keep(&self, plan: KeptPlan) {
        let mut plans = lock(&self.plans);
        if plans.len() == MOST_PLANS {
            plans.remove(1);
        }
        plans.push(plan);
    }
}
