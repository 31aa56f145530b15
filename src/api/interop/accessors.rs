//! WGSL for callers' shaders, with the bindings that it reads.

use crate::base::error::Result;
use crate::candidates::vectors::device::grid_build::lookup_variant;
use crate::gpu::bindings::Bindings;
use crate::gpu::compose::Variant;
use crate::gpu::memory::Buffer;
use crate::gpu::{Gpu, shader_struct};

shader_struct! {
    pub struct RowCount as "RowCount" {
        rows: u32,
    }
}

pub fn rows_variant(recorded: bool) -> Variant {
    Variant::of("api/rows.wgsl").with("RECORDED", recorded)
}

pub fn visit_variant(dimensions: usize) -> Variant {
    lookup_variant("api/visit.wgsl", dimensions)
}

/// WGSL functions that read something on the GPU, and the bind group that they read it from.
///
/// Put [`wgsl`](Self::wgsl) before your shader's source, [`layout`](Self::layout) in its pipeline
/// layout, and set [`bind_group`](Self::bind_group) when you run it. The functions are stable; the
/// buffers behind them and all else in the text are not. Every name in it starts with `simjoin_` or
/// `Simjoin`. A pipeline made for one result also takes any other of the same kind and dimension.
///
/// ```
/// use simjoin::interop::{self, FrameSearch, wgpu};
///
/// let engine = simjoin::Engine::new();
/// let search = FrameSearch::builder(3, 1000).neighbor_capacity(50_000).build(&engine)?;
/// let own = "fn is_lonely(id: u32) -> bool { return simjoin_neighbor_count(id) == 0; }";
/// let source = wgpu::ShaderSource::Wgsl((search.rows().unwrap().wgsl(1) + own).into());
/// let (device, _) = interop::device_of(&engine)?;
/// device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
/// # Ok::<(), simjoin::Error>(())
/// ```
///
/// # Rows
///
/// ```wgsl
/// fn simjoin_row_count() -> u32
/// fn simjoin_neighbor_count(row: u32) -> u32           // 0 past the last row
/// fn simjoin_neighbor(row: u32, number: u32) -> u32    // for a number below the row's count
/// fn simjoin_row_is_short(row: u32) -> bool            // a recorded frame ran out of room
/// ```
///
/// # Visits
///
/// ```wgsl
/// fn simjoin_point_count() -> u32
/// fn simjoin_visit_point(id: u32) -> SimjoinVisit             // leaves out the point itself
/// fn simjoin_visit_position(position: vec3f) -> SimjoinVisit  // ignores unused axes
/// fn simjoin_next(visit: ptr<function, SimjoinVisit>) -> bool
///
/// var visit = simjoin_visit_point(id);
/// while simjoin_next(&visit) {
///     // visit.id: u32; visit.offset: vec3f, from the centre to the neighbour; visit.distance: f32
/// }
/// ```
///
/// A visit sees the points as they were recorded, so your shader may move them meanwhile.
#[derive(Clone, Debug)]
pub struct Accessors {
    variant: Variant,
    layout: wgpu::BindGroupLayout,
    bind_group: wgpu::BindGroup,
}

impl Accessors {
    pub(super) fn new(gpu: &Gpu, variant: Variant, buffers: &[(&str, &Buffer)]) -> Result<Self> {
        let (composed, stages) =
            (variant.compose(), wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::VERTEX_FRAGMENT);
        gpu.guarded(|| {
            let bindings = Bindings::new(&gpu.device, &composed, stages);
            Self {
                variant,
                bind_group: bindings.bind(&gpu.device, buffers),
                layout: bindings.layout,
            }
        })
    }

    /// The functions, reading from bind group number `group`.
    pub fn wgsl(&self, group: u32) -> String {
        self.variant.compose_for_caller(group)
    }

    /// The layout of that group: read-only buffers, visible to compute, vertex and fragment shaders.
    pub fn layout(&self) -> &wgpu::BindGroupLayout {
        &self.layout
    }

    /// The group itself. It keeps its buffers alive.
    pub fn bind_group(&self) -> &wgpu::BindGroup {
        &self.bind_group
    }
}
