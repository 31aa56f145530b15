//! The library inside a wgpu application.

mod buffers;
mod frames;
mod host_device;
