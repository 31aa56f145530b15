//! The host side of the vector kernels.

mod block;
pub mod comparison;
pub mod frames;
pub mod grid_build;
pub mod nearest;
pub mod probe;
pub mod search;
pub mod source;
pub mod tiles;
pub mod tree;

pub use block::{BlockSource, DeviceBlock};
pub use search::RadiusSearchOnGpu;
pub use source::{DeviceSource, Facts};
