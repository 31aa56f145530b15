//! The indexes that find the candidates among strings, bits and sets, given a measure's bounds.

mod lists;
pub mod pipeline;
pub mod prefixes;
pub mod segments;
pub mod sized_space;
