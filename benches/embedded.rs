//! Times a join whose input and result stay on the GPU, and a recorded frame.
//!
//! `cargo bench --bench embedded -- FILE RADIUS join|frame`, where FILE holds bare f32 values in
//! three dimensions. Prints a line of JSON for each way: the median of five runs after one more.

use std::error::Error;
use std::time::Instant;

use simjoin::interop::{self, BufferPoints, FrameReport, FrameSearch, wgpu};
use simjoin::{Device, Engine, Euclidean};
use wgpu::util::DeviceExt;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [file, radius, mode] = &arguments[..] else {
        println!("usage: cargo bench --bench embedded -- FILE RADIUS join|frame");
        return Ok(());
    };
    let (contents, predicate) = (std::fs::read(file)?, Euclidean.within(radius.parse()?));
    let engine = Engine::builder().device(Device::Gpu).build()?;
    let (device, queue) = interop::device_of(&engine)?;
    let usage = wgpu::BufferUsages::STORAGE;
    let buffer = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &contents,
        usage,
    });
    let len = contents.len() / 12;
    let points = BufferPoints::new(&buffer, len, 3);
    let join = engine.self_join(&points.vectors(&engine)?, predicate.clone());

    if mode == "join" {
        for (name, join, replaces) in [
            ("unordered rows on the GPU", join.clone().unordered(), false),
            ("unordered rows, replacing the last", join.clone().unordered(), true),
            ("sorted rows on the GPU", join.clone(), false),
            ("sorted rows, replacing the last", join, true),
        ] {
            let (seconds, rows) = median(&device, replaces, |last| {
                let task = match last {
                    Some(last) => interop::neighbors_on_device_reusing(join.clone(), last),
                    None => interop::neighbors_on_device(join.clone()),
                };
                Ok(task.wait()?)
            })?;
            let stages = rows
                .stats()
                .stage_seconds()
                .map(|(stage, seconds)| format!(r#", "{stage}": {seconds:.4}"#));
            print(name, rows.entry_count(), seconds, &stages.collect::<String>());
        }
        return Ok(());
    }

    let entries = 2 * join.count().wait()?.get() as usize;
    for (name, capacity) in
        [("a frame with lists", entries + entries / 8), ("a frame's grid alone", 0)]
    {
        let mut search = FrameSearch::builder(3, len).neighbor_capacity(capacity).build(&engine)?;
        let (size, usage) = (
            search.report_buffer().size(),
            wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        );
        let copy = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        let (seconds, _) = median(&device, false, |_| {
            let mut encoder = device.create_command_encoder(&Default::default());
            search.record(&mut encoder, points, predicate.clone())?;
            encoder.copy_buffer_to_buffer(search.report_buffer(), 0, &copy, 0, size);
            queue.submit([encoder.finish()]);
            Ok(device.poll(wgpu::PollType::wait_indefinitely())?)
        })?;
        copy.map_async(wgpu::MapMode::Read, .., |_| {});
        device.poll(wgpu::PollType::wait_indefinitely())?;
        let report = FrameReport::from_bytes(&copy.get_mapped_range(..)?)?;
        if !report.finished()
            || report.overflowed()
            || (capacity > 0 && report.needed_capacity() < entries)
        {
            return Err(format!("a bad frame: {report:?}").into());
        }
        print(name, report.needed_capacity() as u64, seconds, "");
    }
    Ok(())
}

/// `run` gets the last run's result if that is `handed_on`.
fn median<T>(
    device: &wgpu::Device,
    handed_on: bool,
    mut run: impl FnMut(Option<T>) -> Outcome<T>,
) -> Outcome<(f64, T)> {
    let (mut last, mut times) = (run(None)?, Vec::new());
    for _ in 0..5 {
        let handed = handed_on.then_some(last);
        // Freeing the last result is no part of the next join.
        device.poll(wgpu::PollType::wait_indefinitely())?;
        let start = Instant::now();
        last = run(handed)?;
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok((times[2], last))
}

fn print(name: &str, entries: u64, seconds: f64, more: &str) {
    println!(
        r#"{{"output": "{name}", "results": {}, "seconds": {seconds:.5}{more}}}"#,
        entries / 2
    );
}
