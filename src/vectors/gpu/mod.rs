//! The host side of the vector kernels.

mod block;
mod grid_build;
mod search;

pub use block::DeviceBlock;
pub use search::DeviceSearch;
