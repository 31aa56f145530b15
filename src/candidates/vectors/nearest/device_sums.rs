//! The definition's sums on a GPU, for searches whose host could not keep up with ranking their rows.
//!
//! `shaders/measures/binary64.wgsl` gives the bits of the host's f64 arithmetic. Records are centred and
//! scaled, so this needs a second copy of the rows on the device.

use std::ops::Range;

use super::index::{NearestIndex, ScratchBytes, Sizes};
use super::term::Term;
use crate::base::column;
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::candidates::vectors::device::block::{staging_bytes, upload_of};
use crate::candidates::vectors::device::tiles::WALK_STEPS;
use crate::data::vectors::table::Table;
use crate::data::vectors::values::{Exact, Values, with_slice};
use crate::exec::{BlockPair, Rows};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, Kernel, Recorder, shader_struct};
use crate::measures::common::criterion::Criterion;

/// The axes that one turn of the kernel's loop adds.
const AXES_A_TURN: usize = 8;
/// The terms of one batch. A fast GPU takes about 10 ms for them.
const MOST_TERMS: u64 = 1 << 30;

shader_struct! {
    pub struct SummingUniform as "Summing" {
        team: u32,
        quads: u32,
    }
}

/// The term of a join on these `tables`, if a GPU can take its sums: f32 has to hold every value.
pub fn term_on_device(criterion: Criterion, tables: [&Table; 2]) -> Option<Term> {
    let fits_f32 = |table: &&Table| !matches!(table.given.values, Values::F64(_));
    Term::of(criterion, tables[1]).filter(|_| tables.iter().all(fits_f32))
}

pub fn variant(term: Term) -> Variant {
    Variant::of("candidates/nearest/sums.wgsl")
        .with("PRODUCTS", term == Term::Product)
        .with("SQUARES", term == Term::Square)
}

/// What the sums between two blocks of these `sizes` take on a device.
pub fn bytes(join: &NearestIndex, sizes: Sizes) -> ScratchBytes {
    let mut resident = allocated_size(size_of::<SummingUniform>() as u64);
    let (mut staging, mut largest_buffer) = (0, 0);
    let sides = join.points().into_iter().zip([sizes.queries, sizes.points]);
    for (points, rows) in sides.skip(sizes.meets_itself.into()) {
        for (len, bytes_each) in [(rows, 4 * row_words(points.table()) as u64), (points.len(), 4)] {
            let bytes = u64::from(len) * bytes_each;
            resident += allocated_size(bytes);
            staging = staging_bytes(bytes_each, len).max(staging);
            largest_buffer = bytes.max(largest_buffer);
        }
    }
    ScratchBytes { total: resident + staging, largest_buffer }
}

fn row_words(table: &Table) -> usize {
    table.given.dimensions.next_multiple_of(AXES_A_TURN)
}

/// The rows of one block, as the caller gave them.
struct GivenRows {
    rows: Buffer,
    /// For each id of the table, its place in `rows`.
    places: Buffer,
}

impl GivenRows {
    async fn upload(table: &Table<'_>, rows: &Rows, allocator: Allocator<'_>) -> Result<Self> {
        let (given, words) = (table.given, row_words(table));
        let fill_rows = |places: Range<usize>, room: &mut [u32]| {
            for (place, room) in places.zip(room.chunks_exact_mut(words)) {
                with_slice!(given.values, values => {
                    let row = room.iter_mut().zip(&values[given.span(rows.id(place))]);
                    row.for_each(|(word, value)| *word = (value.wide() as f32).to_bits());
                });
            }
        };
        let mut places: Vec<u32> = column::zeroed(table.len as usize)?;
        (0..rows.len()).for_each(|place| places[rows.id(place) as usize] = place as u32);
        let fill_places = |ids: Range<usize>, room: &mut [u32]| room.copy_from_slice(&places[ids]);
        Ok(Self {
            rows: allocator.upload(upload_of(rows.len(), words), fill_rows).await?,
            places: allocator.upload(upload_of(places.len(), 1), fill_places).await?,
        })
    }
}

/// The last stage of each batch between two blocks.
pub struct DeviceSums {
    kernel: Kernel,
    uniform: Buffer,
    /// `None` if a block meets itself.
    left: Option<GivenRows>,
    right: GivenRows,
    team: u32,
    terms_a_query: u64,
}

impl DeviceSums {
    /// No run has more than `longest_run` ids.
    pub async fn open(
        join: &NearestIndex<'_>,
        term: Term,
        blocks: BlockPair<'_>,
        longest_run: u32,
        allocator: Allocator<'_>,
    ) -> Result<Self> {
        let [left_table, right_table] = join.points().map(|points| *points.table());
        let upload = async {
            let left = match std::ptr::eq(blocks.left, blocks.right) {
                true => None,
                false => Some(GivenRows::upload(&left_table, &blocks.left.rows, allocator).await?),
            };
            Result::Ok((
                left,
                GivenRows::upload(&right_table, &blocks.right.rows, allocator).await?,
            ))
        };
        let (left, right) = allocator.meter.timed(Stage::Upload, upload).await?;

        let (k, words) = (join.k as u32, row_words(&right_table) as u32);
        // Margins add a few ids to a row's k. Even the longest run has to keep its threads' loops short.
        let most_turns = longest_run * (words / AXES_A_TURN as u32);
        let team = (k + k / 32 + 1).max(most_turns.div_ceil(WALK_STEPS));
        Ok(Self {
            kernel: allocator.gpu.kernel(variant(term))?,
            uniform: allocator.uniform(&SummingUniform { team, quads: words / 4 })?,
            left,
            right,
            team,
            terms_a_query: u64::from(k) * u64::from(words),
        })
    }

    /// The most queries of a batch.
    pub fn most_queries(&self) -> u32 {
        (MOST_TERMS / self.terms_a_query.max(1)) as u32
    }

    /// `batch` has the `runs` of so many `queries`, and their `ids`.
    pub fn record(&self, recorder: &mut Recorder, queries: u32, batch: &[(&str, &Buffer)]) {
        let (left, right) = (self.left.as_ref().unwrap_or(&self.right), &self.right);
        let own = [
            ("summing", &self.uniform),
            ("left_rows", &left.rows),
            ("left_places", &left.places),
            ("right_rows", &right.rows),
            ("right_places", &right.places),
        ];
        let groups = (queries * self.team).div_ceil(GROUP_SIZE);
        recorder.dispatch(&self.kernel, groups, &[&own, batch].concat());
    }
}
