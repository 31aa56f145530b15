//! Times queries of a warm index for the 10 nearest by the cosine, and checks some against a naive search.
//!
//! `cargo bench --bench index -- FILE DEVICE`, where FILE is a .npy matrix of f32. The queries are its
//! first rows. Prints a line of JSON for a batch of 10,000 and one for single queries: the median of
//! several runs, after one that is not timed.

mod common;

use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::time::Instant;

use rayon::prelude::*;
use simjoin::{Cosine, Engine, Neighbors, Vectors};

type Outcome<T> = Result<T, Box<dyn Error>>;

const K: usize = 10;
const BATCH_LEN: usize = 10_000;
const CHECKED_ROWS: usize = 16;

fn main() -> Outcome<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [file, device] = &arguments[..] else {
        println!("usage: cargo bench --bench index -- FILE DEVICE");
        return Ok(());
    };
    let array = npyz::NpyFile::new(BufReader::new(File::open(file)?))?;
    let (&[len @ 1..=u64::MAX, dimensions], npyz::Order::C) = (array.shape(), array.order()) else {
        return Err("the file must hold a matrix in C order, with a row or more".into());
    };
    let (len, dimensions, values) = (len as usize, dimensions as usize, array.into_vec::<f32>()?);
    let engine = Engine::builder().device(device.parse()?).build()?;
    let index = engine.index(&Vectors::new(&values, dimensions)?, Cosine.nearest(K)).wait()?;
    let expected: Vec<_> = (0..len.min(CHECKED_ROWS))
        .into_par_iter()
        .map(|row| naive_row(&values, dimensions, row))
        .collect();

    for (output, queries, repeats) in [("batch", len.min(BATCH_LEN), 9), ("single", 1, 101)] {
        let mut runs = Vec::new();
        for run in 0..=repeats {
            // A single query is another row each time.
            let first = run % (len - queries + 1) * usize::from(queries == 1);
            let start = Instant::now();
            let rows = &values[first * dimensions..][..queries * dimensions];
            let found =
                index.join(&Vectors::new(rows, dimensions)?).distances().neighbors().wait()?;
            runs.push((start.elapsed().as_secs_f64(), found.stats().clone()));
            check(&found, expected.iter().skip(first).take(queries))?;
        }
        runs[1..].sort_by(|a, b| a.0.total_cmp(&b.0));
        common::print(output, (queries * K.min(len)) as u64, &runs[1 + repeats / 2]);
    }
    Ok(())
}

fn naive_row(values: &[f32], dimensions: usize, row: usize) -> Vec<u32> {
    let dot = |a: &[f32], b: &[f32]| {
        a.iter().zip(b).fold(0.0, |sum, (&a, &b)| sum + f64::from(a) * f64::from(b))
    };
    let (query, mut nearest) = (&values[row * dimensions..][..dimensions], Vec::new());
    let own = dot(query, query);
    for (id, point) in (0..).zip(values.chunks(dimensions)) {
        let similarity = dot(query, point) / (own * dot(point, point)).sqrt();
        let entry = (1.0 - similarity.clamp(-1.0, 1.0), id);
        nearest.insert(nearest.partition_point(|known| *known < entry), entry);
        nearest.truncate(K);
    }
    nearest.into_iter().map(|(_, id)| id).collect()
}

fn check<'e>(found: &Neighbors, expected: impl Iterator<Item = &'e Vec<u32>>) -> Outcome<()> {
    match (0..).zip(expected).find(|(row, ids)| found.row(*row) != &ids[..]) {
        Some((row, _)) => Err(format!("row {row} is wrong").into()),
        None => Ok(()),
    }
}
