//! The indexes of vectors: grids, tiles and trees.
//!
//! Tiles serve joins that an index prunes little. The host sorts a block and boxes its tiles. Each point gets a
//! *sketch*: its leading axes, perhaps rotated and rounded. A filter compares the
//! sketches of all tiles whose boxes are near, and the few pairs that survive are compared on every axis.

pub mod arrangement;
mod blocks;
pub mod bytes;
mod cells;
pub mod curve;
pub mod device;
pub mod frames;
pub mod grid;
pub mod host;
pub mod kd_order;
pub mod layout;
pub mod metric_space;
pub mod nearest;
pub mod own_radii;
pub mod panel;
pub mod probe;
mod probe_buffers;
pub mod products;
pub mod profile;
pub mod radius;
pub mod rotation;
mod routes;
pub mod sketch;
pub mod tiling;
