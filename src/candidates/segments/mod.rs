//! The index of segments.
//!
//! Cut a string into d + c segments, and d edits leave at least c of them whole. Each choice of c
//! segments has a hash table for each length, and a query probes it wherever its own copies of them
//! can lie. With c = 1 this is PassJoin, and multi-index hashing on bits; as the segments shrink to
//! characters, it becomes a join of deletion variants.

pub mod device_build;
pub mod pieces;
mod profile;
mod scheme;
mod search;
mod tables;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::packed::{
    BuildContext, Method, MethodBytes, Packed, PackedPair, Search, Signed, Space, TableBuilder,
};
use super::sized_space::EditSpace;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::data::packer::Probe;
use crate::data::records::{Quad, Records};
use crate::exec::Side;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use device_build::DeviceBuild;
use scheme::MOST_PROBES;
use tables::TableLayout;

pub use profile::Profile;
pub use scheme::Scheme;
#[cfg(test)]
pub use search::variants;

pub struct Segments {
    scheme: Scheme,
    /// The host builds the tables of a block that has fewer entries, whichever engine searches.
    least_device_entries: u64,
    /// For the whole inputs: the most tables of a length, and the probes of all pairs of lengths.
    sizes: OnceLock<[u64; 2]>,
}

impl Segments {
    pub fn new(scheme: Scheme, least_device_entries: u64) -> Self {
        Self { scheme, least_device_entries, sizes: OnceLock::new() }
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
}

impl fmt::Display for Segments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scheme { key_segments, limit, .. } = self.scheme;
        write!(f, "keys of {key_segments} whole segments for {limit}")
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
        let building = (len * tables >= self.least_device_entries)
            .then(|| device_build::scratch_bytes(len, lengths(Side::Right), tables));
        MethodBytes {
            building: building.unwrap_or(0),
            index: tables::most_bytes(len, lengths(Side::Right), tables),
            plan: 16 * lengths(Side::Left) + size_of::<Probe>() as u64 * probes,
            ..MethodBytes::default()
        }
    }

    fn build<'b>(
        &'b self,
        space: &'b EditSpace<'a>,
        ids: &'b [u32],
        context: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move {
            let records = space.pack(Side::Right, ids)?;
            let entries = || TableLayout::of(&self.scheme, &records).entries as u64;
            if context.device.is_some() && entries() >= self.least_device_entries {
                return Ok(Packed::without_table(records));
            }
            Ok(Packed { table: self.on_host(space, &records)?.into(), ..Packed::plain(records) })
        })
    }

    fn table_builder(&self) -> Option<&dyn TableBuilder<EditSpace<'a>>> {
        Some(self)
    }

    fn search<'s>(
        &'s self,
        space: &'s EditSpace<'a>,
        packed_pair: PackedPair,
    ) -> Result<Box<dyn Search + 's>> {
        Ok(Box::new(search::Probing::new(space, &self.scheme, packed_pair)))
    }
}

impl<'a> TableBuilder<EditSpace<'a>> for Segments {
    fn quads(&self, records: &Records) -> usize {
        TableLayout::of(&self.scheme, records).quads()
    }

    fn on_host(&self, space: &EditSpace, records: &Records) -> Result<Vec<Quad>> {
        tables::build(space.comparer.counter.packer(), &self.scheme, records)
    }

    fn kernels(&self, space: &EditSpace) -> Vec<Variant> {
        device_build::kernels(space)
    }

    fn on_device<'b>(
        &'b self,
        space: &'b EditSpace<'a>,
        records: &'b Records,
        block: &'b Buffer,
        allocator: Allocator<'b>,
    ) -> Coroutine<'b, Result<()>> {
        let layout = TableLayout::of(&self.scheme, records);
        Box::pin(DeviceBuild { space, records, layout, block }.run(allocator))
    }
}
