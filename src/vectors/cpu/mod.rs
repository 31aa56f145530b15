//! The CPU engine for vectors: the GPU's frame, indexes and filters, on rayon and SIMD.

mod bins;
mod block;
pub mod cells;
mod kernel;
mod search;
pub mod tile_kernel;
mod tiles;

pub use block::HostBlock;
pub use search::HostSearch;
pub use tiles::{HostTiles, TileSearch};
