//! Sorts, in place on the device, the few rows that came in pieces or were too long for a batch
//! to sort. A bitonic network does it, because it needs no second copy of the result.

use crate::base::control::Control;
use crate::base::error::Result;
use crate::exec::sink::LONGEST_SORTED;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Buffer, Scratch};
use crate::gpu::{GROUP_SIZE, Recorder, shader_struct};

/// Ids that one workgroup takes of a long row, while there are workgroups to spare.
const IDS_A_GROUP: u32 = 4096;
const MOST_GROUPS: u32 = 1 << 16;

shader_struct! {
    pub struct RowRange as "RowRange" {
        first: u32,
        len: u32,
        capacity: u32,
    }
}

shader_struct! {
    pub struct SortingStep as "SortingStep" {
        row_count: u32,
        groups_a_row: u32,
        distance: u32,
        mirrored: u32,
    }
}

pub fn variants() -> [Variant; 2] {
    [
        Variant::of("outputs/find_unsorted.wgsl").with("LONGEST_SORTED", LONGEST_SORTED),
        Variant::of("outputs/sort_rows.wgsl"),
    ]
}

pub async fn sort_rows(
    Scratch { allocator, bytes }: Scratch<'_>,
    offsets: &Buffer,
    ids: &Buffer,
    rows: u32,
    control: &Control<'_>,
) -> Result<()> {
    let [find, sort] = variants().map(|variant| allocator.gpu.kernel(variant));
    let (find, sort) = (find?, sort?);
    let capacity = (bytes / 16).min(rows.into()) as u32;
    let unsorted = allocator.words(2 * capacity)?;
    let buffers = [("offsets", offsets), ("row_ids", ids), ("unsorted", &unsorted)];

    let (mut first, mut len) = (0, rows);
    while first < rows {
        len = len.min(rows - first);
        let range = allocator.uniform(&RowRange { first, len, capacity })?;
        let (bound, groups) =
            ([&buffers[..], &[("range", &range)]].concat(), len.div_ceil(GROUP_SIZE));
        let record = |recorder: &mut Recorder| recorder.dispatch(&find, groups, &bound);
        let found = allocator.run("the search for unsorted rows", record).await?;
        if found.runs > capacity {
            len = (len / found.runs.div_ceil(capacity)).max(capacity);
            continue;
        }
        let row_count = found.runs;
        let groups_a_row =
            found.longest.div_ceil(IDS_A_GROUP).min(MOST_GROUPS / row_count.max(1)).max(1);
        for stage in 0..found.longest.next_power_of_two().ilog2() {
            for level in (0..=stage).rev() {
                control.check()?;
                let step = allocator.uniform(&SortingStep {
                    row_count,
                    groups_a_row,
                    distance: 1 << level,
                    mirrored: (level == stage).into(),
                })?;
                let bound = [&buffers[..], &[("sorting", &step)]].concat();
                let groups = row_count * groups_a_row;
                allocator
                    .run("the sorting of rows", |it| it.dispatch(&sort, groups, &bound))
                    .await?;
            }
        }
        first += len;
    }
    Ok(())
}
