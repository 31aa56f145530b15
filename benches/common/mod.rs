//! What the benchmarks of the k nearest share.

use simjoin::Stats;

/// Prints one timed run as the line of JSON that the scripts in `benches/compare` read.
pub fn print(output: &str, entries: u64, (seconds, stats): &(f64, Stats)) {
    let stages =
        stats.stage_seconds().map(|(stage, seconds)| format!(r#", "{stage}": {seconds:.6}"#));
    println!(
        r#"{{"output": "{output}", "results": {entries}, "seconds": {seconds:.6}, "algorithm": "{}", "batches": {}, "on_cpu": {}, "redone": {}, "peak_device_bytes": {}{}}}"#,
        stats.algorithm(),
        stats.batches(),
        stats.cpu_queries(),
        stats.redone_queries(),
        stats.peak_device_bytes(),
        stages.collect::<String>(),
    );
}
