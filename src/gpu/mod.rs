//! The device layer: adapters, shaders, buffer pools, recording and transfers.

pub mod adapter;
pub mod adapters;
pub mod bindings;
mod buffer;
mod byte_products;
pub mod compose;
mod device;
#[cfg(test)]
pub mod faults;
mod guard;
pub mod hardware;
mod kernel;
mod kernel_cache;
pub mod mapping;
pub mod matrices;
pub mod memory;
mod pipeline;
mod pool;
pub mod primitives;
mod recorder;
pub mod sources;
pub mod structs;
mod submission;
pub mod transfer;
pub mod trial;

pub use compose::GROUP_SIZE;
pub use device::Gpu;
pub use pipeline::{Compilation, Kernel};
pub use recorder::{Program, Recorder};
pub(crate) use structs::shader_struct;
pub use submission::{Download, Pending, Status, StatusBuffers};
