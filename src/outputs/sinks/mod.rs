//! Where the outputs put their matches.

pub mod best_rows;
mod coalesce;
pub mod device_rows;
pub mod doubtful_rows;
pub mod forest;
pub mod full_rows;
mod histogram;
mod insertion;
mod pairs;
mod pieces;
pub mod regroup;
mod row_column;
pub mod row_sort;
mod rows;
mod tally;

pub use histogram::HistogramSink;
pub use pairs::PairSink;
pub use regroup::{Regrouping, regroup};
pub use rows::{RowIds, RowSink, expand_rows};
pub use tally::{LengthSink, SizeCheck, TotalSink};
