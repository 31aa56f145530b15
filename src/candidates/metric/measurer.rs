//! Measures distances between records to build an index or route queries, on a device if there is one.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::space::MetricSpace;
use crate::base::column;
use crate::base::error::Result;
use crate::candidates::packed::{BuildContext, PackedUniform, upload};
use crate::data::records::{MOST_STEPS, Records};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, Kernel, Recorder};

/// One call may always have so many rows.
pub const MOST_ROWS: usize = 32;
/// Of one dispatch, which has to end soon on a small GPU.
const MOST_DISTANCES: usize = 1 << 22;
const STEPS_AT_ONCE: usize = 1 << 29;
const SHARE: usize = 1 << 10;
/// Above every distance.
const FAR: f32 = 1e30;

pub fn variant() -> Variant {
    Variant::of("candidates/metric/measurer.wgsl")
}

fn distances_at_once(len: usize) -> usize {
    (8 * len).clamp(MOST_ROWS, MOST_DISTANCES)
}

/// On top of the block's records.
pub fn scratch_bytes(len: u32) -> u64 {
    let distances = distances_at_once(len as usize) as u64;
    let places = u64::from(len).min(distances) + MOST_ROWS as u64;
    2 * allocated_size(4 * distances) + allocated_size(4 * places) + 6 * allocated_size(1)
}

struct OnDevice<'g> {
    allocator: Allocator<'g>,
    kernel: Kernel,
    left: Buffer,
    /// Unless it is the same.
    right: Option<Buffer>,
    strides: [u32; 2],
    measure: Buffer,
    places: Buffer,
    distances: Buffer,
    at_once: usize,
    /// Beside all of the right places.
    most_rows: usize,
}

pub struct Measurer<'g, S> {
    space: &'g S,
    sides: [&'g Records; 2],
    context: BuildContext<'g>,
    device: Option<OnDevice<'g>>,
}

impl<'g, S: MetricSpace> Measurer<'g, S> {
    pub async fn new(
        space: &'g S,
        sides: [&'g Records; 2],
        context: BuildContext<'g>,
    ) -> Result<Self> {
        Ok(Self { space, sides, context, device: OnDevice::at(context, space, sides).await? })
    }

    /// The records on the right.
    pub fn len(&self) -> u32 {
        self.sides[1].len as u32
    }

    /// How many rows one call should have, if each has all records on the right.
    pub fn whole_rows_at_once(&self) -> usize {
        let len = self.sides[1].len;
        self.device.as_ref().map_or(MOST_ROWS, |it| (it.at_once / len).clamp(1, it.most_rows))
    }

    /// For a few items, which are not worth a round trip.
    pub fn on_host(&self, from: u32, places: &[u32], out: &mut [f32]) {
        self.space.distances(self.sides, from, places, FAR, out);
    }

    /// For each of `from` on the left, its distances to all `places` on the right.
    pub async fn rows(&self, from: &[u32], places: &[u32]) -> Result<Vec<f32>> {
        self.context.control.check()?;
        let mut rows = column::zeroed(from.len() * places.len())?;
        if let Some(device) = &self.device {
            let step = (device.at_once / from.len()).max(1);
            for (first, some) in (0..).step_by(step).zip(places.chunks(step)) {
                self.context.control.check()?;
                let copy = |distances: &[f32]| {
                    let rows =
                        rows.par_chunks_mut(places.len()).zip(distances.par_chunks(some.len()));
                    rows.for_each(|(row, part)| row[first..][..some.len()].copy_from_slice(part));
                };
                device.measure(from, some, copy).await?;
            }
        }
        rows.par_chunks_mut(places.len()).zip(from).for_each(|(row, &from)| {
            row.par_chunks_mut(SHARE).zip(places.par_chunks(SHARE)).for_each(|(row, places)| {
                if self.device.is_none() {
                    return self.on_host(from, places, row);
                }
                // The device leaves the longest comparisons to the host.
                for (distance, &place) in row.iter_mut().zip(places).filter(|(it, _)| **it < 0.0) {
                    self.on_host(from, &[place], std::slice::from_mut(distance));
                }
            });
        });
        Ok(rows)
    }
}

impl<'g> OnDevice<'g> {
    /// `None` if the context has no device.
    async fn at(
        context: BuildContext<'g>,
        space: &impl MetricSpace,
        [left, right]: [&Records; 2],
    ) -> Result<Option<Self>> {
        let Some(allocator) = context.device else { return Ok(None) };
        let (len, is_alone) = (left.len.max(right.len), std::ptr::eq(left, right));
        let room = distances_at_once(len);
        let steps = left.heads().par_iter().map(|&head| space.free_steps(head).min(MOST_STEPS));
        let usual_steps = steps.map(|steps| steps as usize).sum::<usize>() / left.len.max(1);
        Ok(Some(Self {
            allocator,
            kernel: allocator.gpu.kernel(space.complete(variant()))?,
            left: upload([left.quads(), &[]], allocator).await?,
            right: if is_alone {
                None
            } else {
                Some(upload([right.quads(), &[]], allocator).await?)
            },
            strides: [left.len as u32, right.len as u32],
            measure: allocator.uniform_words(&space.uniform(left, right))?,
            places: allocator.words((len.min(room) + MOST_ROWS) as u64)?,
            distances: allocator.words(room as u64)?,
            at_once: room.min(STEPS_AT_ONCE / usual_steps.max(1)),
            most_rows: len.min(room).saturating_sub(right.len) + MOST_ROWS,
        }))
    }

    async fn measure(&self, from: &[u32], places: &[u32], read: impl FnOnce(&[f32])) -> Result<()> {
        let (counts, [left_stride, right_stride]) =
            ([from.len() as u32, places.len() as u32, 0, 0], self.strides);
        let packed = PackedUniform { left_stride, right_stride, counts, ..Zeroable::zeroed() };
        let (packed, distances) = (self.allocator.uniform(&packed)?, counts[0] * counts[1]);
        self.places.write_pieces(vec![from.to_vec(), places.to_vec()]);
        let buffers = [
            ("left", &self.left),
            ("right", self.right.as_ref().unwrap_or(&self.left)),
            ("pairing", &self.left),
            ("packed", &packed),
            ("measure", &self.measure),
            ("places", &self.places),
            ("distances", &self.distances),
        ];
        let groups = distances.div_ceil(GROUP_SIZE);
        let record = |recorder: &mut Recorder| recorder.dispatch(&self.kernel, groups, &buffers);
        let read = |words: &[u32]| read(bytemuck::cast_slice(words));
        let words = distances.into();
        self.allocator.run_and_read("the index build", record, &self.distances, words, read).await
    }
}
