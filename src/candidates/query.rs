//! A join before it is planned: the ways in which it could run, each with its sampled cost.

use std::any::Any;
use std::fmt::{Debug, Display};
use std::ops::Range;
use std::sync::Arc;

use super::ranking::{Ranked, Ranking};
use super::search::PlannedJoin;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::tuning::{Filter, Overrides};
use crate::exec::{Sharing, Side, Traits};
use crate::gpu::Gpu;
use crate::gpu::matrices::MatrixKernel;
use crate::measures::common::threshold::Bound;

/// A family's own record of a strategy's parameters, which it can put into words.
pub trait Parameters: Any + Debug + Display + Send + Sync {}

impl<T: Any + Debug + Display + Send + Sync> Parameters for T {}

/// One way to run a join.
#[derive(Clone, Debug)]
pub struct Strategy {
    pub algorithm: Algorithm,
    pub filter: Filter,
    /// If the filter is by matrices. A device has to pass its probe first.
    pub matrix_kernel: Option<MatrixKernel>,
    pub parameters: Arc<dyn Parameters>,
    /// Whether it works on packed records, whose prices are others.
    pub is_packed: bool,
    /// Whether an index has its right side ready this way.
    pub is_built: bool,
    /// The least that it binds on a device at once.
    pub least_bytes: u64,
    pub work: Workload,
}

/// An estimate of a strategy's work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Workload {
    /// Items that are still to be copied, and those of them that are to be sorted.
    pub copied_items: f64,
    pub sorted_items: f64,
    /// Those that the host orders by median splits, whichever engine searches.
    pub split_items: f64,
    /// Multiplications that it takes to rotate them.
    pub rotating: f64,
    pub lookups: f64,
    /// Lookups, and entries read, that the host does whichever engine compares.
    pub host_lookups: f64,
    pub host_entries: f64,
    pub candidates: f64,
    /// The words that the filter reads of an item, and all that it has.
    pub compared_words: f64,
    pub item_words: f64,
    /// The words that have to come from memory, however few queries share them.
    pub scanned_words: f64,
    /// Whether a GPU compares a pair once for both of its rows, where the CPU does so for each.
    pub is_mutual: bool,
    /// Candidates that a tile filter lets through.
    pub survivors: f64,
    /// Of comparing packed records in full; a step is about one character of an edit distance.
    pub steps: f64,
    /// The share of the queries that a GPU would leave to the CPU.
    pub unsettled_share: f64,
    /// Whether the search may do far less, because it tightens its thresholds as it goes.
    pub is_ceiling: bool,
    /// Whether a GPU could take far longer than a sample can tell, so that only the CPU should try.
    pub is_for_cpu: bool,
    /// `None` unless they were sampled.
    pub matches: Option<f64>,
    /// `None` unless both the host and a GPU could take the sums that rank what the GPU finds.
    pub sums: Option<Sums>,
}

/// The definition's sums for each query's nearest.
#[derive(Clone, Copy, Debug)]
pub struct Sums {
    pub pairs: f64,
    pub terms_a_pair: f64,
    /// Whether a term is a product, and so needs no rounding of its own.
    pub are_of_products: bool,
    /// The values that a GPU needs for them.
    pub values: f64,
    pub are_on_gpu: bool,
}

impl Workload {
    /// The search alone, for `factor` times as many queries.
    pub fn of_search(&self, factor: f64) -> Self {
        Self {
            lookups: self.lookups * factor,
            candidates: self.candidates * factor,
            survivors: self.survivors * factor,
            steps: self.steps * factor,
            matches: self.matches.map(|matches| matches * factor),
            compared_words: self.compared_words,
            item_words: self.item_words,
            unsettled_share: self.unsettled_share,
            is_for_cpu: self.is_for_cpu,
            ..Self::default()
        }
    }

