//! The CPU engine for vectors: the GPU's frame, indexes and filters, on rayon and SIMD.

mod bins;
mod block;
pub mod cells;
mod kernel;
mod search;
pub mod tile_kernel;
mod tile_search;
mod tiles;

pub use block::HostBlock;
pub use search::HostSearch;
pub use tile_search::TileSearch;
pub use tiles::HostTiles;
