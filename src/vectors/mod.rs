//! Joins on vectors: the data, the defining measures, the indexes, and their CPU and GPU kernels.

mod bands;
mod blocks;
mod condition;
mod cpu;
mod data;
mod frame;
pub mod gpu;
mod grid;
mod half;
mod index;
mod input;
mod job;
mod layout;
pub mod margin;
mod method;
mod metric;
pub mod nearest;
pub mod packed;
mod periodic;
mod profile;
mod query;
mod scalar;
mod sphere;
mod stored;
mod strategies;
mod survey;
mod table;
mod tiles;
mod view;

pub use condition::Condition;
pub use data::Vectors;
pub use index::VectorIndex;
pub use metric::{Criterion, Norm};
pub use query::VectorQuery;
pub use scalar::Scalar;
pub use sphere::Sphere;
