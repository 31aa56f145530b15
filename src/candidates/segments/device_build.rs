//! Builds a block's tables on a device, a chunk of them at a time: keys, sort, fill. The sort is
//! stable, so the tables are the host's word for word.

use std::ops::Range;

use bytemuck::Zeroable;

use super::tables::{Table, TableLayout};
use crate::base::error::Result;
use crate::candidates::packed::{PackedUniform, Space, upload};
use crate::candidates::sized_space::EditSpace;
use crate::data::packer::{PROBE_QUADS, Probe};
use crate::data::records::{Quad, Records};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::primitives::RadixSort;
use crate::gpu::{GROUP_SIZE, Recorder, shader_struct};

/// A chunk takes tables up to so many entries, or else one table. It is one short submission.
const CHUNK_ENTRIES: u64 = 1 << 23;
/// Each of the two staging buffers for the list of tables is no larger than that list.
const LIST_COPIES: u64 = 3;

shader_struct! {
    pub struct TableChunk as "TableChunk" {
        first_entry: u32,
        entries: u32,
        first_word: u32,
        words: u32,
        directories_at: u32,
        entries_at: u32,
        sorted_len: u32,
    }
}

/// The kernel that needs the measure, and the one that does not.
pub fn variants() -> [Variant; 2] {
    ["candidates/segment_keys.wgsl", "candidates/segment_fill.wgsl"].map(Variant::of)
}

pub fn kernels(space: &EditSpace) -> Vec<Variant> {
    let [keys, fill] = variants();
    [space.complete(keys), fill].into_iter().chain(RadixSort::variants()).collect()
}

/// For a block of so many `items` and `lengths`, with up to so many `tables` for each length.
pub fn scratch_bytes(items: u64, lengths: u64, tables: u64) -> u64 {
    let list = allocated_size(lengths * tables * (size_of::<Quad>() + size_of::<Probe>()) as u64);
    RadixSort::scratch_bytes((items * tables).min(CHUNK_ENTRIES).max(items))
        + LIST_COPIES * list
        + 8 * allocated_size(1)
}

/// The entries and the directory words of each chunk.
fn chunks_of(tables: &[Table], most_entries: u64) -> Vec<[Range<u32>; 2]> {
    let mut chunks: Vec<[Range<u32>; 2]> = Vec::new();
    for table in tables {
        let (own_entries, own_words) = (table.entries(), table.directory());
        match chunks.last_mut() {
            Some([entries, words])
                if u64::from(own_entries.end - entries.start) <= most_entries =>
            {
                (entries.end, words.end) = (own_entries.end, own_words.end)
            }
            _ => chunks.push([own_entries, own_words]),
        }
    }
    chunks
}

/// The list that `candidates/segment_keys.wgsl` reads.
fn list_of(tables: &[Table]) -> [Vec<Quad>; 2] {
    let start = |(number, table): (usize, &Table)| {
        let probe_at = tables.len() + number * PROBE_QUADS;
        [table.entries().start, table.places.start, probe_at as u32, 0]
    };
    let probes: Vec<Probe> = tables.iter().map(|table| table.own).collect();
    [tables.iter().enumerate().map(start).collect(), bytemuck::cast_slice(&probes).to_vec()]
}

pub struct DeviceBuild<'b> {
    pub space: &'b EditSpace<'b>,
    pub records: &'b Records,
    pub layout: TableLayout,
    /// It holds the records, and has room for the tables after them.
    pub block: &'b Buffer,
}

impl DeviceBuild<'_> {
    pub async fn run(self, allocator: Allocator<'_>) -> Result<()> {
        self.in_chunks_of(CHUNK_ENTRIES, allocator).await
    }

    pub(super) async fn in_chunks_of(&self, entries: u64, allocator: Allocator<'_>) -> Result<()> {
        let Self { space, records, layout, block } = self;
        let tables = layout.tables();
        let chunks = chunks_of(&tables, entries);
        let longest = |of: usize| chunks.iter().map(|it| it[of].len() as u32).max().unwrap_or(0);
        let [sorted_len, most_words] = [0, 1].map(longest);

        let [starts, probes] = list_of(&tables);
        let list = upload([&starts, &probes], allocator).await?;
        let packed = allocator.uniform(&PackedUniform {
            left_stride: records.len as u32,
            counts: [0, tables.len() as u32, 0, 0],
            ..Zeroable::zeroed()
        })?;
        let measure = allocator.uniform_words(&space.uniform(records, records))?;
        let uniform = allocator.uniform(&TableChunk::zeroed())?;
        let sort = RadixSort::new(allocator, sorted_len, u32::BITS - most_words.leading_zeros())?;
        let [keying, filling] = variants();
        let keying = allocator.gpu.kernel(space.complete(keying))?;
        let filling = allocator.gpu.kernel(filling)?;

        let directories_at = 4 * records.quads().len() as u32;
        for [entries, words] in chunks {
            let chunk = TableChunk {
                first_entry: entries.start,
                entries: entries.len() as u32,
                first_word: words.start,
                words: words.len() as u32,
                directories_at,
                entries_at: directories_at + 4 * layout.entries_at as u32,
                sorted_len,
            };
            uniform.write(&[chunk]);
            let record = |recorder: &mut Recorder| {
                let (unsorted, sorted) = (sort.input(), sort.output());
                let buffers = [
                    ("chunk", &uniform),
                    ("left", *block),
                    ("right", *block),
                    ("packed", &packed),
                    ("measure", &measure),
                    ("pairing", &list),
                    ("keys", &unsorted.keys),
                    ("places", &unsorted.values),
                ];
                recorder.dispatch(&keying, sorted_len.div_ceil(GROUP_SIZE), &buffers);
                sort.record(recorder);
                let buffers = [
                    ("chunk", &uniform),
                    ("block", *block),
                    ("keys", &sorted.keys),
                    ("places", &sorted.values),
                ];
                let threads = chunk.entries.max(chunk.words);
                recorder.dispatch(&filling, threads.div_ceil(GROUP_SIZE), &buffers);
            };
            allocator.run("the build of tables", record).await?;
        }
        Ok(())
    }
}
