//! Joins on sets.

mod input;
mod matches;
mod oracle;
mod pipeline;
mod table;
mod tanimoto;
mod thresholds;