    /// What the executor has to know of an index with this work, in the usual case.
    pub fn traits(&self, right_len: u32) -> Traits {
        Traits {
            right_len,
            candidates: self.candidates,
            compared_words: self.compared_words,
            is_local: self.item_words <= 4.0 && self.lookups > 0.0,
            sharing: Sharing::Batches,
            tightens: false,
        }
    }
}

/// What an output has to know of a join's predicate.
#[derive(Clone, Copy)]
pub struct Outline {
    pub is_self_join: bool,
    /// Whether it has a k, or a threshold for each query.
    pub is_directed: bool,
    /// Whether it has a k, which puts each row in the order of its values.
    pub is_ranked: bool,
    /// Whether it has queries for an index that offers [lookups](Query::look_up).
    pub may_look_up: bool,
    pub bound: Bound,
    /// Whether it is on strings, bits or sets.
    pub is_packed: bool,
    /// Whether a grid can index every axis, so that many candidates there mean crowds.
    pub fits_a_grid: bool,
}

/// The items of a self-join, for telling which are copies of each other.
pub trait Copies: Send + Sync {
    fn len(&self) -> u32;

    /// Equal only for items that match each other, and all the same others.
    fn content(&self, id: u32) -> Option<&[u8]>;

    /// The same join on these items alone.
    fn only(&self, ids: &[u32]) -> Result<Box<dyn Query + '_>>;
}

/// The checked inputs of a join, for comparing some of their pairs without an index.
pub trait Pairwise: Send + Sync {
    /// Of the left side and the right.
    fn lens(&self) -> [u32; 2];

    fn k(&self) -> Option<usize>;

    /// The rows that hold no item, ascending.
    fn missing(&self, _: Side) -> &[u32] {
        &[]
    }

    fn ranking(&self) -> Box<dyn Ranking + '_>;

    /// About what one thread takes for a pair, with any screen.
    fn pair_nanoseconds(&self) -> f64;

    /// A filter between these left and right rows, if the measure has a cheap one.
    fn screen(&self, _rows: [&[u32]; 2]) -> Result<Option<Box<dyn Screen + '_>>> {
        Ok(None)
    }

    /// The same join on a copy of these left and right rows. In a self-join they are the same.
    fn part(&self, rows: [&[u32]; 2]) -> Result<Box<dyn Query>>;
}

/// Rules pairs out before the definition sees them. Places count among the rows that it was made for.
pub trait Screen: Send + Sync {
    /// Adds the id of each item at `places` that may match the query.
    fn add_survivors(&self, query: u32, places: Range<u32>, ids: &mut Vec<u32>);
}

/// What a lookup may do.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Only what the calling thread does in about a millisecond.
    Here,
    /// It may also use other threads, and build what later lookups need.
    OnWorkers,
}

/// What a lookup has found.
pub struct LookedUp {
    pub algorithm: Algorithm,
    /// Each query's matches, the best first.
    pub rows: Vec<Vec<Ranked>>,
}

pub trait Query: Send + Sync {
    fn outline(&self) -> Outline;

    fn copies(&self, control: &Control) -> Result<Box<dyn Copies + '_>>;

    fn pairwise(&self, control: &Control) -> Result<Box<dyn Pairwise + '_>>;

    /// The matches, if they are few and an index can tell them without a plan.
    fn look_up(&self, _: Effort, _: &Control) -> Result<Option<LookedUp>> {
        Ok(None)
    }

    /// A survey that takes no sample, if so many `threads` finish the join before one would pay.
    fn brief_survey(&self, _threads: usize, _: &Control) -> Result<Option<Box<dyn Survey + '_>>> {
        Ok(None)
    }

    /// Checks the inputs and samples them. `device` is where the result is to stay, if anywhere.
    fn survey(
        &self,
        overrides: &Overrides,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>>;
}

pub trait Survey: Send + Sync {
    /// Those that the caller's overrides allow; at least one.
    fn strategies(&self) -> &[Strategy];

    fn plan(&self, strategy: &Strategy, control: &Control) -> Result<PlannedJoin<'_>>;
}
