//! Which way points take from a caller's buffer. Either gives the same result, so only this shows.

use wgpu::util::DeviceExt;

use crate::api::interop::{BufferPoints, neighbors_on_device};
use crate::base::budget::LEAST_BUDGET;
use crate::data::vectors::device_source;
use crate::{Algorithm, Engine, Euclidean};

#[test]
fn points_visit_the_host_only_if_they_need_centring_or_folding() {
    for (last, stays_on_device) in [(7.0f32, true), (1e9, false)] {
        let engine = Engine::builder().device(crate::Device::Gpu).build().unwrap();
        let gpu = engine.0.gpu().unwrap();
        let values: Vec<f32> = (0..999).map(|at| at as f32).chain([last]).collect();
        let (contents, usage) = (bytemuck::cast_slice(&values), wgpu::BufferUsages::STORAGE);
        let buffer = gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        });
        let points = BufferPoints::new(&buffer, 1000, 1).vectors(&engine).unwrap();
        let rows =
            neighbors_on_device(engine.self_join(&points, Euclidean.within(1.0))).wait().unwrap();

        let [_, download, _, pack] =
            device_source::variants().map(|variant| gpu.has_compiled(&variant));
        assert_eq!((pack, download), (stays_on_device, !stays_on_device));
        assert_eq!(rows.entry_count(), 2 * if stays_on_device { 998 + 3 } else { 998 });
        // The device finds out for itself that these are integers, whose ties need no recheck.
        assert!(!stays_on_device || rows.stats().rechecks() == 0);
    }
}

#[test]
fn points_reach_the_host_between_passes_that_each_lease_the_whole_budget() {
    let builder = Engine::builder().device(crate::Device::Gpu).device_budget(LEAST_BUDGET);
    let engine = builder.build().unwrap();
    let gpu = engine.0.gpu().unwrap();
    // The gaps are equal but for rounding, so the host has to order nearly every row.
    let lattice = (0..900).flat_map(|at| [at % 9, at / 9 % 10, at / 90]);
    let values: Vec<f32> = lattice.map(|steps| steps as f32 * 0.1).collect();
    let (contents, usage) = (bytemuck::cast_slice(&values), wgpu::BufferUsages::STORAGE);
    let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
    let buffer = gpu.device.create_buffer_init(&descriptor);
    let points = BufferPoints::new(&buffer, 900, 3).vectors(&engine).unwrap();
    let join = engine.self_join(&points, Euclidean.nearest(5)).algorithm(Algorithm::Tree);
    assert_eq!(neighbors_on_device(join).wait().unwrap().entry_count(), 900 * 5);
    let [_, download, ..] = device_source::variants();
    assert!(gpu.has_compiled(&download));
}
