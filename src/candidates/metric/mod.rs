//! The range searches of Barrientos et al., over any metric: the nested loop, the List of Clusters
//! and Sparse Spatial Selection. Each gives a query a whole workgroup.

pub mod lc;
mod lc_dealing;
pub mod measurer;
mod space;
pub mod sss;
pub mod stage;

pub use space::{MetricSpace, Slack};
