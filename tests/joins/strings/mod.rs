//! Joins on text and on bits.

mod bad_input;
mod bits;
mod edits;
mod growth;
mod indel;
mod indexes;
mod missing;
mod nearest;
mod oracle;
mod rounds;
pub mod table;

pub use oracle::{Wanted, words};
