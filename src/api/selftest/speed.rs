//! Times a few joins on a GPU and on the CPU, at a size that suits the machine.

use std::fmt;

use super::comparison::same;
use super::inputs::{points, typos};
use crate::base::runtime::Stopwatch;
use crate::{
    AnyItems, AnyMeasure, Engine, Euclidean, Jaccard, Levenshtein, Predicate, Result, Sets, Strings,
};

/// A job grows fourfold until the slower engine takes this long.
const ENOUGH_SECONDS: f64 = 0.15;
const MOST_ITEMS: usize = 1 << 20;

/// Makes a self-join of so many items.
type Job = fn(usize) -> Result<(AnyItems<'static>, Predicate<AnyMeasure>)>;

const JOBS: [(&str, Job); 5] = [
    ("3 axes, about 30 matches each", |count| {
        let radius = (7.5 / count as f64).cbrt();
        Ok((cloud(count, 3)?, Euclidean.within(radius).into_any()))
    }),
    ("3 axes, the 10 nearest", |count| Ok((cloud(count, 3)?, Euclidean.nearest(10).into_any()))),
    ("64 axes, within 2.3", |count| Ok((cloud(count, 64)?, Euclidean.within(2.3).into_any()))),
    ("texts within 2 edits", |count| {
        Ok((Strings::shared(typos(count))?.into(), Levenshtein.within(2).into_any()))
    }),
    ("sets at Jaccard 0.7", |count| {
        Ok((Sets::qgrams(&typos(count), 3)?.into(), Jaccard.at_least(0.7).into_any()))
    }),
];

/// Its coordinates fit f32, as most inputs' do.
fn cloud(count: usize, dimensions: usize) -> Result<AnyItems<'static>> {
    Ok(points(count, dimensions, |it| (it as f32).into())?.into())
}

/// By the name of the job.
pub type Timings = Vec<(&'static str, Result<Timing>)>;

#[derive(Clone, Debug)]
pub struct Timing {
    items: usize,
    gpu_seconds: f64,
    cpu_seconds: f64,
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [gpu, cpu] = [self.gpu_seconds, self.cpu_seconds].map(|seconds| 1e3 * seconds);
        write!(f, "{} items, GPU {gpu:.1} ms, CPU {cpu:.1} ms", self.items)
    }
}

pub fn run(gpu: &Engine, cpu: &Engine) -> Timings {
    JOBS.map(|(name, job)| (name, time(job, gpu, cpu))).into()
}

fn time(job: Job, gpu: &Engine, cpu: &Engine) -> Result<Timing> {
    let mut count = 1 << 10;
    loop {
        let (items, predicate) = job(count)?;
        let timed = |engine: &Engine| {
            let stopwatch = Stopwatch::start();
            let rows = engine.self_join(&items, predicate.clone()).neighbors().wait()?;
            Result::Ok((stopwatch.seconds(), rows.into_parts()))
        };
        // The first run compiles the kernels and allocates the buffers.
        timed(gpu)?;
        let ((gpu_seconds, found), (cpu_seconds, expected)) = (timed(gpu)?, timed(cpu)?);
        same("rows", found == expected)?;
        if gpu_seconds.max(cpu_seconds) >= ENOUGH_SECONDS || count >= MOST_ITEMS {
            return Ok(Timing { items: count, gpu_seconds, cpu_seconds });
        }
        count *= 4;
    }
}
