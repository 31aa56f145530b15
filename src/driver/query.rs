//! A join before it is planned: the ways in which it could run, each with its sampled cost.

use std::sync::Arc;

use super::Job;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::gpu::Gpu;

/// One way to run a join, and an estimate of its work.
#[derive(Clone, Debug)]
pub struct Strategy {
    pub algorithm: Algorithm,
    /// 0 without a grid.
    pub grid_axes: usize,
    /// Items that are still to be copied, and sorted if there is an index.
    pub items_to_index: f64,
    pub lookups: f64,
    pub candidates: f64,
    /// The words that one comparison reads of an item.
    pub item_words: f64,
}

pub trait Query: Send + Sync {
    /// Checks the inputs and samples them. `device` is where the result is to stay, if anywhere.
    fn survey(&self, device: Option<&Arc<Gpu>>, control: &Control) -> Result<Box<dyn Survey + '_>>;
}

pub trait Survey: Send + Sync {
    fn strategies(&self) -> Vec<Strategy>;

    fn job(&self, strategy: &Strategy) -> Box<dyn Job + '_>;
}
