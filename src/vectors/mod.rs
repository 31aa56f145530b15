//! Joins on vectors: the data, the defining measure, the grid, and its CPU and GPU kernels.

mod blocks;
mod cpu;
mod data;
mod frame;
pub mod gpu;
mod grid;
mod input;
mod job;
pub mod margin;
mod profile;
mod query;
mod scalar;
mod table;

pub use data::Vectors;
pub use query::{RadiusQuery, VectorIndex};
pub use scalar::Scalar;
