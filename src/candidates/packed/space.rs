//! What a measure gives the algorithms on packed records.

use super::block::PackedPair;
use crate::base::error::Result;
use crate::data::records::{Candidate, Quad, Records};
use crate::data::sizes::Histogram;
use crate::exec::Side;
use crate::gpu::compose::Variant;

/// The most quads that [`Space::of_queries`] gives for a query.
pub const OF_A_QUERY: u64 = 2;

/// A measure, a threshold and two inputs. Ids are the inputs' rows; places are in [`Records`].
pub trait Space: Clone + Send + Sync {
    fn len(&self, side: Side) -> u32;

    fn is_self_join(&self) -> bool;

    /// As [`ThresholdSearch::is_mutual`](crate::candidates::search::ThresholdSearch::is_mutual).
    fn is_mutual(&self) -> bool {
        self.is_self_join()
    }

    /// Whether each item of a self-join has a threshold of its own, and a pair matches if it is
    /// within that of either end.
    fn tests_both_ends(&self) -> bool {
        false
    }

    /// The rows that hold no item, ascending. They go into no block, and so match nothing.
    fn missing(&self, _side: Side) -> &[u32] {
        &[]
    }

    /// Drops the missing rows from `ids`.
    fn retain_present(&self, side: Side, ids: &mut Vec<u32>) {
        let missing = self.missing(side);
        if !missing.is_empty() {
            ids.retain(|id| missing.binary_search(id).is_err());
        }
    }

    /// The defined distance, or similarity.
    fn value(&self, left_id: u32, right_id: u32) -> f64;

    /// Whether the pair matches, by the definition.
    fn accepts(&self, left_id: u32, right_id: u32) -> bool;

    /// Puts `ids` in the order in which blocks are cut.
    fn order(&self, _side: Side, ids: Vec<u32>) -> Result<Vec<u32>> {
        Ok(ids)
    }

    /// The bounds of a block whose `ids` are in that order.
    fn bounds(&self, _side: Side, _ids: &[u32]) -> Vec<[f64; 2]> {
        Vec::new()
    }

    fn too_far_apart(&self, _left: &[[f64; 2]], _right: &[[f64; 2]]) -> bool {
        false
    }

    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records>;

    /// The most that any `len` different items of one side take as records.
    fn record_bytes(&self, len: u32) -> u64;

    /// The same space, whose sizes in bytes are for the items up to this one in its order.
    fn up_to(&self, _side: Side, _id: u32) -> Self {
        self.clone()
    }

    /// The most loop iterations that it takes to judge a candidate of this query.
    fn steps(&self, head: Quad) -> u32;

    /// Gives `kernel` the measure's WGSL.
    fn complete(&self, kernel: Variant) -> Variant;

    /// The words of the uniform that the measure's WGSL declares.
    fn uniform(&self, left: &Records, right: &Records) -> Vec<u32>;

    /// What the measure's WGSL needs to know of each query, if anything: up to [`OF_A_QUERY`] quads
    /// each. Where [both ends](Self::tests_both_ends) count, the candidates are queries too.
    fn of_queries(&self, _left: &Records, _right: &Records) -> Result<Vec<Quad>> {
        Ok(Vec::new())
    }

    /// Keeps the matches. Returns how many of them only the definition could settle.
    fn retain_matches(
        &self,
        packed_pair: &PackedPair,
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) -> u64;
}

/// A space whose records have signatures, and whose order is by length.
pub trait Signed: Space {
    fn histogram(&self, side: Side) -> &Histogram;

    /// The least and greatest length of a match of an item of `len`, under the join's threshold.
    fn lengths_near(&self, len: u32) -> [u32; 2];

    /// The least and greatest length of a match of this query, under its own threshold.
    fn partner_lengths(&self, head: Quad) -> [u32; 2];

    /// The most bits in which the signatures of the query and a match differ, if the match's length
    /// lies in `lengths`. It is negative if there can be no such match.
    fn most_differing_bits(&self, head: Quad, lengths: [u32; 2]) -> i32;
}
