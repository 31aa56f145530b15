//! How a search for the k best orders a query's candidates.

use crate::exec::sink::Sum;

/// More of a row's items would push each other out of the cache before they are read.
pub const MOST_PREFETCHED: usize = 64;

/// A candidate's rank and id. The rank is its distance, or its similarity negated.
pub type Ranked = (f64, u32);

pub trait Ranking: Send + Sync {
    /// Adds those of `ids` that are within any threshold.
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>);

    /// The same, where a device has taken the definition's sum for each id.
    fn rank_by_sums(&self, left_id: u32, ids: &[u32], _: &[Sum], ranked: &mut Vec<Ranked>) {
        self.rank(left_id, ids, ranked);
    }

    /// The rank of a match.
    fn rank_of(&self, left_id: u32, right_id: u32) -> f64 {
        let mut ranked = Vec::new();
        self.rank(left_id, &[right_id], &mut ranked);
        ranked[0].0
    }

    /// A shortcut for ids that are ranked already. If it returns true, they all are within any threshold
    /// and in order, and `values` has what a result holds for each.
    fn confirm(&self, _left_id: u32, _ids: &[u32], _values: &mut [f64]) -> bool {
        false
    }

    /// Starts loading what [`rank`](Self::rank) will read.
    fn prefetch(&self, left_id: u32, ids: &[u32]);

    /// What turns a rank into the value that a result holds: 1 or −1.
    fn sign(&self) -> f64;
}

/// Sorts candidates, and keeps the first `k` distinct ones.
pub fn keep_first(ranked: &mut Vec<Ranked>, k: usize) {
    let is_before = |a: &Ranked, b: &Ranked| a.0 < b.0 || (a.0 == b.0 && a.1 < b.1);
    if !ranked.is_sorted_by(is_before) {
        // Adding zero makes −0 equal to 0.
        ranked.sort_unstable_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0)).then(a.1.cmp(&b.1)));
        ranked.dedup_by_key(|&mut (_, id)| id);
    }
    ranked.truncate(k);
}
