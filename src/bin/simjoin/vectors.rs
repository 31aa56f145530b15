//! `simjoin radius` and `simjoin knn`.

use simjoin::{Chebyshev, Cosine, Euclidean, Hamming, Manhattan};

use crate::arguments::{Metric, Nearest, VectorJoin};
use crate::failure::{Failure, Outcome};
use crate::input::{BitInput, Input};
use crate::joining::Request;
use crate::output::Labels;

pub fn run(arguments: &VectorJoin, nearest: Option<&Nearest>) -> Outcome {
    let metric = match (arguments.metric, arguments.min_similarity) {
        (metric, None) => metric.unwrap_or(Metric::Euclidean),
        (None | Some(Metric::Cosine), Some(_)) => Metric::Cosine,
        _ => return Err(Failure::Usage("only --metric cosine has a --min-similarity".into())),
    };
    let request = Request {
        output: &arguments.output,
        run: &arguments.run,
        k: nearest.map(|nearest| nearest.k),
        calibrate: nearest.is_some_and(|nearest| nearest.calibrate),
        is_similarity: arguments.min_similarity.is_some(),
        labels: [Labels::Rows; 2],
    };
    let (paths, radius) =
        ((&*arguments.left, arguments.right.as_deref()), arguments.radius.unwrap_or(f64::INFINITY));
    if metric == Metric::Hamming {
        let (left, right) = BitInput::read_both(paths.0, paths.1, &arguments.tables)?;
        let labels = [left.labels(), right.as_ref().unwrap_or(&left).labels()];
        let sides = || Ok((left.bits()?, right.as_ref().map(BitInput::bits).transpose()?));
        return Request { labels, ..request }.join(Hamming.within(radius as u32), sides);
    }
    let (left, right) = Input::read_both(paths.0, paths.1, &arguments.tables)?;
    let request =
        Request { labels: [left.labels(), right.as_ref().unwrap_or(&left).labels()], ..request };
    let sides = || Ok((left.vectors()?, right.as_ref().map(Input::vectors).transpose()?));
    match (metric, arguments.min_similarity) {
        (_, Some(least)) => request.join(Cosine.at_least(least), sides),
        (Metric::Cosine, _) => request.join(Cosine.within(radius), sides),
        (Metric::Manhattan, _) => request.join(Manhattan.within(radius), sides),
        (Metric::Chebyshev, _) => request.join(Chebyshev.within(radius), sides),
        _ => request.join(Euclidean.within(radius), sides),
    }
}
