//! The device layer: adapters, shaders, buffer pools, recording and transfers.

pub mod adapters;
pub mod bindings;
mod buffer;
pub mod compose;
mod default_budget;
mod device;
#[cfg(test)]
pub mod faults;
mod kernel;
mod kernel_cache;
pub mod matrices;
pub mod memory;
mod recorder;
pub mod sources;
pub mod structs;
mod submission;
pub mod transfer;

pub use device::Gpu;
pub use kernel::Kernel;
pub use recorder::{Program, ROW_OF_GROUPS, Recorder};
pub(crate) use structs::shader_struct;
pub use submission::{Download, Pending, Status, StatusBuffers};

/// Threads in every workgroup, and so the queries in a tile.
pub const GROUP_SIZE: u32 = 128;
