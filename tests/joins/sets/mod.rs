//! Joins on sets.

mod best;
mod input;
mod matches;
mod oracle;
mod pipeline;
mod table;
mod tanimoto;
mod thresholds;
