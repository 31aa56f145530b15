//! Searches by the inner product. Each band of [lifted](crate::data::vectors::lift) items is an ordinary
//! search by distance, in which a query's length gives it a radius of its own.

mod bands;
pub mod best;
pub mod threshold;

pub use bands::length_range;
