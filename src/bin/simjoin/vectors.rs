//! `simjoin radius` and `simjoin knn`.

use std::io::IsTerminal;
use std::time::Instant;

use simjoin::{Chebyshev, Cosine, Engine, Euclidean, Join, Manhattan, Measure, Predicate};

use crate::arguments::{Metric, Nearest, VectorJoin};
use crate::failure::{Failure, Outcome};
use crate::input::Input;
use crate::output::{Destination, PairWriter};
use crate::report::{Summary, progress_bar};

pub fn run(arguments: &VectorJoin, nearest: Option<&Nearest>) -> Outcome {
    let (output, radius) = (&arguments.output, arguments.radius.unwrap_or(f64::INFINITY));
    let k = nearest.map(|nearest| nearest.k);
    let (metric, header) = match (arguments.metric, arguments.min_similarity) {
        (metric, None) => (metric.unwrap_or(Metric::Euclidean), "left,right,distance\n"),
        (None | Some(Metric::Cosine), Some(_)) => (Metric::Cosine, "left,right,similarity\n"),
        _ => return Err(Failure::Usage("only --metric cosine has a --min-similarity".into())),
    };
    let (left, right) =
        Input::read_both(&arguments.left, arguments.right.as_deref(), &arguments.tables)?;
    // Bad values are reported before the slow opening of a GPU.
    for input in right.iter().chain([&left]) {
        input.vectors()?;
    }
    let mut destination = Destination::open(output.out.as_deref())?;
    let engine = arguments.run.engine()?;

    let streams = output.unordered && !output.count && arguments.run.repeat.is_none();
    let rows_reach_terminal = streams && output.out.is_none() && std::io::stdout().is_terminal();
    let join = || -> Outcome<Join> {
        let sides = (left.vectors()?, right.as_ref().map(Input::vectors).transpose()?);
        let mut join = match (metric, arguments.min_similarity) {
            (_, Some(least)) => start(&engine, sides, k, Cosine.at_least(least)),
            (Metric::Euclidean, _) => start(&engine, sides, k, Euclidean.within(radius)),
            (Metric::Manhattan, _) => start(&engine, sides, k, Manhattan.within(radius)),
            (Metric::Chebyshev, _) => start(&engine, sides, k, Chebyshev.within(radius)),
            (Metric::Cosine, _) => start(&engine, sides, k, Cosine.within(radius)),
        };
        join = if output.distances { join.distances() } else { join };
        join = if output.unordered { join.unordered() } else { join };
        join = if rows_reach_terminal { join } else { join.on_progress(progress_bar()) };
        Ok(join
            .algorithm(arguments.run.algorithm)
            .tuning(arguments.run.tune.clone().unwrap_or_default()))
    };

    if nearest.is_some_and(|nearest| nearest.calibrate) {
        destination.write(format!("{}\n", join()?.calibrate_hybrid().wait()?).as_bytes())?;
        return destination.finish();
    }
    let summary = if output.count {
        let (count, seconds) = timed(arguments.run.repeat, || Ok(join()?.count().wait()?))?;
        destination.write(format!("{}\n", count.get()).as_bytes())?;
        destination.finish()?;
        Summary { results: count.get(), seconds, stats: count.stats().clone() }
    } else {
        let header = Some(if output.distances { header } else { "left,right\n" });
        let labels = [left.labels(), right.as_ref().unwrap_or(&left).labels()];
        let mut writer = PairWriter { destination, labels, header };
        let summary = if streams {
            stream(join()?, &mut writer)?
        } else if k.is_some() {
            let (rows, seconds) =
                timed(arguments.run.repeat, || Ok(join()?.neighbors().wait()?))?;
            writer.write_rows(&rows)?;
            Summary { results: rows.ids().len() as u64, seconds, stats: rows.stats().clone() }
        } else {
            let (pairs, seconds) = timed(arguments.run.repeat, || Ok(join()?.pairs().wait()?))?;
            writer.write(&pairs)?;
            Summary { results: pairs.len() as u64, seconds, stats: pairs.stats().clone() }
        };
        writer.finish()?;
        summary
    };
    summary.print(output.stats);
    Ok(())
}

fn start<'a, M: Measure>(
    engine: &Engine,
    (left, right): (M::Items<'a>, Option<M::Items<'a>>),
    k: Option<usize>,
    predicate: Predicate<M>,
) -> Join<'a> {
    let predicate = k.map_or(predicate, |k| predicate.nearest(k));
    match right {
        Some(right) => engine.join(&left, &right, predicate),
        None => engine.self_join(&left, predicate),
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
