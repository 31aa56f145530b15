//! Times every output of a self-join on one data set, which the command line cannot.
//!
//! `cargo bench --bench outputs -- FILE DIMENSIONS RADIUS DEVICE`, where FILE holds bare f32 values.
//! Prints a line of JSON for each output: the median of three runs after one that is not timed.

use std::error::Error;
use std::time::Instant;

use simjoin::{Engine, Euclidean, Join, Stats, Vectors};

type Measured = (u64, Stats);

/// A join that takes longer is timed once.
const LONG_SECONDS: f64 = 0.6;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [file, dimensions, radius, device] = &arguments[..] else {
        println!("usage: cargo bench --bench outputs -- FILE DIMENSIONS RADIUS DEVICE");
        return Ok(());
    };
    let coordinates: Vec<f32> =
        std::fs::read(file)?.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect();
    let (dimensions, predicate) = (dimensions.parse()?, Euclidean.within(radius.parse()?));
    let engine = Engine::builder().device(device.parse()?).build()?;
    let join = || {
        Vectors::new(&coordinates, dimensions)
            .map(|points| engine.self_join(&points, predicate.clone()))
    };

    let of_pairs = |pairs: &simjoin::Pairs| (pairs.len() as u64, pairs.stats().clone());
    let of_rows = |rows: &simjoin::Neighbors| (rows.ids().len() as u64 / 2, rows.stats().clone());
    let unordered = time("unordered pairs", || join()?.unordered().pairs().wait(), of_pairs)?;
    time("sorted pairs", || join()?.pairs().wait(), of_pairs)?;
    time("sorted rows", || join()?.neighbors().wait(), of_rows)?;
    // In a long join, every output takes the time of the search.
    if unordered > LONG_SECONDS {
        return Ok(());
    }
    time("unordered rows", || join()?.unordered().neighbors().wait(), of_rows)?;
    time("count", || join()?.count().wait(), |count| (count.get(), count.stats().clone()))?;
    let total = |counts: &[u32]| counts.iter().map(|&count| u64::from(count)).sum::<u64>();
    time(
        "counts",
        || join()?.counts().wait(),
        |counts| (total(counts.as_slice()) / 2, counts.stats().clone()),
    )?;
    time("batches", || stream(join()?), Measured::clone)?;
    Ok(())
}

fn stream(join: Join) -> simjoin::Result<Measured> {
    let mut batches = join.batches();
    let pairs =
        batches.by_ref().map(|batch| Ok(batch?.len() as u64)).sum::<simjoin::Result<u64>>()?;
    Ok((pairs, batches.stats()))
}

fn time<T>(
    name: &str,
    run: impl Fn() -> simjoin::Result<T>,
    measure: impl Fn(&T) -> Measured,
) -> simjoin::Result<f64> {
    let mut runs: Vec<(f64, Measured)> = Vec::new();
    while runs.len() < if runs.get(1).is_some_and(|run| run.0 > LONG_SECONDS) { 2 } else { 4 } {
        let start = Instant::now();
        let result = run()?;
        runs.push((start.elapsed().as_secs_f64(), measure(&result)));
    }
    runs[1..].sort_by(|a, b| a.0.total_cmp(&b.0));
    let (seconds, (pairs, stats)) = &runs[runs.len() / 2];
    let stages: Vec<_> = stats
        .stage_seconds()
        .map(|(stage, seconds)| format!(r#""{stage}": {seconds:.4}"#))
        .collect();
    println!(
        r#"{{"output": "{name}", "results": {pairs}, "seconds": {seconds:.4}, "batches": {}, "retries": {}, {}}}"#,
        stats.batches(),
        stats.retries(),
        stages.join(", "),
    );
    Ok(*seconds)
}
