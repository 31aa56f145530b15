//! Moves particles with a neighbour search recorded into each frame, and saves a picture of them:
//! `cargo run --release --example particles [FILE.png [FRAMES]]`. A software adapter will do.

use std::error::Error;
use std::fs::File;

use simjoin::Euclidean;
use simjoin::interop::{self, BufferPoints, FrameReport, FrameSearch, wgpu};
use wgpu::util::DeviceExt;

type Outcome<T> = Result<T, Box<dyn Error>>;
/// A position and a velocity.
type Particle = [f32; 4];

const PARTICLES: usize = 12_000;
const RADIUS: f64 = 0.035;
const COLOURS: [[u8; 3]; 4] = [[255, 190, 60], [70, 190, 255], [255, 90, 130], [120, 230, 140]];
const PICTURE_SIDE: usize = 900;

fn main() -> Outcome<()> {
    let path = std::env::args().nth(1).unwrap_or("particles.png".into());
    let frames: u32 = std::env::args().nth(2).map_or(Ok(150), |frames| frames.parse())?;

    // The application owns the device, and simjoin is its guest.
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let engine = interop::engine_on(&device, &queue).build()?;
    let mut search = FrameSearch::builder(2, PARTICLES).build(&engine)?;

    let mut random = fastrand::Rng::with_seed(1);
    let start: Vec<Particle> =
        (0..PARTICLES).map(|_| [random.f32(), random.f32(), 0.0, 0.0]).collect();
    let particles = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: Some("particles"),
        contents: bytemuck::cast_slice(&start),
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
    });
    let positions =
        BufferPoints::new(&particles, PARTICLES, 2).stride(size_of::<Particle>() as u64);
    let (step, own_bindings) = step_pipeline(&device, search.visits(), &particles);

    for _ in 0..frames {
        let mut encoder = device.create_command_encoder(&Default::default());
        search.record(&mut encoder, positions, Euclidean.within(RADIUS))?;
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&step);
        pass.set_bind_group(0, &own_bindings, &[]);
        pass.set_bind_group(1, search.visits().bind_group(), &[]);
        pass.dispatch_workgroups(PARTICLES.div_ceil(64) as u32, 1, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }

    let report = FrameReport::from_bytes(&read(&device, &queue, search.report_buffer())?)?;
    if !report.finished() {
        return Err("the last frame did not finish".into());
    }
    save_picture(&path, &read(&device, &queue, &particles)?)?;
    println!(
        "Moved {PARTICLES} particles for {frames} frames on {}; see {path}",
        adapter.get_info().name
    );
    Ok(())
}

fn step_pipeline(
    device: &wgpu::Device,
    visits: &interop::Accessors,
    particles: &wgpu::Buffer,
) -> (wgpu::ComputePipeline, wgpu::BindGroup) {
    let source = wgpu::ShaderSource::Wgsl((visits.wgsl(1) + include_str!("step.wgsl")).into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let ty = wgpu::BufferBindingType::Storage { read_only: false };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let entries = &[wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    }];
    let own_layout =
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let bind_group_layouts = &[Some(&own_layout), Some(visits.layout())];
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts,
        immediate_size: 0,
    });
    let constants = &[("RADIUS", RADIUS), ("KINDS", COLOURS.len() as f64)];
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout),
        module: &module,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
        cache: None,
    });
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource: particles.as_entire_binding() }];
    (
        pipeline,
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &own_layout,
            entries,
        }),
    )
}

fn read(device: &wgpu::Device, queue: &wgpu::Queue, buffer: &wgpu::Buffer) -> Outcome<Vec<u8>> {
    let (size, usage) =
        (buffer.size(), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
    let copy = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, size);
    queue.submit([encoder.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., |_| {});
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(copy.get_mapped_range(..)?.to_vec())
}

fn save_picture(path: &str, particles: &[u8]) -> Outcome<()> {
    let mut pixels = vec![[12, 14, 24]; PICTURE_SIDE * PICTURE_SIDE];
    for (bytes, colour) in particles.chunks(size_of::<Particle>()).zip(COLOURS.into_iter().cycle())
    {
        let [x, y, ..] = bytemuck::pod_read_unaligned::<Particle>(bytes)
            .map(|at| (at * (PICTURE_SIDE - 2) as f32) as usize);
        for row in [y, y + 1] {
            pixels[row * PICTURE_SIDE + x..][..2].fill(colour);
        }
    }
    let mut picture =
        png::Encoder::new(File::create(path)?, PICTURE_SIDE as u32, PICTURE_SIDE as u32);
    picture.set_color(png::ColorType::Rgb);
    Ok(picture.write_header()?.write_image_data(pixels.as_flattened())?)
}
