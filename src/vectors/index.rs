//! Owned vectors, and what the joins on them have built.

use std::sync::{Arc, Mutex, OnceLock};

use super::condition::{Condition, Repeats};
use super::data::Vectors;
use super::layout::Layout;
use super::packed;
use super::view::Lens;
use crate::base::error::Result;

#[derive(Clone)]
pub struct VectorIndex {
    pub vectors: Vectors<'static>,
    pub(super) kept: Arc<Kept>,
}

#[derive(Default)]
pub struct Kept {
    /// The one that the first join chose.
    pub layout: OnceLock<(Lens, Arc<Layout>)>,
    /// That of the last such join.
    pub packed: Mutex<Option<Arc<packed::Kept>>>,
}

impl VectorIndex {
    pub fn new(vectors: &Vectors, condition: &Condition, k: Option<usize>) -> Result<Self> {
        condition.check(vectors.dimensions())?;
        let lens = condition.lens(if k.is_some() { Repeats::Merged } else { Repeats::Forbidden });
        Ok(Self { vectors: vectors.to_shared()?.seen_through(&lens)?, kept: Arc::default() })
    }
}
