//! simjoin on Bevy's device, with no window: an exact join of a Bevy buffer, and a recorded frame.

use bevy_app::{App, Startup, TaskPoolPlugin};
use bevy_ecs::error::Result;
use bevy_ecs::system::Res;
use bevy_render::RenderPlugin;
use bevy_render::render_resource::{BufferInitDescriptor, BufferUsages};
use bevy_render::renderer::{RenderDevice, RenderQueue};
use simjoin::interop::{self, BufferPoints, FrameReport, FrameSearch, wgpu};
use simjoin::{Device, Euclidean};

const SIDE: usize = 20;

fn main() {
    let mut app = App::new();
    app.add_plugins((
        TaskPoolPlugin::default(),
        bevy_time::TimePlugin,
        bevy_asset::AssetPlugin::default(),
    ));
    app.add_plugins((bevy_window::WindowPlugin::default(), RenderPlugin::default()));
    app.add_plugins((bevy_image::ImagePlugin::default(), bevy_mesh::MeshPlugin));
    app.add_systems(Startup, join_a_lattice);
    while app.plugins_state() == bevy_app::PluginsState::Adding {
        std::thread::yield_now();
    }
    app.finish();
    app.world_mut().run_schedule(Startup);
}

fn join_a_lattice(device: Res<RenderDevice>, queue: Res<RenderQueue>) -> Result {
    let engine = interop::engine_on(device.wgpu_device(), &queue).device(Device::Gpu).build()?;
    let lattice: Vec<[f32; 4]> = (0..SIDE.pow(3))
        .map(|at| [at % SIDE, at / SIDE % SIDE, at / SIDE / SIDE, 0].map(|it| it as f32))
        .collect();
    let contents = bytemuck::cast_slice(&lattice);
    let buffer = device.create_buffer_with_data(&BufferInitDescriptor {
        label: None,
        contents,
        usage: BufferUsages::STORAGE,
    });
    let (points, predicate) =
        (BufferPoints::new(&buffer, lattice.len(), 3).stride(16), Euclidean.within(1.0));

    let rows = interop::neighbors_on_device(engine.self_join(&points.vectors(&engine)?, predicate))
        .wait()?;
    assert_eq!(rows.entry_count() as usize, 6 * SIDE * SIDE * (SIDE - 1));

    let mut search =
        FrameSearch::builder(3, lattice.len()).neighbor_capacity(50_000).build(&engine)?;
    let (size, usage) =
        (search.report_buffer().size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let copy = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    search.record(&mut encoder, points, predicate)?;
    encoder.copy_buffer_to_buffer(search.report_buffer(), 0, &copy, 0, size);
    queue.submit([encoder.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., |_| {});
    device.poll(wgpu::PollType::wait_indefinitely())?;
    let report = FrameReport::from_bytes(&copy.get_mapped_range(..)?)?;
    assert!(report.finished() && report.needed_capacity() == rows.entry_count());

    println!(
        "{} neighbours on Bevy's {}, exactly and in a frame",
        rows.entry_count(),
        rows.stats().device()
    );
    Ok(())
}
