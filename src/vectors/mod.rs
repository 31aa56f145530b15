//! Joins on vectors: the data, the defining measures, the indexes, and their CPU and GPU kernels.

mod blocks;
mod cpu;
mod data;
mod frame;
pub mod gpu;
mod grid;
mod half;
mod input;
mod job;
mod layout;
pub mod margin;
mod method;
mod metric;
pub mod nearest;
pub mod packed;
mod profile;
mod query;
mod scalar;
mod strategies;
mod table;
mod tiles;

pub use data::Vectors;
pub use metric::{Criterion, Norm};
pub use query::{VectorIndex, VectorQuery};
pub use scalar::Scalar;
