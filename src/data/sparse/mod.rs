//! Sparse vectors, their TF-IDF weights, and their packing.

pub mod columns;
mod items;
pub mod packing;
pub mod rows;
mod tfidf;

pub use items::SparseVectors;
