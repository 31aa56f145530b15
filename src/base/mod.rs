//! What every layer shares: errors, memory limits, cancellation, statistics and result types.

pub mod algorithm;
pub mod budget;
pub mod column;
pub mod control;
pub mod error;
pub mod grouping;
pub mod headroom;
pub mod host_limit;
pub mod labels;
pub mod ratio;
pub mod results;
pub mod runtime;
pub mod sampling;
pub mod source;
pub mod stats;
pub mod stored;
pub mod tuning;
mod tuning_text;
pub mod whole_file;
