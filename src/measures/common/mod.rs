//! What a measure is made of, and what the measures of one family share.

pub mod comparer;
pub mod condition;
pub mod criterion;
pub mod definition;
pub mod edit_limit;
pub mod edits;
pub mod geometry;
pub mod jaro;
pub mod jaro_limit;
pub mod margin;
pub mod myers;
pub mod overlap_limit;
pub mod overlaps;
pub mod rule;
pub mod sparse;
pub mod text_distance;
pub mod threshold;
pub mod token_overlap;
pub mod typed;
