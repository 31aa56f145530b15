//! Inverted lists for sparse vectors. A query leaves out its commonest columns, as far as its threshold
//! allows, and adds up a bound on each candidate's product from the lists of the others. Only the
//! candidates whose bound is high enough are compared. `docs/exactness.md` proves that bound.

mod lists;
mod probes;
mod search;

use std::fmt;

use super::packed::{BuildContext, Method, MethodBytes, Packed, PackedPair, Search};
use super::sized_space::SparseSpace;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::exec::Side;
pub use lists::index;
pub use probes::Pruning;
#[cfg(test)]
pub use search::variant;

pub struct Postings {
    pub pruning: Pruning,
}

impl fmt::Display for Postings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("inverted lists")
    }
}

impl Method<SparseSpace> for Postings {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Postings
    }

    fn bytes(&self, space: &SparseSpace, len: u32) -> MethodBytes {
        let [left, right] =
            [Side::Left, Side::Right].map(|side| space.most_of(side, len, u64::from));
        MethodBytes {
            index: 4 * right + 16,
            plan: 16 * (left + u64::from(len)),
            building: 0,
            // The columns and the starts of the lists, or the counters that fill them.
            on_host: 8 * right,
        }
    }

    fn most_block_len(&self) -> u32 {
        lists::MOST_PLACES
    }

    fn build<'b>(
        &'b self,
        space: &'b SparseSpace,
        ids: &'b [u32],
        _: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move { index(space, ids) })
    }

    fn search<'s>(
        &'s self,
        space: &'s SparseSpace,
        packed_pair: PackedPair,
    ) -> Result<Box<dyn Search + 's>> {
        let probes = probes::Probes::of(space, &packed_pair, self.pruning)?;
        Ok(Box::new(search::Accumulation { packed_pair, probes }))
    }
}
