//! What a kind of data supplies to be joined as packed records.

use bytemuck::{Pod, Zeroable};

use super::records::{Quad, Records, Shape};
use super::sizes::Sizes;
use crate::base::error::Result;
use crate::base::sampling::scramble;
use crate::exec::Side;
use crate::gpu::compose::Variant;

/// The widest signature, in columns of 64 bits. A GPU's thread holds one in registers.
pub const MOST_SIGNATURE_COLUMNS: usize = 8;
pub const MOST_KEY_SEGMENTS: usize = 3;
pub const PROBE_QUADS: usize = size_of::<Probe>() / size_of::<Quad>();

/// The two inputs of a join, ready to be packed.
pub trait Packer: Send + Sync {
    fn sizes(&self, side: Side) -> &Sizes;

    /// The rows that hold no item, ascending.
    fn missing(&self, _side: Side) -> &[u32] {
        &[]
    }

    /// The shape of a record with the widest signature that is of use.
    fn shape(&self) -> Shape;

    /// The most quads that an item of this size needs beyond its columns.
    fn tail_quads(&self, size: u32) -> usize;

    /// The same for all items of a side together, if that is less than their sizes tell.
    fn most_tail_quads(&self, _side: Side) -> u64 {
        u64::MAX
    }

    fn pack(&self, side: Side, ids: &[u32], shape: Shape) -> Result<Records>;

    /// Gives a kernel the WGSL that reads these records.
    fn complete(&self, kernel: Variant) -> Variant;

    /// The bytes of an item, which are equal for two items of one side only if each is as near as the
    /// other to any third.
    fn content(&self, side: Side, id: u32) -> &[u8];
}

/// Inputs whose items are sequences, which an index can cut into segments. The head of each record
/// ends with its signature, [folded](fold).
pub trait SequencePacker: Packer {
    /// The key of the record `at`, whose segments lie where the probe's query has them.
    fn key(&self, records: &Records, at: u32, probe: &Probe) -> u32;

    /// The first of `probes` whose segments a query and a candidate share.
    fn first_shared(&self, sides: [&Records; 2], pair: [u32; 2], probes: &[Probe])
    -> Option<usize>;
}

/// Folded signatures differ in no more bits than the signatures do.
#[inline(always)]
pub fn fold(signature: &[u64]) -> u32 {
    let word = signature.iter().fold(0, |all, word| all ^ word);
    // The commonest features have the lowest bits, so the reversal pairs each with a rare one.
    word as u32 ^ ((word >> 32) as u32).reverse_bits()
}

/// Takes `len` bits from `shift` on, of a word and the next. `len` is from 1 to 32.
#[inline(always)]
pub fn window(low: u32, high: u32, shift: u32, len: u32) -> u32 {
    ((u64::from(high) << 32 | u64::from(low)) >> shift) as u32 & u32::MAX >> (32 - len)
}

/// A stretch of a candidate, and the place in a query where it may recur.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Segment {
    pub in_query: u32,
    pub in_candidate: u32,
    pub len: u32,
    /// In a probe's first segment: the quads back to the first probe for that length.
    pub back: u32,
}

/// One lookup, as `candidates/probes.wgsl` reads it. With no segment, it takes the whole table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Probe {
    /// The table's number among those of its length; and, once placed, where its directory starts.
    pub table: u32,
    pub buckets: u32,
    pub candidate_len: u32,
    pub segment_count: u32,
    pub segments: [Segment; MOST_KEY_SEGMENTS],
}

impl Probe {
    #[inline(always)]
    pub fn segments(&self) -> &[Segment] {
        &self.segments[..self.segment_count as usize]
    }

    /// `hash_of` gives equal segments equal hashes.
    #[inline(always)]
    pub fn key(&self, hash_of: impl Fn(&Segment) -> u32) -> u32 {
        self.segments()
            .iter()
            .fold(0u32, |key, segment| scramble(key.wrapping_add(hash_of(segment))))
    }
}
