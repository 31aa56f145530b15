//! What an application does with wgpu: buffers, read-backs, and shaders that use the accessors.

use std::sync::mpsc::channel;

use simjoin::interop::{Accessors, BufferPoints, wgpu};
use simjoin::{Engine, Vectors};
use wgpu::BufferUsages as Usage;
use wgpu::util::DeviceExt;

use crate::oracle::Points;

/// Each copies row `r` to `ids[starts[r]..starts[r + 1]]`, and its length and flag to `lengths[r]`.
const PRELUDE: &str = "
@group(0) @binding(0) var<storage> starts: array<u32>;
@group(0) @binding(1) var<storage, read_write> lengths: array<u32>;
@group(0) @binding(2) var<storage, read_write> ids: array<u32>;
fn put(row: u32, number: u32, id: u32) {
    if starts[row] + number < starts[row + 1u] { ids[starts[row] + number] = id; }
}
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) at: vec3u) {
    if at.x + 1u < arrayLength(&starts) { lengths[at.x] = copy(at.x); }
}";

pub const READ_ROWS: &str = "
fn copy(row: u32) -> u32 {
    for (var n = 0u; n < simjoin_neighbor_count(row); n++) { put(row, n, simjoin_neighbor(row, n)); }
    return simjoin_neighbor_count(row) | select(0u, 1u << 31u, simjoin_row_is_short(row));
}";

pub const VISIT_POINTS: &str = "
fn copy(row: u32) -> u32 {
    var n = 0u;
    var visit = simjoin_visit_point(row);
    while simjoin_next(&visit) { put(row, n, visit.id); n++; }
    return n;
}";

#[derive(Clone)]
pub struct App {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

#[derive(Debug, PartialEq)]
pub struct Row {
    pub ids: Vec<u32>,
    pub short: bool,
}

impl App {
    pub fn of(engine: &Engine) -> Self {
        let (device, queue) = simjoin::interop::device_of(engine).unwrap();
        Self { device, queue }
    }

    pub fn open(backends: wgpu::Backends, required_limits: wgpu::Limits) -> Self {
        let descriptor = wgpu::InstanceDescriptor {
            backends,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty().with_env(),
            ..descriptor
        });
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
            .expect("the tests need an adapter");
        let (device, queue) = pollster::block_on(
            adapter
                .request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() }),
        )
        .unwrap();
        Self { device, queue }
    }

    pub fn buffer<T: bytemuck::Pod>(&self, values: &[T], usage: Usage) -> wgpu::Buffer {
        let contents = if values.is_empty() { &[0; 4] } else { bytemuck::cast_slice(values) };
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }

    pub fn storage<T: bytemuck::Pod>(&self, values: &[T]) -> wgpu::Buffer {
        self.buffer(values, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    /// The points in a buffer, with NaN before and between them.
    pub fn vectors(&self, engine: &Engine, points: &Points) -> Vectors<'static> {
        let padded = |row: &[f64]| {
            row.iter().map(|&value| value as f32).chain([f32::NAN]).collect::<Vec<_>>()
        };
        let values: Vec<f32> = [f32::NAN; 67]
            .into_iter()
            .chain(points.values.chunks(points.dimensions).flat_map(padded))
            .collect();
        let buffer = self.storage(&values);
        let layout = BufferPoints::new(&buffer, points.len(), points.dimensions);
        layout.offset(4 * 67).stride(4 * points.dimensions as u64 + 4).vectors(engine).unwrap()
    }

    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    pub fn read(&self, buffer: &wgpu::Buffer) -> Vec<u32> {
        let usage = Usage::MAP_READ | Usage::COPY_DST;
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage,
            mapped_at_creation: false,
        });
        self.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, buffer.size()));
        let (sender, mapped) = channel();
        copy.map_async(wgpu::MapMode::Read, .., move |outcome| sender.send(outcome).unwrap());
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        mapped.recv().unwrap().unwrap();
        bytemuck::cast_slice(&copy.get_mapped_range(..).unwrap()).to_vec()
    }

    /// A pipeline whose `copy` function reads `accessors`, or any others of their kind.
    pub fn reader(&self, accessors: &Accessors, copy: &str) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl([&accessors.wgsl(1), PRELUDE, copy].concat().into());
        let module =
            self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let entry = |binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding == 0 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let own = self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &[0, 1, 2].map(entry),
        });
        let bind_group_layouts = &[Some(&own), Some(accessors.layout())];
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts,
            immediate_size: 0,
        });
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// Records one run of a reader, and returns its `lengths` and `ids`.
    pub fn record_reading(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        (reader, accessors): (&wgpu::ComputePipeline, &Accessors),
        starts: &[u32],
    ) -> [wgpu::Buffer; 2] {
        let rows = starts.len() - 1;
        let buffers = [starts, &vec![0; rows], &vec![0; starts[rows] as usize]]
            .map(|words| self.storage(words));
        let entries: Vec<_> = (0..)
            .zip(&buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let own = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &reader.get_bind_group_layout(0),
            entries: &entries,
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(reader);
        pass.set_bind_group(0, &own, &[]);
        pass.set_bind_group(1, accessors.bind_group(), &[]);
        pass.dispatch_workgroups(rows.div_ceil(64) as u32, 1, 1);
        let [_, lengths, ids] = buffers;
        [lengths, ids]
    }

    /// The first `rows` rows, as a caller's shader sees them.
    pub fn rows(&self, reading: (&wgpu::ComputePipeline, &Accessors), rows: usize) -> Vec<Row> {
        let run = |starts: &[u32], wanted: usize| {
            let mut buffers = None;
            self.submit(|encoder| buffers = Some(self.record_reading(encoder, reading, starts)));
            self.read(&buffers.unwrap()[wanted])
        };
        let (lengths, mut starts) = (run(&vec![0; rows + 1], 0), vec![0]);
        lengths[..rows]
            .iter()
            .for_each(|len| starts.push(starts[starts.len() - 1] + (len & !(1 << 31))));
        let ids = run(&starts, 1);
        (0..rows)
            .map(|row| Row {
                ids: ids[starts[row] as usize..starts[row + 1] as usize].to_vec(),
                short: lengths[row] >> 31 == 1,
            })
            .collect()
    }
}
