//! Tile against tile, for joins that an index prunes little.
//!
//! The host sorts a block, boxes its tiles, and makes a *sketch* of each point: its leading axes,
//! perhaps rotated and rounded. A filter compares the sketches of all tiles whose boxes are near,
//! and the few pairs that survive are compared on every axis.

pub mod panel;
mod rotation;
mod sketch;
mod study;
mod tiling;

pub use panel::{PANEL, Row};
pub use rotation::Rotation;
pub use sketch::{Sketcher, product_error};
pub use study::{Sample, Study};
pub use tiling::{MOST_LEVELS, Tiling};
