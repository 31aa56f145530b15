//! simjoin inside a wgpu application: your device, your buffers, your shaders and your frames.
//!
//! This is the only module that names wgpu's types. It builds on wgpu 30 and 31.
//!
//! | To | Use |
//! |---|---|
//! | run joins on your device | [`engine_on`] |
//! | read points from your buffer | [`BufferPoints`] |
//! | leave an exact result on the GPU | [`neighbors_on_device`] |
//! | search every frame, inside your encoder | [`FrameSearch`] |
//! | read either in your shader | [`Accessors`] |
//!
//! ```
//! use simjoin::interop::{self, BufferPoints, wgpu};
//! use simjoin::{Engine, Euclidean};
//! use wgpu::util::DeviceExt;
//!
//! # let (device, queue) = interop::device_of(&Engine::new())?;
//! let engine = interop::engine_on(&device, &queue).build()?;
//! let positions = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
//!     label: None,
//!     contents: bytemuck::cast_slice(&[[0.0f32, 0.0], [3.0, 4.0], [9.0, 9.0]]),
//!     usage: wgpu::BufferUsages::STORAGE,
//! });
//! let points = BufferPoints::new(&positions, 3, 2).vectors(&engine)?;
//! let rows = interop::neighbors_on_device(engine.self_join(&points, Euclidean.within(5.0))).wait()?;
//! assert_eq!(rows.entry_count(), 2);
//! # Ok::<(), simjoin::Error>(())
//! ```

pub(crate) mod accessors;
mod frame_search;
mod neighbors;
mod points;

pub use wgpu;

use super::engine::Engine;
use super::engine::builder::EngineBuilder;
use crate::base::error::Result;
pub use accessors::Accessors;
pub use frame_search::{FrameReport, FrameSearch, FrameSearchBuilder};
pub use neighbors::{DeviceNeighbors, neighbors_on_device, neighbors_on_device_reusing};
pub use points::BufferPoints;

/// Sets up an engine whose GPU is `device`.
///
/// The engine keeps within the device's limits and features, and leaves its error and device-lost
/// handlers alone. You may go on submitting and polling from any thread. While a join waits it
/// polls the device briefly, which can run your map callbacks on the join's thread.
///
/// The engine is automatic unless you set [`Device::Gpu`](crate::Device::Gpu). The builder's
/// options for opening a device have no effect.
pub fn engine_on(device: &wgpu::Device, queue: &wgpu::Queue) -> EngineBuilder {
    let mut builder = Engine::builder();
    builder.request.given = Some((device.clone(), queue.clone()));
    builder
}

/// The optional features that let an engine use matrix units, which speed up joins in many
/// dimensions. Ask for them where your adapter has them all, and use [`engine_on_adapter`].
pub fn useful_features() -> wgpu::Features {
    crate::gpu::matrices::FEATURES
}

/// As [`engine_on`], for a `device` that was opened on `adapter`. Only an adapter tells which
/// matrices a device multiplies, so only this engine can use the [`useful_features`].
///
/// ```
/// use simjoin::interop::{self, wgpu};
///
/// let instance = wgpu::Instance::default();
/// let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
/// let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
/// let engine = interop::engine_on_adapter(&adapter, &device, &queue).build()?;
/// # Ok::<(), simjoin::Error>(())
/// ```
pub fn engine_on_adapter(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    queue: &wgpu::Queue,
) -> EngineBuilder {
    let mut builder = engine_on(device, queue);
    builder.request.given_adapter = Some(adapter.clone());
    builder
}

/// The engine's device and queue. This opens the device if need be, a software one included.
///
/// # Errors
/// If there is no adapter, or the engine is set to the CPU.
pub fn device_of(engine: &Engine) -> Result<(wgpu::Device, wgpu::Queue)> {
    engine.0.gpu().map(|gpu| (gpu.device.clone(), gpu.queue.clone()))
}
