//! The range searches of Barrientos et al., over any metric: the nested loop, the List of Clusters
//! and Sparse Spatial Selection. Each gives a query a whole workgroup.

pub mod gauge;
pub mod lc;
mod lc_dealing;
mod space;
pub mod sss;

use std::sync::Arc;

use crate::base::algorithm::Algorithm;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Wishes;
use crate::candidates::Workload;
use crate::exec::{Side, Span};
use crate::packed::{Meeting, Method, Stage};

pub use space::{MetricSpace, Slack};

/// The stage that `wishes` force, which is one of these three. One comparison takes about `steps`.
/// `non_metric` names the measure if it lacks the triangle inequality.
pub fn stage<'s, S: MetricSpace + 's>(
    space: S,
    wishes: &Wishes,
    steps: f64,
    non_metric: Option<&str>,
) -> Result<Stage<'s, S>> {
    let [queries, items] = [Side::Left, Side::Right].map(|side| space.len(side));
    let method: Arc<dyn Method<S>> = match (wishes.algorithm, non_metric) {
        (algorithm @ (Algorithm::Lc | Algorithm::Sss), Some(measure)) => {
            let message =
                format!("`{algorithm}` needs the triangle inequality, which {measure} lacks");
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        (Algorithm::Lc, _) => Arc::new(lc::Clusters::new(&wishes.tuning, items)?),
        (Algorithm::Sss, _) => Arc::new(sss::Pivots::new(&wishes.tuning)?),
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
    Ok(Stage { space, method, work })
}

/// Every item is a candidate of every query, until the search rules it out.
fn spans(meeting: &Meeting) -> Vec<Span> {
    let span = |query| {
        let first = meeting.first_candidate(query);
        let len = meeting.right.len - first;
        Span { tile: query, first, len, candidates: len.into() }
    };
    (0..meeting.left.len).map(span).collect()
}
