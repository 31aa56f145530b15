//! Joins on strings of characters and of bits: the data, the defining measures, and the index of
//! segments.

mod bit_rows;
mod bits;
mod census;
mod data;
mod features;
mod index;
mod levenshtein;
pub mod limit;
mod planes;
mod query;
pub mod segments;
pub mod space;
mod study;
mod text;

pub use bits::{Bits, Word};
pub use data::Strings;
pub use index::{StringIndex, StringItems};
pub use limit::Threshold;
pub use query::StringQuery;
#[cfg(test)]
pub use {bit_rows::complete as with_hamming, text::complete as with_levenshtein};
