//! Each query's k nearest vectors.
//!
//! A device selects by f32 sums, and hands over the few points that may be among the k nearest.
//! The host ranks those by the definition, whose sums the device may have taken. The CPU's own searches
//! rank by the definition throughout.

pub mod bags;
mod candidates;
pub mod device_sums;
pub mod hybrid;
pub mod index;
pub mod kiddo_tree;
pub mod list;
mod on_cpu;
pub mod on_gpu;
pub mod ranking;
pub mod rounds;
mod side_by_side;
pub mod term;
pub mod tree;
