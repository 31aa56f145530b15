//! Samples a join on strings, bits or sets, and lists the ways in which its measure's bounds let it run.

mod edits;
mod jaro;
mod lookup;
mod overlaps;
mod pairwise;
mod prices;
mod query;
mod sample;
mod sparse;
pub mod survey;

pub use query::{IndexedItems, PackedQuery};
