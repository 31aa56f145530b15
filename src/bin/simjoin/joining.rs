//! Runs a join as the flags say, and writes its result.

use std::io::IsTerminal;
use std::time::Instant;

use simjoin::{Engine, Join, Measure, Predicate};

use crate::arguments::{Output, Run};
use crate::failure::Outcome;
use crate::output::{Destination, Labels, PairWriter};
use crate::report::{Summary, progress_bar};

/// What a command has worked out, apart from the join itself.
pub struct Request<'r> {
    pub output: &'r Output,
    pub run: &'r Run,
    pub k: Option<usize>,
    /// Whether to print the hybrid's parameters, and no pairs.
    pub calibrate: bool,
    pub is_similarity: bool,
    pub labels: [Labels<'r>; 2],
}

impl Request<'_> {
    /// The right side is `None` in a self-join.
    pub fn join<'a, M: Measure>(
        &self,
        predicate: Predicate<M>,
        sides: impl Fn() -> Outcome<(M::Items<'a>, Option<M::Items<'a>>)>,
    ) -> Outcome {
        // Bad input is reported before the slow opening of a GPU.
        sides()?;
        let predicate = self.k.map_or(predicate, |k| predicate.nearest(k));
        self.write(&|engine| {
            Ok(match sides()? {
                (left, Some(right)) => engine.join(&left, &right, predicate),
                (left, None) => engine.self_join(&left, predicate),
            })
        })
    }

    fn write<'a>(&self, start: &dyn Fn(&Engine) -> Outcome<Join<'a>>) -> Outcome {
        let Self { output, run, .. } = self;
        let mut destination = Destination::open(output.out.as_deref())?;
        let engine = run.engine()?;
        let streams = output.unordered && !output.count && run.repeat.is_none();
        let rows_reach_terminal =
            streams && output.out.is_none() && std::io::stdout().is_terminal();
        let join = || -> Outcome<Join> {
            let mut join = start(&engine)?;
            join = if output.distances { join.distances() } else { join };
            join = if output.unordered { join.unordered() } else { join };
            join = if rows_reach_terminal { join } else { join.on_progress(progress_bar()) };
            Ok(join.algorithm(run.algorithm).tuning(run.tune.clone().unwrap_or_default()))
        };

        if self.calibrate {
            destination.write(format!("{}\n", join()?.calibrate_hybrid().wait()?).as_bytes())?;
            return destination.finish();
        }
        let summary = if output.count {
            let (count, seconds) = timed(run.repeat, || Ok(join()?.count().wait()?))?;
            destination.write(format!("{}\n", count.get()).as_bytes())?;
            destination.finish()?;
            Summary { results: count.get(), seconds, stats: count.stats().clone() }
        } else {
            let header = Some(match (output.distances, self.is_similarity) {
                (false, _) => "left,right\n",
                (true, false) => "left,right,distance\n",
                (true, true) => "left,right,similarity\n",
            });
            let mut writer = PairWriter { destination, labels: self.labels, header };
            let summary = if streams {
                stream(join()?, &mut writer)?
            } else if self.k.is_some() {
                let (rows, seconds) = timed(run.repeat, || Ok(join()?.neighbors().wait()?))?;
                writer.write_rows(&rows)?;
                Summary { results: rows.ids().len() as u64, seconds, stats: rows.stats().clone() }
            } else {
                let (pairs, seconds) = timed(run.repeat, || Ok(join()?.pairs().wait()?))?;
                writer.write(&pairs)?;
                Summary { results: pairs.len() as u64, seconds, stats: pairs.stats().clone() }
            };
            writer.finish()?;
            summary
        };
        summary.print(output.stats);
        Ok(())
    }
}

/// Writes each batch as it comes. Only the join's own time is counted.
fn stream(join: Join, writer: &mut PairWriter) -> Outcome<Summary> {
    let (mut batches, mut results, mut seconds) = (join.batches(), 0, 0.0);
    loop {
        let (batch, taken) = timed(None, || Ok(batches.next().transpose()?))?;
        seconds += taken;
        let Some(pairs) = batch else {
            return Ok(Summary { results, seconds, stats: batches.stats() });
        };
        results += pairs.len() as u64;
        writer.write(&pairs)?;
    }
}

/// The last result and its seconds; or, under `repeat`, the median of that many runs after the first.
fn timed<T>(repeat: Option<u32>, mut work: impl FnMut() -> Outcome<T>) -> Outcome<(T, f64)> {
    let mut once = || -> Outcome<(T, f64)> {
        let start = Instant::now();
        Ok((work()?, start.elapsed().as_secs_f64()))
    };
    let (mut last, mut times) = (once()?, Vec::new());
    for _ in 0..repeat.unwrap_or(0) {
        drop(last);
        last = once()?;
        times.push(last.1);
    }
    times.sort_by(f64::total_cmp);
    let median =
        (!times.is_empty()).then(|| times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]));
    Ok((last.0, median.unwrap_or(last.1)))
}
