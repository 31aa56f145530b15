//! What goes to standard error: warnings, the progress bar and the statistics.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use simjoin::{DeviceLoad, Progress, Stats};

const STEPS: u64 = 1000;
/// A join that ends sooner never draws, so that small jobs do not flicker.
const QUIET_START: Duration = Duration::from_millis(200);

/// Says that a `file` may not be read or written as its owner means. Every warning comes before the join,
/// so the statistics stay on the last line.
pub fn warn(file: &Path, warning: impl Display) {
    _ = writeln!(std::io::stderr(), "simjoin: warning: {}: {warning}", file.display());
}

/// A callback that draws a bar if standard error is a terminal, and clears it when dropped.
pub fn progress_bar() -> impl Fn(Progress) + Send + Sync {
    let template = ProgressStyle::with_template("joining {wide_bar} {percent:>3}%  {elapsed}");
    let style = template.unwrap_or_else(|_| ProgressStyle::default_bar());
    let (bar, start) = (
        ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear),
        Instant::now(),
    );
    move |progress| {
        if start.elapsed() > QUIET_START {
            bar.set_position((progress.fraction() * STEPS as f64) as u64);
        }
    }
}

pub struct Summary {
    pub results: u64,
    pub seconds: f64,
    pub stats: Stats,
}

impl Summary {
    pub fn print(&self, as_json: bool) {
        let stats = &self.stats;
        if let Some(cause) = stats.fallback() {
            _ = writeln!(std::io::stderr(), "simjoin: finished on the CPU, because {cause}");
        }
        for load in stats.device_loads() {
            if let Some(cause) = load.failure() {
                _ = writeln!(
                    std::io::stderr(),
                    "simjoin: finished without {}, because {cause}",
                    load.name()
                );
            }
        }
        if !as_json {
            return;
        }
        let stages: serde_json::Map<_, _> =
            stats.stage_seconds().map(|(name, seconds)| (name.into(), seconds.into())).collect();
        let load = |load: &DeviceLoad| {
            serde_json::json!({
                "name": load.name(),
                "batches": load.batches(),
                "seconds": load.seconds(),
            })
        };
        let json = serde_json::json!({
            "device": stats.device(),
            "algorithm": stats.algorithm().name(),
            "plan": stats.plan(),
            "fallback": stats.fallback(),
            "results": self.results,
            "seconds": self.seconds,
            "peak_device_bytes": stats.peak_device_bytes(),
            "candidates": stats.candidates(),
            "refinements": stats.refinements(),
            "distance_evaluations": stats.distance_evaluations(),
            "rechecks": stats.rechecks(),
            "gpu_queries": stats.gpu_queries(),
            "cpu_queries": stats.cpu_queries(),
            "redone_queries": stats.redone_queries(),
            "batches": stats.batches(),
            "gpu_batches": stats.gpu_batches(),
            "retries": stats.retries(),
            "block_pairs": stats.block_pairs(),
            "skipped_block_pairs": stats.skipped_block_pairs(),
            "device_loads": stats.device_loads().iter().map(load).collect::<Vec<_>>(),
            "load_balance": stats.load_balance(),
            "stage_seconds": stages,
        });
        _ = writeln!(std::io::stderr(), "{json}");
    }
}
