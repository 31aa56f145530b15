//! The device layer: adapters, shaders, buffer pools, recording and transfers.

pub mod adapters;
pub mod compose;
mod device;
mod kernel;
pub mod memory;
mod recorder;
mod sources;
pub mod transfer;

pub use device::Gpu;
pub use kernel::Kernel;
pub use recorder::{Pending, Recorder, Status, StatusBuffers};

/// Threads in every workgroup, and so the queries in a tile.
pub const GROUP_SIZE: u32 = 128;
