//! The CPU engine for vectors: the GPU's frame, grid and filter, on rayon and SIMD.

mod block;
mod cells;
mod kernel;
mod search;

pub use block::HostBlock;
pub use search::HostSearch;
