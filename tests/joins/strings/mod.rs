//! Joins on text and on bits.

mod bad_input;
mod bits;
mod edits;
mod forms;
mod growth;
mod indel;
mod indexes;
mod jaro_winkler;
mod missing;
mod nearest;
mod oracle;
mod osa;
mod rounds;
pub mod table;

pub use oracle::{Wanted, edit_distance, words};
