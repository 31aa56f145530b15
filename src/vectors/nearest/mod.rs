//! Each query's k nearest vectors.
//!
//! A device selects by f32 sums, and hands over the few points that may be among the k nearest.
//! The host ranks those by the definition. The CPU's own searches rank by the definition throughout.

mod best;
mod candidates;
mod curve;
mod estimate;
mod host_search;
mod hybrid;
mod index;
pub mod kd_order;
mod kiddo_tree;
mod ranking;
mod rounds;
pub mod survey;
mod tree;

pub use curve::Curve;
pub use index::{NearestIndex, query_spans};
pub use kd_order::{LEAF, kd_order};
pub use survey::survey;
