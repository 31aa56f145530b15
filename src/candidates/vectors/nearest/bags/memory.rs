//! How many bags a search has on a device, and how large they are.

use super::kernels::{Bag, Entry, LONGEST_RUN};
use super::ladder::{Bounds, Ladder};
use crate::candidates::vectors::device::sketch;
use crate::candidates::vectors::nearest::device_sums;
use crate::candidates::vectors::nearest::index::{Effort, NearestIndex, ScratchBytes, Sizes};
use crate::candidates::vectors::nearest::on_gpu::MOST_K;
use crate::candidates::vectors::nearest::term::Term;
use crate::gpu::GROUP_SIZE;
use crate::gpu::memory::allocated_size;

/// A bag's state, and its reach.
const STATE_BYTES: u64 = size_of::<Bag>() as u64 + 4;
/// Enough for batches that keep a fast device busy.
const MOST_BATCH_BYTES: u64 = 128 << 20;
const BAGS_OF_A_BATCH: u32 = 1 << 14;
/// The most queries of a mutual batch, whose sketches are copied.
const MOST_SORTED: u32 = 1 << 16;
/// No device binds more.
const MOST_BYTES: u64 = 1 << 31;

pub struct BagMemory {
    pub ladder: Ladder,
    pub bags: u32,
    pub capacity: u32,
    /// Set if a block meets itself with a bag for each of its points, so that a pair is compared once.
    /// It is the most queries of a batch, in whole tiles.
    pub sorted_len: Option<u32>,
    /// The search's [summed term](NearestIndex::summed_term), if the rows for that fit beside the bags.
    pub summed_term: Option<Term>,
}

impl BagMemory {
    pub fn new(join: &NearestIndex, sizes: Sizes, spare_bytes: u64, binding_limit: u64) -> Self {
        let alone = Self::of_bags(join, sizes, spare_bytes, binding_limit);
        let beside_rows = |term| {
            let rows = device_sums::bytes(join, sizes);
            let left = spare_bytes.checked_sub(rows.total)?;
            let memory = Self::of_bags(join, sizes, left, binding_limit);
            // Comparing each pair once saves more than the sums do.
            (rows.largest_buffer <= binding_limit && memory.sorted_len == alone.sorted_len)
                .then_some(Self { summed_term: Some(term), ..memory })
        };
        join.summed_term.and_then(beside_rows).unwrap_or(alone)
    }

    fn of_bags(join: &NearestIndex, sizes: Sizes, spare_bytes: u64, binding_limit: u64) -> Self {
        let Sizes { queries, points, meets_itself } = sizes;
        let k = join.k.clamp(1, MOST_K) as u32;
        let bounds = if join.effort == Effort::Usual { Bounds::Likely } else { Bounds::Certain };
        let ladder = Ladder::new(queries, points, k, bounds);
        // Margins and ties add entries. Room for them costs nothing but the memory.
        let least = ladder.capacity;
        let most = match join.effort {
            Effort::Usual => 3 * least,
            Effort::Thorough | Effort::Unfiltered => least + LONGEST_RUN,
        };
        let fitting = |bytes: u64, bags: u32| {
            let entries = (bytes / u64::from(bags)).saturating_sub(STATE_BYTES);
            (entries / size_of::<Entry>() as u64).min(most.min(points).into()) as u32
        };

        // An allocation is rounded up by at most an eighth.
        let spare_bytes = spare_bytes / 9 * 8;
        let sorted_len = queries.min(MOST_SORTED).next_multiple_of(GROUP_SIZE);
        let for_bags = spare_bytes.saturating_sub(mutual_bytes(join, &ladder, sorted_len));
        let capacity = fitting(for_bags.min(binding_limit), queries);
        if meets_itself && queries > GROUP_SIZE && capacity >= (least + least / 8).min(points) {
            let sorted_len = Some(sorted_len);
            return Self { ladder, bags: queries, capacity, sorted_len, summed_term: None };
        }
        let spare_bytes = spare_bytes.min(binding_limit);
        let room = least_room(join, queries).max(spare_bytes.min(MOST_BATCH_BYTES));
        let roomy = match join.effort {
            Effort::Usual => least + least / 2,
            Effort::Thorough | Effort::Unfiltered => most,
        };
        let capacity = fitting(room, queries.min(BAGS_OF_A_BATCH)).max(roomy).min(fitting(room, 1));
        let bags = (room / bag_bytes(capacity)).min(queries.into()) as u32;
        Self { ladder, bags, capacity, sorted_len: None, summed_term: None }
    }

    /// What a search of so many `queries` takes if it has no spare memory.
    pub fn least_bytes(join: &NearestIndex, queries: u32) -> ScratchBytes {
        let room = least_room(join, queries);
        ScratchBytes {
            total: room + room / 8 + uniform_bytes(Ladder::MOST_RUNGS),
            largest_buffer: room,
        }
    }

    pub fn useful_bytes(join: &NearestIndex, sizes: Sizes) -> u64 {
        let memory = Self::of_bags(join, sizes, u64::MAX, MOST_BYTES);
        let bytes = u64::from(memory.bags) * bag_bytes(memory.capacity);
        let more = memory.sorted_len.map_or(0, |len| mutual_bytes(join, &memory.ladder, len));
        let rows = join.summed_term.map_or(0, |_| device_sums::bytes(join, sizes).total);
        (bytes + more).div_ceil(8) * 9 + rows
    }

    /// The most uniforms that one batch writes.
    pub fn uniform_count(&self) -> usize {
        uniform_count(&self.ladder, self.sorted_len.is_some())
    }
}

fn bag_bytes(capacity: u32) -> u64 {
    STATE_BYTES + u64::from(capacity) * size_of::<Entry>() as u64
}

/// It holds a bag for any ladder, and grows with the blocks so that a tight budget has full tiles.
fn least_room(join: &NearestIndex, queries: u32) -> u64 {
    let words = join.layout.frame().record_words() as u64;
    let one_bag = bag_bytes(3 * join.k.min(MOST_K) as u32 + LONGEST_RUN);
    (2 * words * u64::from(queries)).clamp(one_bag.max(64 << 10), MOST_BATCH_BYTES)
}

/// What a mutual search takes besides its bags: the sketches, reaches and places of a sorted batch, and uniforms.
fn mutual_bytes(join: &NearestIndex, ladder: &Ladder, sorted_len: u32) -> u64 {
    let sketches = join.layout.method.tiles.map_or(0, |shape| sketch::bytes(shape, sorted_len));
    sketches + 8 * u64::from(sorted_len) + uniform_bytes(uniform_count(ladder, true))
}

/// A mutual batch may have queries in every rung, and those of each climb the rest of the ladder
/// with two uniforms a rung.
fn uniform_count(ladder: &Ladder, is_mutual: bool) -> usize {
    let rungs = ladder.rungs.len();
    1 + if is_mutual { rungs * (rungs + 2) } else { rungs }
}

/// With the search's few other small buffers.
fn uniform_bytes(count: usize) -> u64 {
    (count as u64 + 8) * allocated_size(1)
}
