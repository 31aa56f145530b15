//! Strings of characters, and their packing into bit planes with signatures.

mod census;
mod features;
pub mod items;
mod packing;
pub mod planes;

pub use items::Strings;
pub use packing::{Coding, TextPacker};
