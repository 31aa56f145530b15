//! What a measure on items that have sizes gives the algorithms on packed records.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;

use crate::base::control::Control;
use crate::base::error::Result;
use crate::data::items::{AnyItems, Typed};
use crate::data::packer::Packer;
use crate::data::records::{Candidate, Quad, Records};
use crate::gpu::compose::Variant;

/// The inputs of one join.
pub struct JoinInputs<'a> {
    /// This is `None` in a self-join.
    pub left: Option<AnyItems<'a>>,
    pub right: AnyItems<'a>,
    pub of_right: Arc<Derived>,
    /// Whether the right side is an index's, so that what is built on it has to serve any left side.
    pub is_indexed: bool,
    /// A comparison that can take long gives up once this is cancelled.
    pub control: Control<'static>,
}

impl<'a> JoinInputs<'a> {
    /// The left items and the right.
    pub fn sides<T: Typed<'a>>(&self) -> Result<[T; 2]> {
        let left = self.left.as_ref().unwrap_or(&self.right);
        Ok([left.get::<T>()?.clone(), self.right.get::<T>()?.clone()])
    }
}

/// Whatever a measure derives from the right side alone. An index keeps it from join to join.
#[derive(Default)]
pub struct Derived(OnceLock<Arc<dyn Any + Send + Sync>>);

impl Derived {
    pub fn get<T: Any + Send + Sync>(&self, derive: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        // No lock is held meanwhile, because a worker that waits for `derive` may steal another join.
        let kept = match self.0.get() {
            Some(kept) => kept,
            None => {
                let derived = Arc::new(derive()?);
                self.0.get_or_init(|| derived)
            }
        };
        Ok(kept.clone().downcast().expect("an index serves one measure"))
    }
}

/// Whose limit a kernel tests a pair against.
#[derive(Clone, Copy, PartialEq)]
pub enum LimitSource {
    Join,
    /// `pairing` starts with a limit for each query.
    Query,
    /// From this one of those limits on, it has one for each candidate too. Either may accept the pair.
    BothEnds {
        first_right: u32,
    },
}

impl LimitSource {
    /// The fields `has_own_limits` and `first_right_limit` of a measure's uniform.
    pub fn words(self) -> [u32; 2] {
        match self {
            Self::Join => [0, u32::MAX],
            Self::Query => [1, u32::MAX],
            Self::BothEnds { first_right } => [1, first_right],
        }
    }
}

/// A measure on two inputs. Ids are the inputs' rows.
pub trait Comparer: Clone + Send + Sync {
    /// A threshold in the form that both engines read. It has whole quads.
    type Limit: Pod + Send + Sync;

    fn packer(&self) -> &dyn Packer;

    /// The length bound: the least and greatest size of a match of an item of `size`. Neither falls
    /// as the size grows.
    fn partner_sizes(&self, limit: &Self::Limit, size: u32) -> [u32; 2];

    /// The signature bound, for a query and any match whose size lies in `sizes`.
    fn most_differing_bits(&self, limit: &Self::Limit, head: Quad, sizes: [u32; 2]) -> i32;

    /// The definition: what a result holds for a pair, if the pair is within the limit.
    fn value_within(&self, limit: &Self::Limit, left_id: u32, right_id: u32) -> Option<f64>;

    /// Gives `found` the id and the value of each of `ids` that is within the limit.
    fn each_value(
        &self,
        limit: &Self::Limit,
        left_id: u32,
        ids: &[u32],
        mut found: impl FnMut(u32, f64),
    ) {
        for &id in ids {
            self.value_within(limit, left_id, id).inspect(|&value| found(id, value));
        }
    }

    fn is_similarity(&self, limit: &Self::Limit) -> bool;

    /// Whether every pair of items is within the limit.
    fn accepts_all(&self, limit: &Self::Limit) -> bool;

    /// A limit that takes in at least what comes before this pair in its row, and no more than
    /// `limit` does. There is none if the pair, which has this `value`, is not within `limit`.
    fn limit_before(&self, limit: &Self::Limit, pair: [u32; 2], value: f64) -> Option<Self::Limit>;

    /// The most loop iterations that a GPU takes to judge a candidate of a query of this size.
    fn most_steps(&self, limit: &Self::Limit, size: u32) -> u32;

    /// Gives `kernel` the measure's WGSL.
    fn complete(&self, kernel: Variant) -> Variant;

    /// The words of the uniform that this WGSL declares.
    fn uniform(&self, limit: Self::Limit, source: LimitSource) -> Vec<u32>;

    /// Keeps the candidates that are within the limit.
    fn retain_matches(
        &self,
        limit: &Self::Limit,
        sides: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    );
}
