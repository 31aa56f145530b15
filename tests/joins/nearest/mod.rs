//! Each query's k nearest.

mod hybrid;
mod limits;
mod rows;
mod scale;
mod sums;
mod tiles;

use crate::oracle::{Metric, Points};
use crate::table::Case;

fn case<'c>(left: &'c Points, right: Option<&'c Points>, k: usize) -> Case<'c> {
    Case::nearest(Metric::Euclidean, left, right, k, f64::INFINITY)
}
