//! Every pair of vectors within a radius.

mod candidates;
pub mod cell_list;
mod grid_bins;
mod grid_kernel;
mod grid_on_cpu;
pub mod index;
pub mod on_gpu;
pub mod passes;
pub mod stretches;
pub mod stretches_on_gpu;
mod tiles_on_cpu;
