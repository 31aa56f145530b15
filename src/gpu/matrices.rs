//! Whether a device has matrix units that the kernels can use, and of which size.

use std::collections::HashMap;
use std::sync::Mutex;

use wgpu::{CooperativeScalarType, Features};

use super::compose::Variant;

pub const FEATURES: Features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX
    .union(Features::SHADER_F16)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER);
pub const WORKGROUP_BYTES: u32 = 20 << 10;

/// Which form of the matrix filter a join runs.
#[derive(Clone, Copy, Debug)]
pub struct MatrixKernel {
    /// The axes of its sketches.
    pub width: usize,
    /// Whether each query has a reach of its own, as in a search for the nearest.
    pub has_own_reaches: bool,
}

/// Square fragments of halves, summed in f32.
pub struct MatrixUnits {
    pub side: u32,
    /// The least and the most threads of a subgroup.
    pub subgroup: [u32; 2],
    /// Whether a fragment can be stored into an array of vectors, which Metal does not allow.
    pub stores_quads: bool,
    /// Whether each kernel that has been tried was as accurate as the margins assume.
    pub is_sound: Mutex<HashMap<Variant, bool>>,
}

impl MatrixUnits {
    /// Only its adapter knows which shapes a device multiplies.
    pub fn of(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Option<Self> {
        if !device.features().contains(FEATURES)
            || device.limits().max_compute_workgroup_storage_size < WORKGROUP_BYTES
        {
            return None;
        }
        let shapes = adapter.cooperative_matrix_properties();
        let has_side = |&side: &u32| {
            shapes.iter().any(|shape| {
                [shape.m_size, shape.n_size, shape.k_size] == [side; 3]
                    && shape.ab_type == CooperativeScalarType::F16
                    && shape.cr_type == CooperativeScalarType::F32
            })
        };
        let info = device.adapter_info();
        [16, 8].into_iter().find(has_side).map(|side| Self {
            side,
            subgroup: [info.subgroup_min_size, info.subgroup_max_size],
            stores_quads: info.backend == wgpu::Backend::Vulkan,
            is_sound: Mutex::default(),
        })
    }
}
