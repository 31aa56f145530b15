//! A block of vectors on a device, and the kernels that build and filter it.

pub mod block;
pub mod comparison;
pub mod grid_build;
pub mod sketch;
pub mod tiles;
pub mod tree;
