//! Owned vectors, and what the joins on them have built.

use std::sync::{Arc, Mutex, OnceLock};

use crate::base::error::Result;
use crate::candidates::vectors::layout::Layout;
use crate::candidates::vectors::metric_space::MetricCache;
use crate::data::vectors::items::Vectors;
use crate::data::vectors::transform::Transform;
use crate::measures::common::condition::{Condition, Repeats};

#[derive(Clone)]
pub struct VectorIndex {
    pub vectors: Vectors<'static>,
    pub kept: Arc<IndexCache>,
}

#[derive(Default)]
pub struct IndexCache {
    /// The one that the first join chose.
    pub layout: OnceLock<(Transform, Arc<Layout>)>,
    /// That of the last such join.
    pub packed: Mutex<Option<Arc<MetricCache>>>,
}

impl VectorIndex {
    pub fn new(vectors: &Vectors, condition: &Condition, k: Option<usize>) -> Result<Self> {
        condition.check(vectors.dimensions())?;
        let transform =
            condition.transform(if k.is_some() { Repeats::Merged } else { Repeats::Forbidden });
        Ok(Self { vectors: vectors.to_shared()?.transformed_by(&transform)?, kept: Arc::default() })
    }
}
