//! The index of segments.
//!
//! Cut a string into d + c segments, and d edits leave at least c of them whole. Each choice of c
//! segments has a hash table for each length, and a query probes it wherever its own copies of them
//! can lie. With c = 1 this is PassJoin, and multi-index hashing on bits; as the segments shrink to
//! characters, it becomes a join of deletion variants.

mod scheme;
mod search;
mod tables;

use std::fmt;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::packed::signatures::Signed;
use super::packed::{BuildContext, Method, MethodBytes, Packed, PackedPair, Search, Space};
use super::sized_space::EditSpace;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::data::packer::Probe;
use crate::exec::Side;
use scheme::MOST_PROBES;

pub use scheme::Scheme;
#[cfg(test)]
pub use search::variants;

pub struct Segments {
    scheme: Scheme,
    /// For the whole inputs: the most tables of a length, and the probes of all pairs of lengths.
    sizes: OnceLock<[u64; 2]>,
}

impl Segments {
    pub fn new(scheme: Scheme) -> Self {
        Self { scheme, sizes: OnceLock::new() }
    }

    fn sizes(&self, space: &EditSpace) -> [u64; 2] {
        if let Some(&sizes) = self.sizes.get() {
            return sizes;
        }
        let [left, right] = [Side::Left, Side::Right].map(|side| space.histogram(side));
        let tables = right.iter().map(|&(len, _)| self.scheme.tables(len).len() as u64).max();
        let probes_of = |&(len, _): &(u32, u32)| -> u64 {
            self.scheme.probes(len, right).map(|(_, probes)| probes.len() as u64).sum()
        };
        let sizes = [tables.unwrap_or(1), left.par_iter().map(probes_of).sum()];
        *self.sizes.get_or_init(|| sizes)
    }

    fn index(&self, space: &EditSpace, ids: &[u32]) -> Result<Packed> {
        let records = space.pack(Side::Right, ids)?;
        let table = tables::build(space.comparer.counter.packer(), &self.scheme, &records)?;
        Ok(Packed { table, ..Packed::plain(records) })
    }
}

impl fmt::Display for Segments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scheme { key_segments, limit, .. } = self.scheme;
        write!(f, "keys of {key_segments} whole segments for a distance of {}", limit.edits)?;
        if limit.is_relative() { write!(f, " in {}", limit.per) } else { Ok(()) }
    }
}

impl<'a> Method<EditSpace<'a>> for Segments {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Segments
    }

    fn bytes(&self, space: &EditSpace, len: u32) -> MethodBytes {
        let ([tables, probes], len) = (self.sizes(space), u64::from(len));
        let lengths = |side| len.min(space.histogram(side).len() as u64);
        let probes = probes
            .min(lengths(Side::Left) * (space.histogram(Side::Right).len() + MOST_PROBES) as u64);
        MethodBytes {
            index: tables::most_bytes(len, lengths(Side::Right), tables),
            plan: 16 * lengths(Side::Left) + size_of::<Probe>() as u64 * probes,
            ..MethodBytes::default()
        }
    }

    fn build<'b>(
        &'b self,
        space: &'b EditSpace<'a>,
        ids: &'b [u32],
        _: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move { self.index(space, ids) })
    }

    fn search<'s>(
        &'s self,
        space: &'s EditSpace<'a>,
        packed_pair: PackedPair,
    ) -> Result<Box<dyn Search + 's>> {
        Ok(Box::new(search::Probing::new(space, &self.scheme, packed_pair)))
    }
}
