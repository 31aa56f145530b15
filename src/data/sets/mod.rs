//! Sets of tokens, their ranking by rarity, and their packing with signatures.

pub mod intersect;
pub mod items;
pub mod packing;
pub mod ranking;
pub mod ranks;
mod vocabulary;

pub use items::Sets;
