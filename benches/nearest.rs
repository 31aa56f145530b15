//! Times a self-join for the k nearest, and checks sampled rows against a naive search.
//!
//! `cargo bench --bench nearest -- FILE DIMENSIONS K DEVICE [WAY]..`, where FILE holds bare f32
//! values. A way is `ALGORITHM[:TUNING]`, `plain` for no optional feature, or `on-device`. Prints a
//! line of JSON for each: the median of three runs after one that is not timed.

mod common;

use std::error::Error;
use std::time::Instant;

use rayon::prelude::*;
use simjoin::interop::{self, BufferPoints, DeviceNeighbors, wgpu};
use simjoin::{Engine, Euclidean, Neighbors, Stats, Vectors};
use wgpu::util::DeviceExt;

type Outcome<T> = Result<T, Box<dyn Error>>;

const CHECKED_ROWS: usize = 64;

fn main() -> Outcome<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [file, dimensions, k, device, ways @ ..] = &arguments[..] else {
        println!("usage: cargo bench --bench nearest -- FILE DIMENSIONS K DEVICE [WAY]..");
        return Ok(());
    };
    let coordinates: Vec<f32> =
        std::fs::read(file)?.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect();
    let (dimensions, k) = (dimensions.parse()?, k.parse()?);
    let builder = Engine::builder().device(device.parse()?);
    let (usual, len) = (builder.clone().build()?, coordinates.len() / dimensions);
    let naive = |row| (row as u32, naive_row(&coordinates, dimensions, row, k));
    let expected: Vec<_> =
        (0..len).into_par_iter().step_by(len.div_ceil(CHECKED_ROWS)).map(naive).collect();

    for way in ways.iter().map(String::as_str).chain(ways.is_empty().then_some("auto")) {
        if way == "on-device" {
            let (device, usage) = (interop::device_of(&usual)?.0, wgpu::BufferUsages::STORAGE);
            let contents = bytemuck::cast_slice(&coordinates);
            let buffer = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            });
            let points = BufferPoints::new(&buffer, len, dimensions).vectors(&usual)?;
            let join = usual.self_join(&points, Euclidean.nearest(k));
            let run = || Ok(interop::neighbors_on_device(join.clone()).wait()?);
            let (timed, rows) = median(run, DeviceNeighbors::stats, Some(&device))?;
            common::print(way, rows.entry_count(), &timed);
            continue;
        }
        let (algorithm, tuning) = way.split_once(':').unwrap_or((way, ""));
        let (engine, algorithm) = match algorithm {
            "plain" => (builder.clone().optional_features(false).build()?, "auto"),
            _ => (usual.clone(), algorithm),
        };
        let run = || {
            let join =
                engine.self_join(&Vectors::new(&coordinates, dimensions)?, Euclidean.nearest(k));
            Ok(join
                .algorithm(algorithm.parse()?)
                .tuning(tuning.parse()?)
                .distances()
                .neighbors()
                .wait()?)
        };
        let (timed, rows) = median(run, Neighbors::stats, None)?;
        if let Some((row, _)) =
            expected.iter().find(|(row, entries)| entries_of(&rows, *row) != *entries)
        {
            return Err(format!("{way}: row {row} is wrong").into());
        }
        common::print(way, rows.ids().len() as u64, &timed);
    }
    Ok(())
}

fn naive_row(coordinates: &[f32], dimensions: usize, row: usize, k: usize) -> Vec<(f64, u32)> {
    let (query, mut nearest) = (&coordinates[row * dimensions..][..dimensions], Vec::new());
    for (id, point) in (0..).zip(coordinates.chunks(dimensions)).filter(|&(id, _)| id != row as u32)
    {
        let gaps = query.iter().zip(point).map(|(&a, &b)| f64::from(a) - f64::from(b));
        let entry = (gaps.fold(0.0, |sum, gap| sum + gap * gap).sqrt(), id);
        nearest.insert(nearest.partition_point(|known| *known < entry), entry);
        nearest.truncate(k);
    }
    nearest
}

fn entries_of(rows: &Neighbors, row: u32) -> Vec<(f64, u32)> {
    rows.row_distances(row)
        .into_iter()
        .flatten()
        .copied()
        .zip(rows.row(row).iter().copied())
        .collect()
}

/// With the median run's statistics, and the last one's result.
fn median<T>(
    run: impl Fn() -> Outcome<T>,
    stats: fn(&T) -> &Stats,
    holder: Option<&wgpu::Device>,
) -> Outcome<((f64, Stats), T)> {
    let (mut last, mut runs) = (run()?, Vec::new());
    for _ in 0..3 {
        // Freeing the last result is no part of the next join.
        drop(last);
        holder.map(|device| device.poll(wgpu::PollType::wait_indefinitely())).transpose()?;
        let start = Instant::now();
        last = run()?;
        runs.push((start.elapsed().as_secs_f64(), stats(&last).clone()));
    }
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok((runs.swap_remove(1), last))
}
