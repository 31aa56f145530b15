//! Samples a join on vectors, and lists the ways in which it could run.

mod brief_survey;
mod estimate;
pub mod index;
mod inputs;
mod lookup;
mod metric_survey;
mod nearest_survey;
mod pairwise;
mod product_survey;
pub mod query;
mod radius_survey;
mod stored;
mod strategies;
mod study;
mod summing;
