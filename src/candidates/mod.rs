//! The indexes. Each prices, builds and searches itself, and says which passes a join on it takes.

mod host_scan;
pub mod key_scan;
mod list_numbers;
pub mod lists;
pub mod metric;
pub mod packed;
pub mod pipeline;
pub mod postings;
mod prefix_plan;
pub mod prefixes;
mod query;
pub mod ranking;
mod search;
pub mod segments;
pub mod sized_space;
pub mod vectors;

pub use query::{
    Copies, Effort, LookedUp, Outline, Pairwise, Query, Screen, Strategy, Sums, Survey, Workload,
};
pub use search::{
    BestSearch, InPlace, Need, PassRequest, PlannedJoin, Round, RowsSoFar, RunsARow, SearchKind,
    ThresholdSearch, UNSETTLED,
};
