//! The nearest on a GPU where no index prunes: each query meets every point, and keeps a *bag* of
//! those within its bound. `shaders/candidates/bags/bags.wgsl` describes a bag.

mod climb;
pub mod kernels;
mod ladder;
pub mod memory;
pub mod search;
