//! Sets up the nested loop, the List of Clusters or SSS, whichever the caller forces.

use std::sync::Arc;

use super::space::MetricSpace;
use super::{lc, sss};
use crate::base::algorithm::Algorithm;
use crate::base::error::{Error, Result};
use crate::base::tuning::Overrides;
use crate::candidates::packed::{Method, ThresholdStage};
use crate::candidates::query::Workload;
use crate::exec::Side;

/// The stage that `overrides` force, which is one of these three. One comparison takes about `steps`.
/// `non_metric` names the measure if it lacks the triangle inequality.
pub fn metric_stage<'s, S: MetricSpace + 's>(
    space: S,
    overrides: &Overrides,
    steps: f64,
    non_metric: Option<&str>,
) -> Result<ThresholdStage<'s, S>> {
    let [queries, items] = [Side::Left, Side::Right].map(|side| space.len(side));
    let method: Arc<dyn Method<S>> = match (overrides.algorithm, non_metric) {
        (algorithm @ (Algorithm::Lc | Algorithm::Sss), Some(measure)) => {
            let message =
                format!("`{algorithm}` needs the triangle inequality, which {measure} lacks");
            return Err(Error::invalid_option(message));
        }
        (Algorithm::Lc, _) => Arc::new(lc::ListOfClusters::new(&overrides.tuning, items)?),
        (Algorithm::Sss, _) => Arc::new(sss::Pivots::new(&overrides.tuning)?),
        _ => Arc::new(sss::Pivots::NONE),
    };
    let (queries, items, is_self_join) =
        (f64::from(queries), f64::from(items), space.is_self_join());
    let candidates = queries * items / if is_self_join { 2.0 } else { 1.0 };
    // Nothing is known of the pruning before the index is built.
    let work = Workload {
        copied_items: items + if is_self_join { 0.0 } else { queries },
        item_words: space.record_bytes(items as u32) as f64 / 4.0 / items.max(1.0),
        candidates,
        steps: candidates * steps,
        ..Workload::default()
    };
    Ok(ThresholdStage { space, method, work })
}
