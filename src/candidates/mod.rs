//! The indexes. Each prices, builds and searches itself, and says which passes a join on it takes.

mod query;
pub mod ranking;
mod search;

pub use query::{Bound, Copies, Outline, Query, Strategy, Survey, Workload};
pub use search::{
    BestSearch, InPlace, PassRequest, PlannedJoin, Round, RowsSoFar, RunsARow, Search,
    ThresholdSearch, UNSETTLED,
};
